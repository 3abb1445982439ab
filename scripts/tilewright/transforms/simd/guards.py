"""Finds the trips that pass a test around a loop's whole body, so that no lane has to make it.

    for j < 256 { if (j >= i && j < n - base && ok[j]) f(j) }
gives the trips from max(0, i) to before min(256, n - base), and the body
    if (ok[j]) f(j)

Unlike `tighten_loops`, this takes ends that only a work-item or an outer trip knows.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from tilewright import ir
from tilewright.analysis.effects import assigned, is_invariant
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, ZERO
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.safety import may_fault
from tilewright.ir.build import all_of, cast, conjuncts, guarded, integer


class Bounds(NamedTuple):
    first: ir.Expr  # not negative
    end: ir.Expr
    body: ir.Body


def bounds_of(loop: ir.For, facts: Facts) -> Bounds:
    branch = loop.body[0] if len(loop.body) == 1 else None
    if not isinstance(branch, ir.If) or branch.otherwise:
        return Bounds(integer(0), loop.count, loop.body)
    changing, inside = {loop.counter.name, *assigned(loop.body)}, facts.inside(loop)
    firsts: list[ir.Expr] = [integer(0)]
    ends, others = [loop.count], []
    for test in conjuncts(branch.condition):
        form, *more = inside.inequalities(test) or [ZERO]
        step, rest = form.stride(loop.counter), form.without(loop.counter)
        is_known = all(
            is_invariant(a, changing) and not may_fault(a, facts, {}) for a in rest.atoms
        )
        if (
            more
            or step not in (ONE, -ONE)
            or not is_known
            or not facts.fits(rest * 2, ir.Scalar.I64)
        ):
            others.append(test)
        elif step == ONE:
            firsts.append(sum_of(-rest))
        else:
            ends.append(sum_of(rest + 1))
    return Bounds(greatest(firsts), least(ends), guarded(all_of(others), branch.then))


def least(numbers: Sequence[ir.Expr]) -> ir.Expr:
    return _extreme("min", numbers)


def greatest(numbers: Sequence[ir.Expr]) -> ir.Expr:
    return _extreme("max", numbers)


def _extreme(function: str, numbers: Sequence[ir.Expr]) -> ir.Expr:
    wide = ir.Scalar.I64
    return reduce(lambda a, b: ir.Call(function, (cast(a, wide), cast(b, wide)), wide), numbers)
