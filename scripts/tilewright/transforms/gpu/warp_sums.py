"""Shares a work-item's loops among several GPU threads, which combine their sums by shuffles.

    for j < 1024 { total += A[1024 * i + j] }  out[i] = total
becomes, with 32 lanes,
    part = 0;  for j < 32 { part += A[1024 * i + 32 * j + lane] }
    part += shuffle_xor(part, 16); ...  total += part;  if (lane == 0) out[i] = total

Every outermost loop is shared whose trips only add, take a maximum or minimum, and write elements
of their own. All lanes repeat the rest, but only the first one writes.
"""

from dataclasses import replace
from functools import reduce
from math import prod

from tilewright.analysis.dependence import has_independent_trips, live_out, sum_reductions
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    exposed,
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
    Atomic,
    Barrier,
    Binary,
    Binding,
    Body,
    Buffer,
    Call,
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
from tilewright.ir.walk import contains, expressions_of, rewrite_statements, substitute
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import (
    constant_count,
    facts_inside,
    flat_trip,
    nested,
    perfect_nest,
    renamed,
    trips_at,
)
from tilewright.transforms.simplify.propagation import simplify

_EXTREMES = ("min", "max", "fmin", "fmax")

Totals = dict[Var, str]  # each one's operator, or function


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


def shared_loops(kernel: Kernel, *, relaxed: bool) -> set[str]:
    """The loops that `share_loops` would share; none if it would refuse."""
    grid, body = perfect_nest(kernel.body, Binding.ITEMS)
    lane = For(Names(kernel).variable("lane", Scalar.I32), integer(WARP_SIZE), ())
    try:
        team = _Team(kernel, grid, lane, 1, relaxed)
        team.block(body, TRUE)
    except Illegal:
        return set()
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
        self.shared: set[str] = set()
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
        if isinstance(stmt, For) and not is_private and (totals := self.totals(stmt)) is not None:
            return barrier + self.shared_loop(stmt, totals, active)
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

    def totals(self, loop: For) -> Totals | None:
        """What the loop gathers, if its trips may run in any order."""
        extremes: Totals = {}

        def without_effects(stmt: Stmt) -> Body:
            match stmt:
                case Assign(total, Call(function, (first, second))) if function in _EXTREMES:
                    if (
                        total in (first, second)
                        and extremes.setdefault(total, function) == function
                    ):
                        return (_evaluated(second if first == total else first),)
                case Store() | Atomic(result=None):
                    return tuple(map(_evaluated, expressions_of(stmt)))
            return (stmt,)

        pure = rewrite_statements(loop.body, without_effects)
        sums = sum_reductions(pure)
        if sums is None or {x.name for x in extremes} & (used(pure) | assigned(pure).keys()):
            return None
        if not self.relaxed and any(scalar_of(total.type).is_float for total in sums):
            return None
        totals = extremes | dict.fromkeys(sums, "+")
        zeros: dict[str, Expr] = {total.name: zero(scalar_of(total.type)) for total in totals}

        def without_totals(stmt: Stmt) -> Body:
            gathers = isinstance(stmt, Assign) and stmt.target in totals
            return (_evaluated(substitute(expressions_of(stmt)[0], zeros)) if gathers else stmt,)

        rest = replace(loop, body=rewrite_statements(loop.body, without_totals))
        escapes = live_out(loop, self.kernel.body) - zeros.keys()
        has_invariant_count = not arrays_in(loop.count) & written_arrays(loop.body)
        ordered = escapes or exposed(rest.body) & zeros.keys() or not has_invariant_count
        return totals if not ordered and has_independent_trips(rest, self.facts) else None

    def shared_loop(self, loop: For, totals: Totals, active: Expr) -> Body:
        self.shared.add(loop.counter.name)
        parts = {t: self.names.variable(f"{t.name}_part", t.type) for t in totals}
        loop = replace(loop, body=renamed(loop.body, {t.name: part for t, part in parts.items()}))
        done: Body = tuple(
            Assign(part, zero(scalar_of(total.type)) if totals[total] == "+" else total)
            for total, part in parts.items()
        )
        done += guarded(active, self.own_trips(loop))
        for total, part in parts.items():
            done += self.gathered(part, totals[total])
            whole = _combined("+", total, part) if totals[total] == "+" else part
            done += guarded(active, (Assign(total, whole),))
        return done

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

    def gathered(self, part: Var, operator: str) -> Body:
        """Leaves the same total in every lane."""
        other = self.names.variable(f"{part.name}_other", part.type)
        done: list[Stmt] = []
        for power in reversed(range(min(self.lanes, WARP_SIZE).bit_length() - 1)):
            done.append(Warp("shuffle_xor", other, part, integer(1 << power)))
            done.append(Assign(part, _combined(operator, part, other)))
        if self.lanes <= WARP_SIZE:
            return tuple(done)
        name, type = self.names.fresh(f"{part.name}s"), scalar_of(part.type)
        warps = self.lanes // WARP_SIZE
        member = flat_trip(self.members)
        size = warps * prod(map(constant_count, self.members))
        self.buffers.append(Buffer(name, type, Space.SHARED, size))
        hand_in = Store(name, scaled(member, warps, wide("/", self.lane, WARP_SIZE)), part)
        each: list[Expr] = [Load(name, scaled(member, warps, n), type) for n in range(warps)]
        whole = reduce(lambda left, right: _combined(operator, left, right), each)
        leads = wide("==", wide("%", self.lane, WARP_SIZE), 0)
        return *done, If(leads, (hand_in,)), Barrier(), Assign(part, whole)


def _evaluated(expr: Expr) -> Stmt:
    """Reads `expr` and changes nothing. No variable can have this name."""
    return Assign(Var("", expr.type), expr)


def _combined(operator: str, left: Expr, right: Expr) -> Expr:
    return Binary("+", left, right) if operator == "+" else Call(operator, (left, right), left.type)
