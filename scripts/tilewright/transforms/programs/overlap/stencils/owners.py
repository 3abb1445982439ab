"""Counts a site's work-items by the cell that each one writes.

    for i < rows - 2 { u[i + 1][0] = u[i + 1][1];  u[i + 1][cols - 1] = u[i + 1][cols - 2] }

becomes two bodies for every cell [y][x] of the grid, of which the second runs after the first:

    if (1 <= y && y < rows - 1 && x == 0)         u[y][0] = u[y][1]
    if (1 <= y && y < rows - 1 && x == cols - 1)  u[y][cols - 1] = u[y][cols - 2]
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned, variables_in
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import narrowed
from tilewright.ir.build import Names, all_of, cast, guarded, scalar_of, wide, zero
from tilewright.ir.walk import loops_in, substitute, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.split import split
from tilewright.transforms.nests import facts_inside, nested, perfect_nest, regular_count
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.programs.common.fission import in_parts
from tilewright.transforms.programs.common.places import Place, Update, loads_in, updates_in
from tilewright.transforms.programs.overlap.stencils.bounds import is_within, proves
from tilewright.transforms.programs.overlap.stencils.layouts import Layout, Subscripts
from tilewright.transforms.simplify.propagation import simplify


@dataclass(frozen=True)
class Space:
    """The cells of a grid, or those that keep a margin from its edges."""

    axes: tuple[ir.Var, ...]  # outermost first
    extents: tuple[Polynomial, ...]
    limits: tuple[Polynomial, ...] = ()  # each is at least 0

    @cached_property
    def facts(self) -> Facts:
        loops = map(ir.For, self.axes, map(narrowed, self.extents), [()] * len(self.axes))
        tests = (wide("<=", 0, sum_of(limit)) for limit in self.limits)
        return facts_inside(loops).assuming(all_of(tests))

    @cached_property
    def typical(self) -> dict[str, int]:
        return {axis.name: n.example // 2 for axis, n in zip(self.axes, self.extents, strict=True)}


@dataclass(frozen=True)
class _Write:
    place: Place
    cell: Subscripts


def by_owner(nest: ir.Kernel, space: Space, grids: Mapping[str, Layout]) -> list[ir.Body]:
    """`grids` are the written arrays that have a layout. Any other is written on the side."""
    nest = _with_rows(nest, grids)
    axes, body = perfect_nest(nest.body, ir.Binding.ITEMS)
    facts, own = facts_inside(axes), {buffer.name for buffer in nest.buffers}
    typical = {axis.counter.name: regular_count(axis).example // 2 for axis in axes}

    def cell_of(access: ir.Load | Update, place: Place) -> Subscripts:
        if not (found := grids[access.array].cell_of(access.index, place.facts, typical)):
            raise Illegal(
                f"the index of `{access.array}` at {place.line} is not known to stay in its row"
            )
        return found[0]

    updates = [(stmt, place) for stmt, place in updates_in(body, facts) if stmt.array not in own]
    writes = [_Write(place, cell_of(s, place)) for s, place in updates if s.array in grids]
    aside = [place for stmt, place in updates if stmt.array not in grids]
    parts = _parts(writes)
    if not writes and aside:
        reads = (cell_of(it, place) for it, place in loads_in(body, facts) if it.array in grids)
        parts = [(cell, range(0)) for cell in [next(reads, None)] if cell]
    for place in aside:
        ends = zip(parts[0][0], space.extents, strict=True) if len(parts) == 1 else None
        if ends is None or not all(is_within(*end, place.facts) for end in ends):
            raise Illegal(f"the write at {place.line} belongs to no one cell of the grid")
    stores = [[writes[n].place.statement for n in kept] for _, kept in parts]
    each = in_parts(nest, stores) if len(parts) > 1 else [nest] * len(parts)
    return [_at_cell(part, cell, space) for part, (cell, _) in zip(each, parts, strict=True)]


def _with_rows(nest: ir.Kernel, grids: Mapping[str, Layout]) -> ir.Kernel:
    """Cuts an axis that runs on through several rows."""
    axes, body = perfect_nest(nest.body, ir.Binding.ITEMS)
    facts = facts_inside(axes)
    for access, place in (*updates_in(body, facts), *loads_in(body, facts)):
        if not (grid := grids.get(access.array)):
            continue
        form = place.facts.polynomial(access.index)
        for axis in axes:
            for stride, extent in zip(grid.strides[1:], grid.extents[1:], strict=True):
                if form.stride(axis.counter) == stride and _outruns(regular_count(axis), extent):
                    outer = Names(nest).fresh(f"{axis.counter.name}_row")
                    return _with_rows(
                        simplify(split(nest, axis.counter.name, extent, outer)), grids
                    )
        break
    return nest


def _outruns(trips: Polynomial, extent: Polynomial) -> bool:
    return trips.example > extent.example or trips.degree > extent.degree > 0


def _parts(writes: Sequence[_Write]) -> list[tuple[Subscripts, range]]:
    """Runs of stores to one cell. `if (y == 0) a[0][x] = ...` stores to `[y][x]` too."""

    def is_at(write: _Write, cell: Subscripts) -> bool:
        gaps = (own - other for own, other in zip(write.cell, cell, strict=True))
        return all(
            proves(gap, write.place.facts) and proves(-gap, write.place.facts) for gap in gaps
        )

    def run(start: int, cell: Subscripts) -> range:
        ends = (n for n in range(start, len(writes)) if not is_at(writes[n], cell))
        return range(start, next(ends, len(writes)))

    cells = dict.fromkeys(write.cell for write in writes)
    fullest = sorted(cells, key=lambda cell: -sum(bool(one.moving) for one in cell))
    parts, start = [], 0
    while start < len(writes):
        cell, kept = max(((cell, run(start, cell)) for cell in fullest), key=lambda it: len(it[1]))
        parts.append((cell, kept))
        start = kept.stop
    if len(parts) > 1 and (looped := [write for write in writes if write.place.loops]):
        raise Illegal(f"the loop around {looped[0].place.line} writes several cells")
    return parts


def _at_cell(part: ir.Kernel, cell: Subscripts, space: Space) -> ir.Body:
    axes, body = perfect_nest(part.body, ir.Binding.ITEMS)
    counters = {axis.counter.name: axis for axis in axes}
    inner = assigned(body).keys() | {loop.counter.name for loop in loops_in(body)}
    values: dict[str, ir.Expr] = {}
    tests: list[ir.Expr] = []
    for own, subscript in zip(space.axes, cell, strict=True):
        spelt = sum_of(subscript)
        if arrays_in(spelt) or variables_in(spelt) & inner:
            raise Illegal(f"a work-item of `{part.name}` writes cells that a loop or data chooses")
        new = sorted(variables_in(spelt) & counters.keys() - values.keys())
        if not new:
            tests.append(wide("==", own, spelt))
            continue
        axis = counters[new[0]]
        sign, rest = subscript.stride(axis.counter), subscript.without(axis.counter)
        if sign not in (ONE, -ONE) or variables_in(sum_of(rest)) & set(new):
            raise Illegal(f"neighbouring work-items of `{part.name}` don't write neighbours")
        trip = sum_of((Polynomial.of(own) - rest) * sign)
        tests += [wide("<=", 0, trip), wide("<", trip, axis.count)]
        values[new[0]] = substitute(cast(trip, axis.counter.type), values)
    if spare := [axis for axis in axes if axis.counter.name not in values]:
        body = _single_trip(replace(part, body=nested(spare, body)))
    return substitute_in(guarded(all_of(tests), body), values)


def _single_trip(part: ir.Kernel) -> ir.Body:
    """Axes that move no store may have only one work-item that does anything."""
    axes, body = perfect_nest(tighten_loops(part).body, ir.Binding.ITEMS)
    if not all(Facts().holds(ONE - regular_count(axis)) for axis in axes):
        raise Illegal(f"several work-items of `{part.name}` write one cell")
    body = substitute_in(body, {a.counter.name: zero(scalar_of(a.counter.type)) for a in axes})
    return guarded(all_of(wide("<", 0, axis.count) for axis in axes), body)
