"""Sees the flat arrays of a group as grids of the same rank.

    f[9 * (y * cols + x) + 4]     is member 4 of the cell [y][x], in a grid of rows x cols

An array that only flat kernels touch takes the grid of another one of its length.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import arrays_in, variables_in
from tilewright.analysis.indices.facts import Facts, quotient
from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.programs.trace import value_of
from tilewright.transforms.nests import perfect_nest
from tilewright.transforms.programs.common.plain import MOST_MEMBERS
from tilewright.transforms.programs.overlap.stencils.bounds import is_within

Steps = tuple[Polynomial, ...]  # by which the work-items' axes move an index, falling
Subscripts = tuple[Polynomial, ...]


@dataclass(frozen=True)
class Layout:
    extents: tuple[Polynomial, ...]  # outermost first
    members: int = 1

    @property
    def length(self) -> Polynomial:
        return self.strides[0] * self.extents[0]

    @property
    def strides(self) -> tuple[Polynomial, ...]:
        found = [ONE * self.members]
        for extent in self.extents[:0:-1]:
            found.insert(0, found[0] * extent)
        return tuple(found)

    def cell_of(
        self, index: ir.Expr, facts: Facts, typical: Mapping[str, int]
    ) -> tuple[Subscripts, int] | None:
        """Its subscripts and its member, if each is known to stay within the grid."""
        form = facts.polynomial(index)
        member = form.constant % self.members
        if arrays_in(index) or (form - member).content % self.members:
            return None
        row, found = form // self.members, []
        for extent in self.extents[:0:-1]:
            row, column = row.divided(extent)
            # Division takes `cols - 1` for column -1 of the next row.
            guess = int(value_of(sum_of(column), typical)) // extent.example
            carries = (guess, guess - 1, guess + 1)
            carry = next(
                (n for n in carries if is_within(column - extent * n, extent, facts)), None
            )
            if carry is None:
                return None
            found.append(column - extent * carry)
            row += carry
        return ((row, *found[::-1]), member) if is_within(row, self.extents[0], facts) else None


def steps_by_array(nest: ir.Kernel) -> dict[str, Steps]:
    """Of each array's access that moves along the most axes."""
    counters = {loop.counter.name for loop in perfect_nest(nest.body, ir.Binding.ITEMS)[0]}
    found: dict[str, Steps] = defaultdict(tuple)
    for access in accesses(nest.body):
        form = access.form
        steps = {form.stride(atom) for atom in form.moving if variables_in(atom) & counters}
        own = {it * (1 if it.example > 0 else -1) for it in steps if not it.moving}
        falling = tuple(sorted(own, key=lambda step: (-step.example, -step.degree)))
        found[access.array] = max(found[access.array], falling, key=len)
    return found


def layouts_of(
    families: Iterable[Set[str]],
    steps: Sequence[Mapping[str, Steps]],
    lengths: Mapping[str, Polynomial],
    written: Set[str],
) -> dict[str, Layout]:
    """A family's pointers trade arrays. Arrays of a lower rank than the written ones get none."""
    own: dict[tuple[str, ...], tuple[Layout, bool]] = {}
    found: dict[str, Layout] = {}
    for family in map(sorted, families):
        unlike = {lengths[name] for name in family if name in lengths}
        most = max((it.get(name, ()) for it in steps for name in family), key=len)
        if len(unlike) == 1 and (layout := _layout(most, unlike.pop())):
            own[tuple(family)] = layout, bool(most)
    grids = [it for names, (it, moves) in own.items() if moves and not written.isdisjoint(names)]
    rank = max((len(layout.extents) for layout in grids), default=0)
    grids = [layout for layout in grids if len(layout.extents) == rank]
    for names, (layout, moves) in own.items():
        like = (Layout(grid.extents, layout.members) for grid in grids)
        choices = [layout] * moves + [it for it in like if it.length == layout.length]
        if chosen := next((it for it in choices if len(it.extents) == rank), None):
            found |= dict.fromkeys(names, chosen)
    return found


def _layout(steps: Steps, length: Polynomial) -> Layout | None:
    if length.moving or length.example < 1:
        return None
    if not steps or steps[-1].terms or steps[-1].constant > MOST_MEMBERS:
        steps = (*steps, ONE)
    extents = []
    for outer, inner in pairwise(steps):
        extent, rest = outer.divided(inner)
        if rest != ZERO:
            return None
        extents.append(extent)
    rows = quotient(length, steps[0])
    if rows is None or rows.example < 1:
        return None
    return Layout((rows, *extents), steps[-1].constant)
