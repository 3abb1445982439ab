"""Bounds how far a subscript lies from a work-item's own cell.

max(x - 2, 0)            -2 to 0
(x + cols - 1) % cols    -1, on an axis whose ends are joined
"""

from typing import NamedTuple

from tilewright import ir
from tilewright.analysis.indices.assumptions import assume
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polyhedra import domain, footprint
from tilewright.analysis.indices.polynomial import Interval, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.build import cast, integer
from tilewright.transforms.programs.overlap.stencils.bounds import proves
from tilewright.transforms.programs.overlap.stencils.owners import Space
from tilewright.transforms.simplify.fold import fold

MOST_DISTANCE = 32


class Distance(NamedTuple):
    value: ir.Expr
    bounds: Interval
    wraps: bool  # It is only right modulo the axis's extent.


def distance_of(subscript: Polynomial, axis: int, space: Space, facts: Facts) -> Distance | None:
    gap, extent = subscript - Polynomial.of(space.axes[axis]), space.extents[axis]
    unwrapped = _without_remainders(gap, extent, facts)
    for form in dict.fromkeys((gap, unwrapped, unwrapped - extent, unwrapped + extent)):
        if (low := _least(form, facts, space)) is None:
            continue
        if (least := _least(-form, facts, space)) is None:
            continue
        if low >= -least:
            return Distance(integer(-least), (-least, -least), form != gap)
        return Distance(fold(cast(sum_of(form), ir.Scalar.I32), facts), (low, -least), form != gap)
    return None


def _without_remainders(gap: Polynomial, extent: Polynomial, facts: Facts) -> Polynomial:
    for atom in gap.moving:
        if isinstance(atom, ir.Binary) and atom.op in ("%", "&"):
            divisor = facts.polynomial(atom.right) + (atom.op == "&")
            is_power = not extent.terms and extent.constant.bit_count() == 1
            if divisor == extent and (atom.op == "%" or is_power):
                gap = gap.where(atom, facts.polynomial(atom.left))
    return gap


def _least(gap: Polynomial, facts: Facts, space: Space) -> int | None:
    low, high = facts.interval(gap)
    if low == high:
        return low if abs(low) <= MOST_DISTANCE else None
    if proves(gap + MOST_DISTANCE, facts):
        low, high = -MOST_DISTANCE, MOST_DISTANCE
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if proves(gap - middle, facts) else (low, middle - 1)
        return low
    # A radius that is an argument may be assumed not to grow. A grid's extent may not.
    span = footprint(gap, domain([gap], facts))
    if not span or any(atom in extent.atoms for extent in space.extents for atom in span[0].atoms):
        return None
    least = span[0].example
    return least if abs(least) <= MOST_DISTANCE and assume(span[0] - least) else None
