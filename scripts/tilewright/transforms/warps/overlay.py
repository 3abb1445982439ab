"""Writes a layout as one code for all warps, which differ only in the records that they read.

    for each stage:  what all warps repeat;
                     for each round:  barrier;  for each task:  for the warp's rows:  operation

A switch on the warp would give each its own instructions, and overflow the instruction cache.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tilewright.analysis.effects import touched_arrays
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.spelling import narrowed
from tilewright.ir import (
    NAMED_BARRIERS,
    TRUE,
    Assign,
    Barrier,
    Binary,
    Binding,
    Body,
    Buffer,
    Const,
    Expr,
    For,
    If,
    Kernel,
    Load,
    NamedBarrier,
    Scalar,
    Select,
    Space,
    Stmt,
    Store,
    Var,
    Warp,
)
from tilewright.ir.build import all_of, cast, guarded, scalar_of, zero
from tilewright.ir.walk import map_expressions, rewrite, rewrite_each, rewrite_statements
from tilewright.transforms.nests import redirect, tiles_of
from tilewright.transforms.simplify.propagation import without_dead_code
from tilewright.transforms.warps.barriers import WHOLE_BLOCK, WarpBarrier
from tilewright.transforms.warps.copies import in_copies
from tilewright.transforms.warps.dataflow.graph import LANES, Stage
from tilewright.transforms.warps.dataflow.static import Rows
from tilewright.transforms.warps.indices import apply, plus, small, spaced
from tilewright.transforms.warps.layout import Assigned, Layout
from tilewright.transforms.warps.placement import pool_sizes
from tilewright.transforms.warps.records import Recorder

_WHOLLY_UNROLLED = 8  # trips of an inner loop
_UNROLLED_STATEMENTS = 32


def overlaid(kernel: Kernel, layout: Layout, *, striped: bool) -> Kernel:
    writer = _Writer(layout, striped)
    body = writer.grid()
    graph, touched = writer.graph, touched_arrays(body)
    buffers = [b for b in kernel.buffers if b.space is Space.CONSTANT]
    given = {buffer.name for buffer in buffers}
    buffers += [
        Buffer(name, Scalar(values.dtype.name), Space.CONSTANT, len(values), tuple(values.tolist()))
        for name, values in graph.tables.items()
        if name in touched - given
    ]
    buffers += [
        Buffer(writer.pools[type], type, Space.SHARED, slots * LANES * graph.copies)
        for type, slots in pool_sizes(graph, layout.offsets).items()
    ]
    buffers += [
        replace(graph.arrays[array], size=writer.planes[array] * graph.copies)
        for array in sorted(layout.placed.in_registers)
    ]
    return replace(kernel, buffers=tuple(b for b in buffers if b.name in touched), body=body)


def _has_bit(mask: Expr | int, bit: Expr) -> Expr:
    bits = Const(mask, Scalar.U32) if isinstance(mask, int) else cast(mask, Scalar.U32)
    shifted = Binary(">>", bits, cast(bit, Scalar.U32))
    return Binary("!=", Binary("&", shifted, Const(1, Scalar.U32)), Const(0, Scalar.U32))


def _unrolled(stmt: For) -> Body:
    """Inner loops are unrolled a little, so that the loads of several trips overlap."""
    if stmt.binding is Binding.UNROLLED:
        return (stmt,)
    if not isinstance(stmt.count, Const):
        return (replace(stmt, unroll=0),)
    if stmt.count.value <= _WHOLLY_UNROLLED:
        return (replace(stmt, binding=Binding.UNROLLED),)
    factor = 4 if 4 * len(stmt.body) <= _UNROLLED_STATEMENTS else 2
    return (replace(stmt, unroll=factor),)


class _Writer:
    def __init__(self, layout: Layout, striped: bool) -> None:
        self.graph = graph = layout.graph.copy()
        self.layout, self.warps, self.warp = layout, layout.warps, graph.warp
        self.lane, self.slot, self.round = map(self.integer, ("lane", "slot", "round"))
        self.width = LANES * graph.copies  # the work-items of a block
        ragged = not isinstance(graph.items, Const) or graph.items.value % self.width
        self.live: Expr = graph.names.variable("live", Scalar.BOOL) if ragged else TRUE
        self.pools = {
            type: graph.names.fresh(f"shared_{type.value}")
            for type in pool_sizes(graph, layout.offsets)
        }
        self.planes = {a: -(-graph.size(a) // self.warps) for a in layout.placed.in_registers}
        for type, slots in pool_sizes(graph, layout.offsets).items():
            self.planes[self.pools[type]] = slots * LANES
        self.recorder = Recorder(graph, self.lane, striped=striped)

    def integer(self, wish: str) -> Var:
        return self.graph.names.variable(wish, Scalar.I32)

    def grid(self) -> Body:
        block, thread = self.integer("block"), self.integer("thread")
        blocks = narrowed(tiles_of(Facts().polynomial(self.graph.items), self.width))
        body = self.batch(thread, spaced(block, self.width, self.lane))
        threads = For(thread, small(self.warps * LANES), body, Binding.THREADS)
        return without_dead_code((For(block, blocks, (threads,), Binding.BLOCKS),))

    def batch(self, thread: Var, item: Expr) -> Body:
        """Lanes past the last work-item repeat it, and store nothing."""
        copy, copies = self.integer("copy"), self.graph.copies
        if copies > 1:
            item = Binary("+", item, cast(spaced(copy, LANES), item.type))
        body: list[Stmt] = [
            Assign(self.lane, apply("&", thread, LANES - 1)),
            # The shuffle tells the compiler that all lanes agree, so branches need no masks.
            Warp("shuffle", self.warp, apply("/", thread, LANES), small(0)),
        ]
        if isinstance(self.live, Var):
            count = cast(self.graph.items, item.type)
            body.append(Assign(self.live, Binary("<", item, count)))
            item = Select(self.live, item, Binary("-", count, Const(1, scalar_of(item.type))))
        body.append(Assign(self.graph.item, cast(item, self.graph.item.type)))
        barriers = [step.barrier for step in self.layout.steps]
        for stage, tasks in zip(self.layout.stages, self.layout.assigned, strict=True):
            body += self.stage(stage, tasks, barriers[: stage.rounds])
            del barriers[: stage.rounds]
        if copies > 1:
            return in_copies(tuple(body), copy, copies, self.planes, self.graph.names)
        return tuple(body)

    def stage(
        self, stage: Stage, tasks: Sequence[Assigned], barriers: Sequence[WarpBarrier | None]
    ) -> Iterator[Stmt]:
        yield from self.barrier(barriers[0])
        yield from self.placed(stage.before)
        work = tuple(stmt for task in tasks for stmt in self.task(task, stage.rounds))
        if stage.rounds == 1:
            yield from work
        else:
            body = self.barriers_of_rounds(barriers[1:]) + work
            yield For(self.round, small(stage.rounds), body, unroll=0)
        yield from self.placed(stage.after)

    def barrier(self, barrier: WarpBarrier | None) -> Body:
        if barrier is None:
            return ()
        if barrier.id == WHOLE_BLOCK:
            return (Barrier(),)
        wait = NamedBarrier(small(barrier.id), small(len(barrier.warps) * LANES))
        arrive: Body = (replace(wait, waits=False),) if barrier.arriving else ()
        if arrive and len(barrier.warps) < self.warps:
            arrive = (If(self.is_among(barrier.arriving), arrive),)
        return (If(self.is_among(barrier.waiting), (wait,), arrive),)

    def is_among(self, warps: frozenset[int]) -> Expr:
        return _has_bit(sum(1 << warp for warp in warps), self.warp)

    def barriers_of_rounds(self, barriers: Sequence[WarpBarrier | None]) -> Body:
        """Those before the second and later rounds. Where they differ, a table has the roles."""
        if len(set(barriers)) == 1:
            return guarded(apply(">", self.round, 0), self.barrier(barriers[0]))
        roles = [
            (len(m.warps) * NAMED_BARRIERS + m.id) * 2 + (warp in m.waiting)
            if m and warp in m.warps
            else 0
            for m in (None, *barriers)
            for warp in range(self.warps)
        ]
        role = self.integer("role")
        entry = self.graph.looked_up("roles", roles, spaced(self.round, self.warps, self.warp))
        number = apply("&", apply("/", role, 2), NAMED_BARRIERS - 1)
        wait = NamedBarrier(number, spaced(apply("/", role, 2 * NAMED_BARRIERS), LANES))
        arrive = If(apply("!=", role, 0), (replace(wait, waits=False),))
        return Assign(role, entry), If(apply("!=", apply("&", role, 1), 0), (wait,), (arrive,))

    def task(self, assigned: Assigned, rounds: int) -> Body:
        task = assigned.task
        own = np.array([task.round_of(trip) for trip in range(task.count)])
        first, last = int(own.min()), int(own.max())
        turn = (
            self.warp if first == last else spaced(plus(self.round, -first), self.warps, self.warp)
        )
        turns = (own - first) * self.warps + np.array(assigned.warps)
        write = self.by_slot if assigned.elements else self.by_row
        code = write(assigned, turn, turns, (last - first + 1) * self.warps)
        limits = [apply(">=", self.round, first)] * (first > 0)
        limits += [apply("<=", self.round, last)] * (last < rounds - 1)
        return guarded(all_of(limits), code)

    def by_row(self, assigned: Assigned, turn: Expr, turns: np.ndarray, total: int) -> Body:
        """A turn is one warp in one round, and has a run of rows."""
        task, counts = assigned.task, np.bincount(turns, minlength=total)
        first, count, trip = map(self.integer, ("first", "count", task.counter.name))
        length: Expr = count
        if len(set(counts.tolist())) == 1:
            length = small(int(counts[0]))
            bounds: Body = (Assign(first, spaced(turn, int(counts[0]))),)
        else:
            starts = np.cumsum([0, *counts]).astype(np.int32)
            table = self.graph.new_table(f"{task.name}_rows", starts)
            end = self.graph.entry(table, plus(turn, 1))
            bounds = (
                Assign(first, self.graph.entry(table, turn)),
                Assign(count, apply("-", end, first)),
            )
        rows = Rows.of(task.counter, np.argsort(turns, kind="stable"), self.graph.tables)
        body, row = self.placed(task.body), plus(first, trip)
        looping = first if counts.max() > 1 else None
        code = self.recorder.recorded(task.name, task.counter, rows, body, row, looping)
        return (*bounds, *code.ahead, For(trip, length, code.body, unroll=0))

    def by_slot(self, assigned: Assigned, turn: Expr, turns: np.ndarray, total: int) -> Body:
        """Registers have no addresses, so the code is repeated for each slot of the arrays."""
        task, slots = assigned.task, np.array(assigned.elements) // self.warps
        lowest, count = int(slots.min()), int(slots.max() - slots.min()) + 1
        trips = np.full((total, count), -1)
        trips[turns, slots - lowest] = np.arange(task.count)
        present = trips >= 0
        rows = Rows.of(task.counter, np.maximum(trips, 0).ravel(), self.graph.tables)
        rows = replace(rows, reached=present.ravel())
        body, row = self.placed(task.body, plus(self.slot, lowest)), spaced(turn, count, self.slot)
        body = self.recorder.recorded(task.name, task.counter, rows, body, row, None).body
        opening: Body = ()
        if not present.all():
            mask = self.graph.names.variable("slots", Scalar.U32)
            masks = [sum(1 << int(slot) for slot in np.flatnonzero(own)) for own in present]
            table = self.graph.new_table(f"{task.name}_slots", np.array(masks, np.uint32))
            opening = (Assign(mask, self.graph.entry(table, turn)),)
            test = _has_bit(mask, self.slot)
            if always := int(present.all(axis=0).argmin()):
                test = Binary("||", apply("<", self.slot, always), test)
            body = (If(test, body),)
        return (*opening, For(self.slot, small(count), body, Binding.UNROLLED))

    def placed(self, body: Body, slot: Expr | None = None) -> Body:
        """Sends each access to where its array lives."""
        graph, offsets = self.graph, self.layout.offsets

        def move(array: str, index: Expr) -> tuple[str, Expr]:
            if array in offsets:
                start = spaced(plus(index, offsets[array]), LANES)
                return self.pools[graph.arrays[array].type], plus(start, self.lane)
            return array, slot if slot and array in graph.arrays else index

        def fetch(expr: Expr) -> Expr:
            is_output = isinstance(expr, Load) and expr.array in graph.outputs
            return Select(self.live, expr, zero(scalar_of(expr.type))) if is_output else expr

        def guard(stmt: Stmt) -> Body:
            stmt = map_expressions(stmt, lambda expr: rewrite(expr, fetch))
            is_output = isinstance(stmt, Store) and stmt.array in graph.outputs
            return (If(self.live, (stmt,)),) if is_output else (stmt,)

        body = rewrite_each(For, redirect(body, move), _unrolled)
        return body if self.live == TRUE else rewrite_statements(body, guard)
