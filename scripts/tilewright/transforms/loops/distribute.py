"""Makes two loops of one, so that a block can hold the tables of each in turn.

    for k < 8 { s += A[k]; t += B[k] }
becomes, distributed before its second statement,
    for k < 8 { s += A[k] }  for k2 < 8 { t += B[k2] }
or, with its index set split before trip 6,
    for k < 6 { s += A[k]; t += B[k] }  for k2 < 2 { s += A[k2 + 6]; t += B[k2 + 6] }
"""

from dataclasses import replace

from tilewright.analysis.dependence import dependence_across
from tilewright.analysis.effects import assigned
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.uniformity import local_variables
from tilewright.ir import Body, Expr, For, Kernel
from tilewright.ir.build import Names, cast, integer, wide
from tilewright.ir.walk import loops_in, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import (
    constant_count,
    plain_loop,
    renamed,
    rewrite_loops,
    rewrite_loops_knowing,
)


def distribute(kernel: Kernel, loop: str, at: int) -> Kernel:
    if not 0 < at < len(plain_loop(kernel, loop).body):
        raise Illegal(f"the loop over `{loop}` has no statements on both sides of number {at}")

    def rule(old: For, facts: Facts) -> Body:
        if dependence := dependence_across(old, at, facts):
            raise Illegal(
                f"the two parts of the loop over `{loop}` depend on each other through {dependence}"
            )
        counter = Names(kernel).variable(loop, old.counter.type)
        second = replace(old, counter=counter, body=substitute_in(old.body[at:], {loop: counter}))
        return replace(old, body=old.body[:at]), second

    return rewrite_loops_knowing(kernel, loop, rule)


def split_index_set(kernel: Kernel, loop: str, at: int) -> Kernel:
    """The trips keep their order, so no dependence stands in the way."""
    old = plain_loop(kernel, loop)
    if not 0 < at < (count := constant_count(old)):
        raise Illegal(f"the loop over `{loop}` has no trips on both sides of number {at}")
    names, temporaries = Names(kernel), local_variables(old.body, kernel.body)
    own = [each.counter for each in loops_in((old,))]
    own += [variable for name, variable in assigned(old.body).items() if name in temporaries]
    fresh: dict[str, Expr] = {v.name: names.variable(v.name, v.type) for v in own}
    later = substitute_in(old.body, {loop: cast(wide("+", old.counter, at), old.counter.type)})
    second = renamed((replace(old, count=integer(count - at), body=later),), fresh)
    return rewrite_loops(kernel, loop, lambda _: (replace(old, count=integer(at)), *second))
