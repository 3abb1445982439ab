"""Finds the members of an array of structures from the way in which nests index it.

`f[9 * cell + 4]` and `f[4 * cells + cell]` both are the member 4 of `cell`.
"""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from math import gcd

from tilewright import ir
from tilewright.analysis.indices.assumptions import tentatively
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.build import cast, integer, scaled
from tilewright.ir.walk import substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import counting, nested, regular_count, trips_at
from tilewright.transforms.programs.common.plain import MOST_MEMBERS, parts_of, written_out
from tilewright.transforms.programs.common.touches import (
    Touch,
    at_line,
    ensure,
    example_span,
    touches,
)
from tilewright.transforms.programs.common.view import View


@dataclass(frozen=True)
class Layout:
    members: int
    plane: Polynomial | None = None  # the length of each, unless they are interleaved

    def index(self, member: int, cell: ir.Expr) -> ir.Expr:
        if self.plane:
            return scaled(sum_of(self.plane), member, cell)
        return scaled(cell, self.members, member)

    def place(self, touch: Touch) -> tuple[int, Polynomial] | None:
        """Its member and its cell."""
        if not self.plane:
            is_whole = not gcd(*touch.form.terms.values()) % self.members
            member = touch.form.constant % self.members
            return (member, touch.form // self.members) if is_whole else None
        span = example_span(touch)
        member = sum(span) // 2 // self.plane.example if span else -1
        cell = touch.form - self.plane * member
        is_inside = 0 <= member < self.members and lies_within(cell, self.plane, touch.facts)
        return (member, cell) if is_inside else None


def layout_of(
    view: View, family: Set[str], lengths: Mapping[str, Polynomial], nests: list[ir.Kernel]
) -> tuple[Layout, list[ir.Kernel]]:
    """With the nests in a form in which each access keeps to one member."""
    content = gcd(*(length.content for length in lengths.values()))
    counts = [n for n in range(MOST_MEMBERS, 1, -1) if not content % n]
    layouts = [Layout(count) for count in counts]
    if len(unlike := set(lengths.values())) == 1 and (length := unlike.pop()).example:
        layouts += [Layout(count, length // count) for count in counts]
    found = [touches(nest, family) for nest in nests]
    for layout in layouts:
        try:
            with tentatively():
                if not any(_shows(layout, own) for own in found):
                    raise _MisfitError
                apart = [_by_members(nest, layout, family) for nest in nests]
                for nest in apart:
                    require_bounds(view, nest, family, lengths)
                return layout, apart
        except _MisfitError:
            continue
    raise Illegal(f"the launches don't keep to the members of `{min(lengths)}`")


class _MisfitError(Exception):
    """The arrays have another layout than the one that was tried."""


def _shows(layout: Layout, group: list[Touch]) -> bool:
    """Whether these accesses of one nest each keep to a member, and step from cell to cell."""
    cells = []
    for touch in group:
        if not (place := layout.place(touch)):
            return False
        cells.append(place)
    if layout.plane:  # A length that is one number has many divisors.
        return len({member for member, _ in cells}) >= (2 if layout.plane.terms else layout.members)
    return any(cell.stride(atom) == ONE for _, cell in cells for atom in cell.moving)


def _by_members(nest: ir.Kernel, layout: Layout, family: Set[str]) -> ir.Kernel:
    """Where work-items walk across the members, as a copy's do, each takes a whole cell."""
    for candidate in (nest, *_widened(nest, layout)):
        if all(map(layout.place, touches(candidate, family))):
            return candidate
    raise _MisfitError


def _widened(nest: ir.Kernel, layout: Layout) -> Iterator[ir.Kernel]:
    axes, body = parts_of(nest)
    for number, axis in reversed(list(enumerate(axes))):
        if (count := regular_count(axis)).content % layout.members:
            continue
        cells = counting(axis.counter.name, count // layout.members, axis)
        across = replace(layout, plane=layout.plane and count // layout.members)
        places = (across.index(member, cells.counter) for member in range(layout.members))
        values = ({axis.counter.name: cast(place, axis.counter.type)} for place in places)
        copies = tuple(stmt for value in values for stmt in substitute_in(body, value))
        loops = [*axes[:number], cells, *axes[number + 1 :]]
        if count // layout.members == ONE and len(axes) > 1:
            loops.remove(cells)
            copies = trips_at(replace(cells, body=copies), [integer(0)])
        yield written_out(replace(nest, body=nested(loops, copies)))


def lies_within(index: Polynomial, length: Polynomial, facts: Facts) -> bool:
    return ensure([index, length - 1 - index], facts)


def require_bounds(
    view: View, nest: ir.Kernel, family: Set[str], lengths: Mapping[str, Polynomial]
) -> None:
    """A caller's array may be longer than its shape, where data decide what is read."""
    pointers = view.pointers(view.launch(nest.name))
    for touch in touches(nest, family):
        for array in sorted(pointers.arrays(touch.array) - view.allocations.keys()):
            if array not in lengths or not lies_within(touch.form, lengths[array], touch.facts):
                line = at_line(touch.statement)
                raise Illegal(f"`{nest.name}` may reach beyond the shape of `{array}`{line}")
