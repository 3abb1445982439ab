"""Shares a work-item's loops among several GPU threads, which combine their results by shuffles.

    for j < 1024 { total += A[1024 * i + j] }  out[i] = total
becomes, with 32 lanes,
    part = 0;  for j < 32 { part += A[1024 * i + 32 * j + lane] }
    part += shuffle_xor(part, 16); ...  total += part;  if (lane == 0) out[i] = total

Every outermost loop is shared whose trips only reduce with an associative operator, select as an
arg-min does, and write elements of their own. All lanes repeat the rest, but only the first writes.
"""

from dataclasses import replace
from math import prod

from tilewright.analysis.carried.reductions import Carried, carried_by
from tilewright.analysis.dependence import has_independent_trips, live_out
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    is_invariant,
    synchronises,
    touched_arrays,
    used,
    variables_in,
    written_arrays,
)
from tilewright.ir import (
    TRUE,
    WARP_SIZE,
    Assign,
    Barrier,
    Binary,
    Binding,
    Body,
    Buffer,
    Expr,
    For,
    If,
    Kernel,
    Load,
    Print,
    Scalar,
    Space,
    Stmt,
    Store,
    Var,
    Warp,
)
from tilewright.ir.build import (
    Names,
    all_of,
    guarded,
    integer,
    negation,
    scalar_of,
    scaled,
    wide,
    zero,
)
from tilewright.ir.walk import contains
from tilewright.transforms.errors import Illegal
from tilewright.transforms.gpu.partials import Partial, with_partials
from tilewright.transforms.nests import (
    constant_count,
    facts_inside,
    flat_trip,
    nested,
    perfect_nest,
    trips_at,
)
from tilewright.transforms.simplify.propagation import simplify


def share_loops(kernel: Kernel, lane: str, lanes: int, run: int, *, relaxed: bool) -> Kernel:
    """A lane takes `run` neighbouring trips at a time. The loop over lanes is called `lane`."""
    if lanes & (lanes - 1):
        raise Illegal("the lanes of a shared sum are a power of two")
    outer, inside = perfect_nest(kernel.body, Binding.BLOCKS, Binding.THREADS)
    items, body = perfect_nest(inside, Binding.ITEMS)
    own = For(Var(lane, Scalar.I32), integer(lanes), (), Binding.THREADS)
    team = _Team(kernel, [*outer, *items], own, run, relaxed)
    body = nested([*outer, own, *items], team.block(body, TRUE))
    return simplify(replace(kernel, body=body, buffers=(*kernel.buffers, *team.buffers)))


def shared_loops(kernel: Kernel, *, relaxed: bool) -> dict[str, int]:
    """The loops that `share_loops` would share, each with the values that it then shuffles."""
    grid, body = perfect_nest(kernel.body, Binding.ITEMS)
    lane = For(Names(kernel).variable("lane", Scalar.I32), integer(WARP_SIZE), ())
    try:
        team = _Team(kernel, grid, lane, 1, relaxed)
        team.block(body, TRUE)
    except Illegal:
        return {}
    return team.shared


class _Team:
    def __init__(self, kernel: Kernel, grid: list[For], lane: For, run: int, relaxed: bool) -> None:
        own = {buffer.name for buffer in kernel.buffers if buffer.space is not Space.CONSTANT}
        if synchronises(kernel.body) or own & touched_arrays(kernel.body):
            raise Illegal("threads can't share a work-item that has arrays or barriers of its own")
        self.kernel, self.run, self.relaxed = kernel, run, relaxed
        self.lane, self.lanes = lane.counter, constant_count(lane)
        self.members = [loop for loop in grid if loop.binding is not Binding.BLOCKS]
        self.facts = facts_inside(grid)
        self.names, self.changing = Names(kernel), assigned(kernel.body).keys()
        self.buffers: list[Buffer] = []
        self.shared: dict[str, int] = {}
        self.first_only: set[str] = set()  # variables that only the first lane has
        self.touched: set[str] = set()  # since the last barrier
        self.written: set[str] = set()

    def block(self, body: Body, active: Expr) -> Body:
        return tuple(new for stmt in body for new in self.statement(stmt, active))

    def statement(self, stmt: Stmt, active: Expr) -> Body:
        if isinstance(stmt, If) and contains((stmt,), For):
            return self.branch(stmt, active)
        barrier = self.barrier_before(stmt)
        is_private = not self.first_only.isdisjoint(used((stmt,)))
        if isinstance(stmt, For) and not is_private and (carried := self.carried(stmt)):
            return barrier + self.shared_loop(stmt, carried, active)
        if is_private or written_arrays((stmt,)) or contains((stmt,), Print):
            self.first_only |= assigned((stmt,)).keys()
            active = all_of([active, Binary("==", self.lane, integer(0))])
        return barrier + guarded(active, (stmt,))

    def branch(self, stmt: If, active: Expr) -> Body:
        test = stmt.condition
        start: Body = ()
        if self.first_only & variables_in(test):
            raise Illegal("a loop depends on a value that only one lane has")
        if not is_invariant(test, self.changing):
            test = self.names.variable("taken", Scalar.BOOL)
            decision = Assign(test, all_of([active, stmt.condition]))
            start = (*self.barrier_before(decision), decision)
        then = self.block(stmt.then, all_of([active, test]))
        return start + then + self.block(stmt.otherwise, all_of([active, negation(test)]))

    def barrier_before(self, stmt: Stmt) -> Body:
        """What orders `stmt` after the other lanes' accesses to its arrays."""
        touched, written = touched_arrays((stmt,)), written_arrays((stmt,))
        if not (touched & self.written or written & self.touched):
            self.touched, self.written = self.touched | touched, self.written | written
            return ()
        self.touched, self.written = touched, written
        return (Warp("sync") if self.lanes <= WARP_SIZE else Barrier(),)

    def carried(self, loop: For) -> Carried | None:
        """What the loop gathers, if its trips may run in any order."""
        carried = carried_by(loop.body, live_out(loop, self.kernel.body))
        if not carried or any(total.is_scan for total in carried.accumulators):
            return None
        if arrays_in(loop.count) & written_arrays(loop.body):
            return None
        # With the variables accounted for, only memory could still tie one trip to another.
        resets = (Assign(v, zero(scalar_of(v.type))) for v in assigned(loop.body).values())
        is_free = has_independent_trips(replace(loop, body=(*resets, *loop.body)), self.facts)
        return carried if is_free and (self.relaxed or carried.is_exact) else None

    def shared_loop(self, loop: For, carried: Carried, active: Expr) -> Body:
        body, partials = with_partials(loop, carried, self.names)
        self.shared[loop.counter.name] = sum(len(partial.variables) for partial in partials)
        start = tuple(stmt for partial in partials for stmt in partial.start)
        trips = guarded(active, self.own_trips(replace(loop, body=body)))
        finish = tuple(stmt for partial in partials for stmt in partial.finish)
        return *start, *trips, *self.gathered(partials), *guarded(active, finish)

    def own_trips(self, loop: For) -> Body:
        """Whole runs, and then what is left, a trip at a time."""
        span, first = self.lanes * self.run, wide("*", self.lane, self.run)
        steps = wide("/", loop.count, span) if self.run > 1 else integer(0)
        runs = [wide("+", scaled(loop.counter, span, first), part) for part in range(self.run)]
        start = scaled(steps, span, self.lane)
        left = wide("/", wide("+", wide("-", loop.count, start), self.lanes - 1), self.lanes)
        rest = trips_at(loop, [scaled(loop.counter, self.lanes, start)])
        whole = replace(loop, count=steps, body=trips_at(loop, runs))
        return whole, replace(loop, count=left, body=rest)

    def gathered(self, partials: list[Partial]) -> Body:
        """Leaves the same results in every lane."""
        done: list[Stmt] = []
        for partial in partials:
            others = [self.names.variable(f"{v.name}_other", v.type) for v in partial.variables]
            for power in reversed(range(min(self.lanes, WARP_SIZE).bit_length() - 1)):
                pairs = zip(others, partial.variables, strict=True)
                done += (Warp("shuffle_xor", *pair, integer(1 << power)) for pair in pairs)
                done += partial.merge(others)
        return *done, *(self.across_warps(partials) if self.lanes > WARP_SIZE and partials else ())

    def across_warps(self, partials: list[Partial]) -> Body:
        """Each warp hands in its results, and after one barrier every thread merges them all."""
        warps, member = self.lanes // WARP_SIZE, flat_trip(self.members)
        size = warps * prod(map(constant_count, self.members))
        own = scaled(member, warps, wide("/", self.lane, WARP_SIZE))
        hand_in: list[Stmt] = []
        merge: list[Stmt] = []
        for partial in partials:
            tables = [
                Buffer(self.names.fresh(f"{v.name}s"), scalar_of(v.type), Space.SHARED, size)
                for v in partial.variables
            ]
            self.buffers += tables
            hand_in += (
                Store(t.name, own, v) for t, v in zip(tables, partial.variables, strict=True)
            )
            for warp in range(warps):
                values = [Load(t.name, scaled(member, warps, warp), t.type) for t in tables]
                merge += partial.merge(values) if warp else map(Assign, partial.variables, values)
        leads = wide("==", wide("%", self.lane, WARP_SIZE), 0)
        return If(leads, tuple(hand_in)), Barrier(), *merge
