"""Copies a section of an array to a faster memory, in the layout that its readers want.

    for k < 8 { sum += A[1024 * y + k] }
becomes
    together: for y, for k { A_tile[16 * k + y] = A[1024 * y + k] }
    for k < 8 { sum += A_tile[16 * k + y] }

A section that is written is copied back at the end. A copy never leaves the array's shape.
A row that a work-item walks several times is one section: see `analysis/rows.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.effects import written_arrays
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.lengths import Reads
from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial, label
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import at_least_zero, narrowed
from tilewright.analysis.indices.subscripts import flattened
from tilewright.analysis.rows import OwnRows, placeable_sections
from tilewright.analysis.sections import Section, Side, Tile, covering_store, sections_of
from tilewright.ir import (
    Binding,
    Body,
    Buffer,
    Collective,
    Expr,
    For,
    If,
    Kernel,
    Load,
    Scalar,
    Space,
    Store,
    Var,
)
from tilewright.ir.build import Names, all_of, guarded, integer
from tilewright.ir.walk import substitute
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import (
    grid_of,
    loops_named,
    nested,
    perfect_nest,
    redirect,
    rewrite_loops,
    tiles_of,
    trips_at,
)
from tilewright.transforms.simplify.propagation import simplify

MAX_BUFFER_BYTES = 16 << 20
MAX_GROWN_BYTES = 1 << 30  # of a buffer that grows with the sizes, in any call


@dataclass(frozen=True)
class Staging:
    array: str
    moves_with: Sequence[str]  # picks the sections: the loops over work-items in their index
    within: str  # the serial loop whose every trip copies anew; empty for once a block
    space: Space
    fastest: Sequence[str]  # the loops that get the smallest strides, the last one the least
    padding: int  # elements added to each run of those
    row_multiple: int = 1  # the fastest dimension of a section that is only read grows to one
    row_padding: int = 0  # elements added to that dimension


def stage(kernel: Kernel, staging: Staging) -> Kernel:
    grid, _ = perfect_nest(grid_of(kernel), Binding.BLOCKS, Binding.THREADS, Binding.ITEMS)
    if not grid:
        raise Illegal("the kernel has no work-items")
    scopes = loops_named(kernel.body, staging.within or grid[-1].counter.name)
    if len(scopes) > 1:
        raise Illegal("sections are staged before loops are peeled")
    stager = _Stager(kernel, staging, grid, scopes[0])
    body = stager.staged_body()
    kernel = rewrite_loops(kernel, scopes[0].counter.name, lambda old: (replace(old, body=body),))
    return simplify(replace(kernel, buffers=(*kernel.buffers, *stager.buffers)))


def _copies_of_rows(rows: OwnRows, loops: list[For], near: Load, far: Load) -> tuple[Body, Body]:
    """`loops` are those over the rows, and last the one along a row."""
    *across, along = loops
    places = {label(item): loop.counter for item, loop in zip(rows.items, across, strict=True)}
    exists = all_of(substitute(test, places) for test in rows.tests)

    def copy(to: Load, source: Load, first: Polynomial, last: Polynomial) -> Body:
        element = replace(along, body=guarded(exists, (Store(to.array, to.index, source),)))
        body = trips_at(element, [sum_of(first + Polynomial.of(along.counter))])
        return nested([*across, replace(along, count=narrowed(last - first + 1))], body)

    is_read = any(access.kind == "load" for access in rows.accesses)
    back = (stmt for run in rows.written for stmt in copy(far, near, *run))
    return copy(near, far, ZERO, rows.length - 1) if is_read else (), tuple(back)


class _Stager:
    def __init__(self, kernel: Kernel, staging: Staging, grid: list[For], scope: For) -> None:
        self.kernel, self.staging, self.scope = kernel, staging, scope
        self.names = Names(kernel)
        self.buffers: list[Buffer] = []
        self.items = {loop.counter for loop in grid if loop.binding is not Binding.BLOCKS}
        self.shared = staging.space is Space.SHARED
        self.places: dict[tuple[str, Expr], tuple[str, Expr]] = {}

    def staged_body(self) -> Body:
        before: Body = ()
        after: Body = ()
        for section in self._sections():
            copy_in, copy_out = self._stage(section)
            before, after = before + copy_in, after + copy_out
        if self.shared:
            before, after = ((Collective(part),) if part else () for part in (before, after))
            return before + self._redirected(self.scope.body) + after
        # A work-item's own copy goes between the block's copies, and inside its edge test.
        body = self._redirected(self.scope.body)
        places = [n for n, stmt in enumerate(body) if not isinstance(stmt, Collective)]
        start, end = (places[0], places[-1] + 1) if places else (0, 0)
        match body[start:end]:
            case (If(condition, then, ()),):
                own = guarded(condition, before + then + after)
            case work:
                own = before + work + after
        return body[:start] + own + body[end:]

    def _redirected(self, body: Body) -> Body:
        return redirect(body, lambda array, index: self.places.get((array, index), (array, index)))

    def _sections(self) -> list[Section]:
        array, wanted = self.staging.array, set(self.staging.moves_with)
        everywhere = [a for a in accesses(self.kernel.body) if a.array == array]
        everywhere = [a for a in everywhere if not any(isinstance(s, Collective) for s in a.around)]
        group = [
            a
            for a in everywhere
            if any(loop is self.scope for loop in a.loops)
            and a.is_affine
            and self._moving(a) == wanted & self._longer_than_one(a)
        ]
        if not group:
            return []  # at these sizes its index has folded into another section's
        depth = next(n for n, loop in enumerate(group[0].loops) if loop is self.scope)
        outer = {loop.counter for loop in group[0].loops[: depth + 1]}
        outer -= self.items if self.shared else set()
        once = not self.staging.within or self.scope.count == integer(1)
        divide = placeable_sections if once else sections_of
        sections = divide(group, lambda counter: counter not in outer, self.items)
        whole = len(group) == len(everywhere) and len(sections) == 1 and once
        if array in written_arrays(self.kernel.body) and not whole:
            raise Illegal(f"`{array}` is written, and not all of its accesses move together")
        return sections

    def _moving(self, access: Access) -> set[str]:
        return {c.name for c in self.items if c in access.form.atoms}

    def _longer_than_one(self, access: Access) -> set[str]:
        return {c.name for c in self.items if access.facts.range(c)[1] > 0}

    def _stage(self, section: Section) -> tuple[Body, Body]:
        tile, type = section.tile, section.accesses[0].type
        is_only_read = all(access.kind == "load" for access in section.accesses)
        if is_only_read and tile.sides and not isinstance(section, OwnRows):
            tile = self._with_whole_rows(tile, section)
        strides, size = self._layout(tile, section)
        name = self._new_buffer(type, size, tile)
        for access, coordinates in zip(section.accesses, tile.coordinates, strict=True):
            self.places[access.array, access.index] = name, sum_of(flattened(coordinates, strides))

        loops = [self._copy_loop(name, side) for side in tile.sides]
        digits, source = [Polynomial.of(loop.counter) for loop in loops], list(tile.corner)
        for side, digit in zip(tile.sides, digits, strict=True):
            source[side.subscript] += digit * side.step
        far = Load(self.staging.array, sum_of(flattened(source, section.strides)), type)
        near = Load(name, sum_of(flattened(digits, strides)), type)
        loops.reverse()
        if isinstance(section, OwnRows):
            return _copies_of_rows(section, loops, near, far)
        if is_only_read:
            inside = self._readable_part(section, source)
            return nested(loops, guarded(inside, (Store(name, near.index, far),))), ()
        exists, is_read_first = self._written_part(section, digits)
        copy_in = nested(loops, guarded(exists, (Store(name, near.index, far),)))
        copy_out = nested(loops, guarded(exists, (Store(far.array, far.index, near),)))
        return (copy_in if is_read_first else ()), copy_out

    def _new_buffer(self, type: Scalar, size: Polynomial, tile: Tile) -> str:
        array, space = self.staging.array, self.staging.space
        if size.example * type.size > MAX_BUFFER_BYTES:
            raise Illegal(f"the section of `{array}` is too large to stage")
        buffer = Buffer(self.names.fresh(f"{array}_tile"), type, space, size.constant)
        if size.terms:
            needs = [*(side.extent for side in tile.sides), -size + MAX_GROWN_BYTES // type.size]
            if not self.shared or not all(map(Facts().ensures, needs)):
                raise Illegal(f"the section of `{array}` grows with the sizes")
            buffer = replace(buffer, size=None, open_size=narrowed(size))
        self.buffers.append(buffer)
        return buffer.name

    @cached_property
    def _reads(self) -> Reads:
        return Reads(self.kernel)

    def _readable_part(self, section: Section, subscripts: list[Polynomial]) -> Expr:
        """The test for the elements that may be read, which all that are needed pass."""
        if not (spans := section.hull(self._reads)):
            raise Illegal(f"the sizes alone don't tell how much of `{self.staging.array}` is read")
        pairs = zip(subscripts, spans, strict=True)
        return all_of(
            at_least_zero(gap) for own, (low, high) in pairs for gap in (own - low, high - own)
        )

    def _written_part(self, section: Section, digits: list[Polynomial]) -> tuple[Expr, bool]:
        """The test for the elements that the block writes, and whether it reads them first."""
        found = covering_store(section, self.items if self.shared else set())
        if found is None:
            raise Illegal(f"the work-items don't each write a whole part of `{self.staging.array}`")
        place, tests = found
        pairs = zip(section.tile.coordinates[place], digits, strict=True)
        values = {label(own.atoms[0]): digit.atoms[0] for own, digit in pairs}
        exists = all_of(substitute(test, values) for test in tests)
        serial = (loop for loop in section.accesses[place].loops if not loop.binding.is_parallel)
        nest = [loop for loop in serial if loop is not self.scope][:1]
        beside = [a for a in section.accesses if nest and any(loop is nest[0] for loop in a.loops)]
        return exists, place > 0 or any(a.kind == "load" for a in beside)

    def _copy_loop(self, buffer: str, side: Side) -> For:
        counter = self.names.variable(f"{buffer}_i", Scalar.I32)
        binding = Binding.ITEMS if self.shared else Binding.UNROLLED
        return For(counter, narrowed(side.extent), (), binding)

    def _with_whole_rows(self, tile: Tile, section: Section) -> Tile:
        row, unit = tile.sides[self._by_speed(tile, section)[0][1]], self.staging.row_multiple
        if row.extent.terms or 2 * row.extent.constant <= unit:
            return tile
        longer = replace(row, extent=tiles_of(row.extent, unit) * unit)
        return replace(tile, sides=tuple(longer if side is row else side for side in tile.sides))

    def _by_speed(self, tile: Tile, section: Section) -> list[tuple[bool, int]]:
        """The sides' numbers, fastest first, each with whether it is among `fastest`."""
        depths = {loop.counter: n for a in section.accesses for n, loop in enumerate(a.loops)}
        ranks = {name: rank for rank, name in enumerate(self.staging.fastest)}

        def speed(number: int) -> tuple[int, int]:
            counters = [c for c in tile.sides[number].counters if isinstance(c, Var)]
            if listed := [ranks[c.name] for c in counters if c.name in ranks]:
                return 2, max(listed)
            return (0, max(depths[c] for c in counters)) if counters else (1, -number)

        numbers = sorted(range(len(tile.sides)), key=speed, reverse=True)
        return [(speed(number)[0] == 2, number) for number in numbers]

    def _layout(self, tile: Tile, section: Section) -> tuple[list[Polynomial], Polynomial]:
        """The buffer's stride for each side, and its size."""
        strides: dict[int, Polynomial] = {}
        size, padding = ONE, self.staging.padding
        for is_listed, number in self._by_speed(tile, section):
            if not is_listed and size != ONE:
                size, padding = size + padding, 0
            size += self.staging.row_padding * (len(strides) == 1)
            strides[number] = size
            size *= tile.sides[number].extent
        return [strides[number] for number in sorted(strides)], size
