"""Writes the kernel of a tiling. For two trips of a five-point stencil, a thread does this:

    if (the window keeps clear of the edges) {
        for point < 8:  now_own[point] = now[row][column]
        for point < 8:  tile[place] = now_own[point]
        barrier
        for point < 8:  if (not at the window's rim) next_own[point] = f(tile[place - 1], ...)
        for point < 8:  tile2[place] = next_own[point]
        barrier
        for point < 8:  if (not at the window's rim) now_own[point] = f(tile2[place - 1], ...)
        for point < 8:  if (in the tile) now_out[row][column] = now_own[point]
    } else { the same, with the tests of the edges and the stages that run only there }

At the edges, and where a wrong value could do harm, a turn keeps to its region. It then computes
only what a work-item of its site would, on the same values.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from math import prod

from tilewright import ir
from tilewright.analysis.effects import touched_arrays
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import expression_of
from tilewright.analysis.indices.subscripts import flattened
from tilewright.ir.build import Names, all_of, guarded, integer, zero
from tilewright.ir.walk import (
    defined_by,
    map_all_expressions,
    rewrite_expressions,
    rewrite_statements,
    statements,
    substitute_in,
)
from tilewright.transforms.nests import redirect, renamed
from tilewright.transforms.programs.overlap.flow import Turn
from tilewright.transforms.programs.overlap.frame import Frame
from tilewright.transforms.programs.overlap.stencils.owners import Space
from tilewright.transforms.programs.overlap.stencils.stages import DISTANCE, Box, Field, hull
from tilewright.transforms.programs.overlap.tiling import Slot, Tiling
from tilewright.transforms.programs.sites import without_sizes
from tilewright.transforms.simplify.fold import fold

Scalars = Mapping[tuple[int, str], Mapping[str, ir.Expr]]  # the host's, by trip and site
Ends = Mapping[str, tuple[str, str]]  # for an array with a second copy: source and target


def tiled_launch(
    tiling: Tiling, name: str, names: Names, scalars: Scalars, ends: Ends
) -> ir.LaunchKernel:
    """Its kernel has no parameters yet."""
    frame, memory = Frame(tiling, names), _Memory(tiling, names)
    grid = [*map(without_sizes, frame.grid())]
    interior = tuple(_Block(frame, memory, scalars, ends, at_edge=False).statements())
    edge = tuple(_Block(frame, memory, scalars, ends, at_edge=True).statements())
    # Cells that no turn needs are published too, which is cheaper than a test.
    zeros = tuple(ir.Store(it.name, frame.point, zero(it.type)) for it in memory.registers.values())
    body: ir.Body = (*frame.setup(), frame.each(zeros, at_edge=False))
    body = map_all_expressions((*body, ir.If(frame.is_interior(), interior, edge)), without_sizes)
    touched, at = touched_arrays(body), tiling.fusion.group.run.launches[0].position
    buffers = tuple(buffer for buffer in memory.buffers if buffer.name in touched)
    ones = [integer(1)] * (3 - len(grid))
    return ir.LaunchKernel(
        ir.Kernel(name, "cuda", (), buffers, body, position=at),
        (*grid[::-1], *ones),
        (*map(integer, tiling.threads[::-1]), *ones),
        integer(0),
        (),
        position=at,
    )


class _Memory:
    """The kernel's buffers."""

    def __init__(self, tiling: Tiling, names: Names) -> None:
        self.tiling, self.names = tiling, names
        self.buffers: list[ir.Buffer] = []
        self.registers: dict[Field, ir.Buffer] = {}
        size = prod(tiling.window)
        self.slots = {it: self._new("tile", it[0], ir.Space.SHARED, size) for it in tiling.slots}
        self.of_sites: dict[str, dict[str, str]] = {}
        for site, nest in tiling.fusion.group.nests.items():
            fresh = self.of_sites[site] = {it.name: names.fresh(it.name) for it in nest.buffers}
            self.buffers += (replace(it, name=fresh[it.name]) for it in nest.buffers)

    def _new(self, wish: str, type: ir.Scalar, space: ir.Space, size: int) -> ir.Buffer:
        self.buffers.append(ir.Buffer(self.names.fresh(wish), type, space, size))
        return self.buffers[-1]

    def register(self, field: Field, point: ir.Expr) -> ir.Load:
        if field not in self.registers:
            fusion = self.tiling.fusion
            member = str(field.member) * (fusion.group.layouts[field.array].members > 1)
            wish, type = f"{field.array}{member}_own", fusion.type_of(field)
            self.registers[field] = self._new(wish, type, ir.Space.PRIVATE, self.tiling.points)
        return ir.Load(self.registers[field].name, point, self.registers[field].type)


class _Block:
    """The code for the tiles at the edges, or for the others."""

    def __init__(
        self, frame: Frame, memory: _Memory, scalars: Scalars, ends: Ends, at_edge: bool
    ) -> None:
        self.frame, self.memory, self.scalars, self.ends = frame, memory, scalars, ends
        self.tiling, self.fusion, self.at_edge = frame.tiling, frame.tiling.fusion, at_edge
        self.own = self.fusion.edge if at_edge else self.fusion.interior
        self.in_tile = frame.in_region(((0, 0),) * len(frame.halo), at_edge=at_edge)

    def statements(self) -> Iterator[ir.Stmt]:
        frame, own, reuses = self.frame, self.own, self.tiling.reuses
        yield from self.each(tuple(s for it in own.loads.items() for s in self.load(*it)))
        own_cell = ((0, 0),) * len(frame.halo)
        in_grid, is_read = frame.in_grid(frame.space.extents, at_edge=self.at_edge), False
        for phase, slots in zip(own.phases, self.fusion.slots(own, reuses), strict=True):
            if stores := tuple(self.publish(f, slot) for f, (slot, new) in slots.items() if new):
                yield from [ir.Barrier()] * (is_read and reuses)
                yield from (*self.each(stores), ir.Barrier())
                is_read = True
            where = {field: slot for field, (slot, _) in slots.items()}
            for turn, region in phase.turns:
                body = self.turn(turn, where)
                if self.at_edge or not turn.stage.is_harmless:
                    test = all_of([frame.in_region(region, at_edge=self.at_edge), in_grid])
                    yield from self.each(guarded(test, body))
                else:  # To compute cells that nothing needs is cheaper than a branch at each point.
                    whole, test = frame.has_neighbours(
                        reduce(hull, turn.stage.reach.values(), own_cell)
                    )
                    yield from guarded(whole, self.each(guarded(test, body)))
        stored = tuple(stmt for field in self.fusion.stored for stmt in self.store(field))
        yield from self.each(guarded(self.in_tile, stored))

    def each(self, body: ir.Body) -> ir.Body:
        return (self.frame.each(body, at_edge=self.at_edge),) if body else ()

    def get(self, field: Field) -> ir.Load:
        return self.memory.register(field, self.frame.point)

    def put(self, field: Field, value: ir.Expr) -> ir.Store:
        return ir.Store(self.get(field).array, self.frame.point, value)

    def publish(self, field: Field, slot: Slot) -> ir.Stmt:
        return ir.Store(self.memory.slots[slot].name, self.frame.place(), self.get(field))

    def load(self, field: Field, region: Box) -> ir.Body:
        is_renewed = field in self.fusion.flow.renewed and field.array not in self.ends
        if (test := self.is_there(field, False if is_renewed else None)) == ir.FALSE:
            return ()
        array = self.ends[field.array][0] if field.array in self.ends else field.array
        load = self.put(field, ir.Load(array, self.index(field), self.fusion.type_of(field)))
        return guarded(all_of([self.frame.in_region(region, at_edge=self.at_edge), test]), (load,))

    def store(self, field: Field) -> ir.Body:
        is_twinned = field.array in self.ends
        if (test := self.is_there(field, None if is_twinned else True)) == ir.FALSE:
            return ()
        array = self.ends[field.array][1] if is_twinned else field.array
        return guarded(test, (ir.Store(array, self.index(field), self.get(field)),))

    def index(self, field: Field) -> ir.Expr:
        layout, axes = self.fusion.group.layouts[field.array], self.frame.space.axes
        form = flattened([*map(Polynomial.of, axes)], layout.strides) + field.member
        return expression_of(form, Space(axes, layout.extents).facts) or sum_of(form)

    def is_there(self, field: Field, is_written: bool | None) -> ir.Expr:
        """Whether the array has the point's cell, and the group does or does not write it."""
        extents, sets = self.fusion.group.layouts[field.array].extents, self.fusion.group.sets
        in_grid = self.frame.in_grid(extents, at_edge=self.at_edge)
        if is_written is None:
            return in_grid
        among = sets.within(extents) & sets.where(self.own.version.space.limits)
        written = self.fusion.flow.written[field]
        test = sets.test_for(written if is_written else among - written, among)
        return test if test == ir.FALSE else all_of([in_grid, fold(test, self.frame.facts)])

    def turn(self, turn: Turn, slots: Mapping[Field, Slot]) -> ir.Body:
        stage, buffers = turn.stage, self.memory.of_sites[turn.stage.site]
        fields = {field.array for field in (*stage.reach, *stage.may_write)} - buffers.keys()
        own = {it.name: it for it in map(defined_by, statements(stage.body)) if it}
        fresh = {name: self.memory.names.variable(name, it.type) for name, it in own.items()}
        body = substitute_in(renamed(stage.body, fresh), self.scalars[turn.trip, stage.site])
        moved = {**turn.roots, **buffers}
        body = redirect(body, lambda a, index: (a if a in fields else moved.get(a, a), index))

        def on_load(expr: ir.Expr) -> ir.Expr:
            match expr:
                case ir.Load(array, ir.Call(function, (ir.Const(member), *distances))):
                    if function == DISTANCE:
                        field = turn.root(Field(array, int(member)))
                        return self.neighbour(field, distances, turn, slots)
            return expr

        def on_update(stmt: ir.Stmt) -> ir.Body:
            if not isinstance(stmt, ir.Store | ir.Atomic) or stmt.array in buffers.values():
                return (stmt,)
            if stmt.array not in fields:
                return guarded(self.in_tile, (stmt,))  # Other blocks compute this cell too.
            assert isinstance(stmt.index, ir.Const)
            field = turn.root(Field(stmt.array, int(stmt.index.value)))
            return (replace(self.put(field, stmt.value), position=stmt.position),)

        return rewrite_statements(rewrite_expressions(body, on_load), on_update)

    def neighbour(
        self, field: Field, distances: Sequence[ir.Expr], turn: Turn, slots: Mapping[Field, Slot]
    ) -> ir.Expr:
        frame, (first, *others) = self.frame, distances
        is_in_line = all(distance == integer(0) for distance in others)
        if is_in_line and first == integer(0):
            return self.get(field)
        tile = self.memory.slots[slots[field]]
        shared = ir.Load(tile.name, frame.place(distances), tile.type)
        if not (is_in_line and others and isinstance(first, ir.Const)) or field in turn.written:
            return shared
        # The thread holds most of these itself, and unrolling decides the test.
        point = Polynomial.of(frame.point) + int(first.value)
        is_held = frame.holding([point, -point + (self.tiling.points - 1)])
        held = self.memory.register(field, frame.spelt(point))
        return fold(ir.Select(is_held, held, shared), frame.facts)
