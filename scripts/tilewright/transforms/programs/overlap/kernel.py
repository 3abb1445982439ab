"""Writes the kernel of a tiling. For two trips of a five-point stencil, a thread does this:

    if (the window keeps clear of the edges) {
        for point < 8:  now_own[point] = now[row][column]
        for point < 8:  tile[place] = now_own[point]
        barrier
        for point < 8:  if (in the tile, or one cell from it) next_own[point] = f(tile[place - 1], ...)
        for point < 8:  tile2[place] = next_own[point]
        barrier
        for point < 8:  if (in the tile) now_own[point] = f(tile2[place - 1], ...)
        for point < 8:  if (in the tile) now_out[row][column] = now_own[point]
    } else { the same, with the tests of the edges and the stages that run only there }

A warp lies along the innermost axis, so its global accesses coalesce and its shared ones have no
bank conflicts.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial, reduce
from math import prod

from tilewright import ir
from tilewright.analysis.effects import touched_arrays, used
from tilewright.analysis.indices.assumptions import assume, assume_room
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial, is_size
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import expression_of
from tilewright.analysis.indices.subscripts import flattened
from tilewright.ir.build import Names, all_of, cast, guarded, integer, wide, zero
from tilewright.ir.walk import (
    defined_by,
    map_all_expressions,
    rewrite_each,
    rewrite_expressions,
    statements,
    substitute_in,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import redirect, renamed
from tilewright.transforms.programs.overlap.flow import Turn
from tilewright.transforms.programs.overlap.owners import Space
from tilewright.transforms.programs.overlap.stages import DISTANCE, Box, Field
from tilewright.transforms.programs.overlap.tiling import Pass, Slot, Tiling
from tilewright.transforms.programs.sites import without_sizes
from tilewright.transforms.simplify.fold import fold

INT = ir.Scalar.I32
_MOST_BLOCKS = 65535  # along y and z

Scalars = Mapping[tuple[int, str], Mapping[str, ir.Expr]]  # the host's, by trip and site
Ends = Mapping[str, tuple[str, str]]  # for an array with a second copy: source and target


def tiled_launch(
    tiling: Tiling, name: str, names: Names, scalars: Scalars, ends: Ends
) -> ir.LaunchKernel:
    """Its kernel has no parameters yet."""
    space, at = tiling.fusion.group.anywhere.space, tiling.fusion.group.run.launches[0].position
    grid = []
    for extent, tile, window in zip(space.extents, tiling.tile, tiling.window, strict=True):
        is_innermost = len(grid) == len(tiling.tile) - 1
        has_room = assume_room(Facts().magnitude(extent) + 2 * window, INT)
        if not has_room or not (is_innermost or assume(-extent + _MOST_BLOCKS * tile)):
            raise Illegal("the grid has too many tiles for one launch")
        grid.append(without_sizes(wide("/", sum_of(extent + (tile - 1)), tile)))
    writer = _Writer(tiling, names, scalars, ends)
    body = map_all_expressions(writer.body(), without_sizes)
    buffers = tuple(it for it in writer.buffers if it.name in touched_arrays(body))
    ones = [integer(1)] * (3 - len(grid))
    return ir.LaunchKernel(
        ir.Kernel(name, "cuda", (), buffers, body, position=at),
        (*grid[::-1], *ones),
        (*map(integer, tiling.threads[::-1]), *ones),
        integer(0),
        (),
        position=at,
    )


class _Writer:
    def __init__(self, tiling: Tiling, names: Names, scalars: Scalars, ends: Ends) -> None:
        self.tiling, self.fusion, self.group = tiling, tiling.fusion, tiling.fusion.group
        self.names, self.scalars, self.ends = names, scalars, ends
        self.space = self.group.anywhere.space
        axes = self.space.axes
        self.starts = [names.variable(f"first_{axis.name}", INT) for axis in axes]
        self.threads = [names.variable(f"thread_{axis.name}", INT) for axis in axes]
        self.point = names.variable("point", INT)
        # Along a single axis, a thread's cells must lie apart for a warp's to lie together.
        steps = (tiling.points, 1) if len(axes) > 1 else (1, tiling.threads[0])
        first = Polynomial({self.threads[0]: steps[0], self.point: steps[1]})
        self.within = [first, *map(Polynomial.of, self.threads[1:])]  # the window
        self.pitches = [prod(tiling.window[n + 1 :]) for n in range(len(axes))]
        self.buffers: list[ir.Buffer] = []
        self.registers: dict[Field, str] = {}
        size = prod(tiling.window)
        self.slots = {it: self.buffer("tile", it[0], ir.Space.SHARED, size) for it in tiling.slots}
        self.own_buffers: dict[str, dict[str, str]] = {}
        for site, nest in self.group.nests.items():
            fresh = self.own_buffers[site] = {it.name: names.fresh(it.name) for it in nest.buffers}
            self.buffers += (replace(it, name=fresh[it.name]) for it in nest.buffers)
        reach, most = max(tiling.window), INT.limits[1]
        ranges = dict.fromkeys((*axes, *self.starts), (-reach, most - reach))
        ranges |= dict.fromkeys((*self.threads, self.point), (0, reach))
        self.facts = Facts(dict(ranges.items()))

    def buffer(self, wish: str, type: ir.Scalar, space: ir.Space, size: int) -> str:
        self.buffers.append(ir.Buffer(self.names.fresh(wish), type, space, size))
        return self.buffers[-1].name

    def register(self, field: Field, point: ir.Expr | None = None) -> ir.Load:
        type = self.fusion.type_of(field)
        if field not in self.registers:
            member = str(field.member) * (self.group.layouts[field.array].members > 1)
            wish, size = f"{field.array}{member}_own", self.tiling.points
            self.registers[field] = self.buffer(wish, type, ir.Space.PRIVATE, size)
        return ir.Load(self.registers[field], point or self.point, type)

    def spelt(self, form: Polynomial) -> ir.Expr:
        """For a place in the window or in the grid, for which `tiled_launch` has made room."""
        total = expression_of(form, self.facts) or sum_of(form)
        return cast(total, INT)

    def holding(self, forms: list[Polynomial]) -> ir.Expr:
        return all_of(fold(_test(form), self.facts) for form in forms)

    def body(self) -> ir.Body:
        setup: list[ir.Stmt] = []
        rank, tiling = len(self.starts), self.tiling
        for n, (start, thread) in enumerate(zip(self.starts, self.threads, strict=True)):
            block = cast(ir.LaunchValue("blockIdx", rank - 1 - n), INT)
            first = ir.Binary("*", integer(tiling.tile[n]), block)
            if before := -self.fusion.halo[n][0]:
                first = ir.Binary("-", first, integer(before))
            setup += [ir.Assign(start, first)]
            setup += [ir.Assign(thread, cast(ir.LaunchValue("threadIdx", rank - 1 - n), INT))]
        setup += map(self.coordinate, range(1, rank))
        corners = []
        for limit in self.group.interior.space.limits:
            for axis, start, length in zip(
                self.space.axes, self.starts, tiling.window, strict=True
            ):
                farthest = (length - 1) * (limit.coefficient(axis) < 0)
                limit = limit.where(axis, Polynomial.of(start) + farthest)
            corners.append(limit)
        interior, edge = (tuple(self.block(it)) for it in (self.fusion.interior, self.fusion.edge))
        # Cells that no turn needs are published too, which is cheaper than a test.
        zeros = [self.set(field, zero(self.fusion.type_of(field))) for field in self.registers]
        return *setup, self.each(tuple(zeros)), ir.If(self.holding(corners), interior, edge)

    def coordinate(self, axis: int) -> ir.Stmt:
        value = ir.Binary("+", self.starts[axis], self.spelt(self.within[axis]))
        return ir.Assign(self.space.axes[axis], value)

    def set(self, field: Field, value: ir.Expr) -> ir.Store:
        return ir.Store(self.register(field).array, self.point, value)

    def each(self, body: ir.Body) -> ir.Stmt:
        if self.space.axes[0].name in used(body):
            body = self.coordinate(0), *body
        return ir.For(self.point, integer(self.tiling.points), body, ir.Binding.UNROLLED)

    def block(self, own: Pass) -> Iterator[ir.Stmt]:
        loads = tuple(s for field, box in own.loads.items() for s in self.load(field, box, own))
        yield from [self.each(loads)] * bool(loads)
        is_read = False
        for phase, slots in zip(
            own.phases, self.fusion.slots(own, self.tiling.reuses), strict=True
        ):
            new = [(field, slot) for field, (slot, is_new) in slots.items() if is_new]
            if new:
                yield from [ir.Barrier()] * (is_read and self.tiling.reuses)
                place = self.place()
                stores = (ir.Store(self.slots[slot], place, self.register(it)) for it, slot in new)
                yield from (self.each(tuple(stores)), ir.Barrier())
            is_read |= bool(slots)
            where = {field: slot for field, (slot, _) in slots.items()}
            for turn, region in phase.turns:
                test = all_of([self.inside(region), self.in_grid(self.space.extents, own)])
                yield self.each(guarded(test, self.turn(turn, where)))
        stores = (stmt for field in self.fusion.stored for stmt in self.store(field, own))
        yield self.each(guarded(self.inside(None), tuple(stores)))

    def place(self, distances: tuple[ir.Expr, ...] = ()) -> ir.Expr:
        pitches = [Polynomial.of(pitch) for pitch in self.pitches]
        form, varying = flattened(self.within, pitches), []
        for distance, pitch in zip(distances, self.pitches, strict=False):
            if isinstance(distance, ir.Const):
                form += int(distance.value) * pitch
            else:
                varying.append(ir.Binary("*", integer(pitch), distance) if pitch > 1 else distance)
        return reduce(partial(ir.Binary, "+"), varying, self.spelt(form))

    def inside(self, region: Box | None) -> ir.Expr:
        """Whether the point lies in that region, or else in the tile."""
        forms = []
        for n, within in enumerate(self.within):
            low, high = region[n] if region else (0, 0)
            start = -self.fusion.halo[n][0]
            first, last = start + low, start + self.tiling.tile[n] - 1 + high
            forms += [within - first] * (first > 0)
            forms += [-within + last] * (last < self.tiling.window[n] - 1)
        return self.holding(forms)

    def in_grid(self, extents: tuple[Polynomial, ...], own: Pass) -> ir.Expr:
        if own is self.fusion.interior:
            return ir.TRUE
        pairs = zip(map(Polynomial.of, self.space.axes), extents, strict=True)
        return self.holding([form for axis, n in pairs for form in (axis, n - 1 - axis)])

    def element(
        self, field: Field, own: Pass, *, is_written: bool | None
    ) -> tuple[ir.Expr, ir.Expr]:
        """Its index in global memory, and a test that it is there and is or is not written."""
        layout, sets = self.group.layouts[field.array], self.group.sets
        test = self.in_grid(layout.extents, own)
        if is_written is not None:
            among = sets.within(layout.extents) & sets.where(own.version.space.limits)
            written = self.fusion.flow.written[field]
            more = fold(
                sets.test_for(written if is_written else among - written, among), self.facts
            )
            test = ir.FALSE if more == ir.FALSE else all_of([test, more])
        axes = [Polynomial.of(axis) for axis in self.space.axes]
        form = flattened(axes, layout.strides) + field.member
        return expression_of(form, Space(self.space.axes, layout.extents).facts) or sum_of(
            form
        ), test

    def load(self, field: Field, region: Box, own: Pass) -> ir.Body:
        is_renewed = field in self.fusion.flow.renewed and field.array not in self.ends
        index, test = self.element(field, own, is_written=False if is_renewed else None)
        array = self.ends[field.array][0] if field.array in self.ends else field.array
        load = self.set(field, ir.Load(array, index, self.fusion.type_of(field)))
        return () if test == ir.FALSE else guarded(all_of([self.inside(region), test]), (load,))

    def store(self, field: Field, own: Pass) -> ir.Body:
        is_twinned = field.array in self.ends
        index, test = self.element(field, own, is_written=None if is_twinned else True)
        array = self.ends[field.array][1] if is_twinned else field.array
        return (
            ()
            if test == ir.FALSE
            else guarded(test, (ir.Store(array, index, self.register(field)),))
        )

    def turn(self, turn: Turn, slots: Mapping[Field, Slot]) -> ir.Body:
        stage, buffers = turn.stage, self.own_buffers[turn.stage.site]
        fields = {field.array for field in (*stage.reach, *stage.may_write)}
        own = {it.name: it for it in map(defined_by, statements(stage.body)) if it}
        body = renamed(stage.body, {n: self.names.variable(n, it.type) for n, it in own.items()})
        body = substitute_in(body, self.scalars[turn.trip, stage.site])
        moved = {**turn.roots, **buffers}
        body = redirect(body, lambda a, index: (a if a in fields else moved.get(a, a), index))

        def on_load(expr: ir.Expr) -> ir.Expr:
            match expr:
                case ir.Load(array, ir.Call(function, (ir.Const(member), *distances))):
                    if function == DISTANCE:
                        field = turn.root(Field(array, int(member)))
                        return self.neighbour(field, tuple(distances), turn, slots)
            return expr

        def on_store(stmt: ir.Store) -> ir.Body:
            if stmt.array not in fields or not isinstance(stmt.index, ir.Const):
                return (stmt,)
            field = turn.root(Field(stmt.array, int(stmt.index.value)))
            return (replace(self.set(field, stmt.value), position=stmt.position),)

        return rewrite_each(ir.Store, rewrite_expressions(body, on_load), on_store)

    def neighbour(
        self, field: Field, distances: tuple[ir.Expr, ...], turn: Turn, slots: Mapping[Field, Slot]
    ) -> ir.Expr:
        first, *others = distances
        is_in_line = isinstance(first, ir.Const) and all(it == integer(0) for it in others)
        if is_in_line and first == integer(0):
            return self.register(field)
        shared = ir.Load(
            self.slots[slots[field]], self.place(distances), self.fusion.type_of(field)
        )
        if not is_in_line or not others or field in turn.written:
            return shared
        # The thread holds most of these itself, and unrolling decides the test.
        assert isinstance(first, ir.Const)
        point = Polynomial.of(self.point) + int(first.value)
        is_held = self.holding([point if first.value < 0 else -point + (self.tiling.points - 1)])
        return ir.Select(is_held, self.register(field, self.spelt(point)), shared)


def _test(form: Polynomial) -> ir.Expr:
    """That it is at least 0, with the sizes and the constant on the right."""
    moving, rest = form.partition(lambda monomial: not is_size(monomial))
    if any(coefficient > 0 for coefficient in moving.terms.values()):
        return ir.Binary(">=", sum_of(moving), sum_of(-rest))
    return ir.Binary("<", sum_of(-moving), sum_of(rest + 1))
