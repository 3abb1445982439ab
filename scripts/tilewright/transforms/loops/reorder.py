"""Changes the order of directly nested loops, and what runs them.

for x { for y { f(x, y) } }     becomes     for y { for x { f(x, y) } }
"""

from collections.abc import Sequence
from dataclasses import replace

from tilewright.analysis.dependence import has_independent_trips, live_out, sum_reductions
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import TRUE, Atomic, Binding, Body, For, Kernel, Stmt, Var
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import contains
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import (
    loops_named,
    nested,
    plain_loop,
    regular_count,
    rewrite_knowing,
    rewrite_loops,
    rewrite_loops_knowing,
)


def reorder(kernel: Kernel, order: Sequence[str], *, relaxed: bool) -> Kernel:
    """`order` is outermost first. Serial loops may only move if they just add things up."""
    for name in order:
        loops_named(kernel.body, name)

    def rule(stmt: Stmt, _: Facts) -> Body | None:
        if isinstance(stmt, For) and stmt.counter.name in order:
            return _reordered(stmt, order, kernel, relaxed)
        return None

    return rewrite_knowing(kernel, rule)


def _reordered(outermost: For, order: Sequence[str], kernel: Kernel, relaxed: bool) -> Body:
    loops: dict[str, For] = {}
    body: Body = (outermost,)
    for _ in order:
        loop = body[0] if len(body) == 1 else None
        if not isinstance(loop, For) or loop.counter.name not in order:
            raise Illegal(f"the loops over {', '.join(order)} are not directly nested")
        if loop.proceed != TRUE:
            raise Illegal(f"the loop over `{loop.counter.name}` may end early")
        regular_count(loop)
        loops[loop.counter.name], body = loop, loop.body
    kinds = {loop.binding.is_parallel for loop in loops.values()}
    if kinds != {True}:
        if True in kinds:
            raise Illegal("parallel and serial loops can't trade places")
        plain_sums(outermost, body, kernel, relaxed)
    return nested([loops[name] for name in order], body)


def interchange(
    kernel: Kernel, outer: str, inner: str, *, relaxed: bool, regardless: bool = False
) -> Kernel:
    """Swaps two serial loops, if they only add up or if either has independent trips.

    `regardless` skips that test. Its answer is only good for costing.
    """
    if plain_loop(kernel, outer).body != (within := plain_loop(kernel, inner),):
        raise Illegal(f"the loops over {outer}, {inner} are not directly nested")

    def rule(old: For, facts: Facts) -> Body:
        swapped = replace(within, body=(replace(old, body=within.body),))
        is_independent = (
            (relaxed or not contains(old.body, Atomic))
            and not live_out(old, kernel.body)
            and any(has_independent_trips(loop, facts) for loop in (old, swapped))
        )
        if not is_independent and not regardless:
            plain_sums(old, within.body, kernel, relaxed)
        return (swapped,)

    return rewrite_loops_knowing(kernel, outer, rule)


def plain_sums(loop: For, body: Body, kernel: Kernel, relaxed: bool) -> list[Var]:
    """The variables that `body` adds to, if its runs within `loop` may be made in any order."""
    sums = sum_reductions(body)
    if sums is None or not live_out(loop, kernel.body) <= {total.name for total in sums}:
        raise Illegal(f"the trips of the loop over `{loop.counter.name}` depend on their order")
    if not relaxed and any(scalar_of(total.type).is_float for total in sums):
        raise Illegal("`math: strict` keeps the order of a sum")
    return sums


def bind(kernel: Kernel, loop: str, binding: Binding) -> Kernel:
    """Gives a loop over independent work-items to blocks or threads."""

    def rule(old: For) -> Body:
        if not old.binding.is_parallel or not binding.is_parallel:
            raise Illegal(f"the loop over `{loop}` can't be bound to {binding.value}")
        return (replace(old, binding=binding),)

    return rewrite_loops(kernel, loop, rule)
