"""Spells out the lockstep of a warp, on which `volatile` and shuffles without `_sync` rely.

    if (t < 16) v[t] += v[t + 16];  ...
becomes
    taken = t < 16;  sync;  if (taken) sum = v[t] + v[t + 16];  sync;  if (taken) v[t] = sum;  sync

All lanes that are still running pass each `sync`, so no mask depends on how a GPU schedules them.
Branches, loops and jumps around one, if lanes may disagree about them, become flags that say which
lanes take part.
"""

from collections.abc import Iterator, Set
from dataclasses import replace
from itertools import groupby

from tilewright import ir
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    synchronises,
    touched_arrays,
    written_arrays,
)
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.frontend.memory.volatile import is_volatile, without_marks
from tilewright.ir.build import Names, all_of, guarded, negation
from tilewright.ir.statements import FULL_MASK
from tilewright.ir.walk import (
    bodies_of,
    contains,
    map_bodies,
    nodes_of,
    rewrite,
    rewrite_each,
    rewrite_expressions,
    statements,
)

CONVERGED_LANES = ir.Call("converged_lanes", (), ir.Scalar.U32)  # a mark, assigned as a whole

_SYNC = ir.Warp("sync")
_LANE = ir.Var("tw_lane", ir.Scalar.U32)


def may_need_lockstep(kernel: ir.Kernel) -> bool:
    return any(_asks_for_lanes(s) or any(_volatile_accesses(s)) for s in statements(kernel.body))


def without_lockstep(kernel: ir.Kernel) -> ir.Kernel:
    """Only removes the marks that lowering has left."""

    def ask_hardware(stmt: ir.Assign) -> ir.Body:
        active = ir.Warp("active", stmt.target, position=stmt.position)
        return (active if _asks_for_lanes(stmt) else stmt,)

    return replace(kernel, body=rewrite_each(ir.Assign, without_marks(kernel.body), ask_hardware))


def with_lockstep(kernel: ir.Kernel) -> ir.Kernel:
    """Without a barrier a kernel's grid may be tiled anew, so its arguments know no warps."""
    arrays = kernel.buffers_in(ir.Space.SHARED)
    if contains(kernel.body, ir.Barrier | ir.BlockVote):
        arrays |= {parameter.name for parameter in kernel.parameters}
    stores = (stmt for stmt in statements(kernel.body) if isinstance(stmt, ir.Store))
    lockstep = _Lockstep(kernel, arrays if any(map(is_volatile, stores)) else set())
    if lockstep.concerned:
        body = tuple(lockstep.block(kernel.body, ir.TRUE, is_last=True))
        kernel = replace(kernel, body=_without_idle_syncs(body))
    return without_lockstep(kernel)


def _asks_for_lanes(stmt: ir.Stmt) -> bool:
    return isinstance(stmt, ir.Assign) and stmt.value == CONVERGED_LANES


def _volatile_accesses(stmt: ir.Stmt) -> Iterator[ir.Load | ir.Store]:
    parts = stmt, *nodes_of(stmt)
    return (it for it in parts if isinstance(it, ir.Load | ir.Store) and is_volatile(it))


def _with_lane(expr: ir.Expr) -> ir.Expr:
    is_own = isinstance(expr, ir.LaunchValue) and expr.name == "threadIdx"
    return _LANE if is_own or expr == CONVERGED_LANES else expr


def _varying(kernel: ir.Kernel) -> set[str]:
    """A jump may skip any assignment in its scope. From the last scope no lane comes back."""
    body = rewrite_expressions(kernel.body, _with_lane)
    scopes = (s for s in statements(body) if isinstance(s, ir.Scope) and s is not body[-1])
    skipped = {name for scope in scopes for name in assigned(scope.body)}
    return varying_names(body, {_LANE.name, *skipped, *written_arrays(body)}, masked=True)


class _Lockstep:
    """`active` holds in the lanes that take part. If code `is_last`, no lane waits after it."""

    def __init__(self, kernel: ir.Kernel, arrays: Set[str]) -> None:
        self.arrays, self.names, self.varying = arrays, Names(kernel), _varying(kernel)
        self.going: dict[str, ir.Var] = {}  # for each scope around: the lane has not left it
        self.concerned: set[int] = set()
        self._find_concerned(kernel.body)

    def _find_concerned(self, body: ir.Body) -> bool:
        found = False
        for stmt in body:
            inside = [self._find_concerned(inner) for inner in bodies_of(stmt)]
            if any(inside) or _asks_for_lanes(stmt) or self._is_volatile(stmt):
                self.concerned.add(id(stmt))
                found = True
        return found

    def _is_volatile(self, stmt: ir.Stmt) -> bool:
        return any(access.array in self.arrays for access in _volatile_accesses(stmt))

    def _is_uniform(self, stmt: ir.If | ir.While) -> bool:
        return not varies(rewrite(stmt.condition, _with_lane), self.varying)

    def _still(self, active: ir.Expr) -> ir.Expr:
        return all_of([active, *self.going.values()])

    def block(self, body: ir.Body, active: ir.Expr, *, is_last: bool) -> Iterator[ir.Stmt]:
        waiting = [s for s in body if id(s) in self.concerned or (is_last and synchronises((s,)))]
        for is_concerned, run in groupby(body, lambda stmt: id(stmt) in self.concerned):
            if not is_concerned:
                yield from guarded(self._still(active), self._with_flags_lowered(tuple(run)))
                continue
            for stmt in run:
                yield from self._statement(stmt, active, is_last and stmt is waiting[-1])

    def _with_flags_lowered(self, body: ir.Body) -> ir.Body:
        """A jump out of a scope that has a flag lowers the flag, and leaves only `body`."""
        jumps = (stmt for stmt in statements(body) if isinstance(stmt, ir.Leave))
        if not any(jump.label in self.going for jump in jumps):
            return body
        label = self.names.fresh("rest_scope")

        def lowered(jump: ir.Leave) -> ir.Body:
            if jump.label not in self.going:
                return (jump,)
            return ir.Assign(self.going[jump.label], ir.FALSE), replace(jump, label=label)

        return (ir.Scope(label, rewrite_each(ir.Leave, body, lowered)),)

    def _statement(self, stmt: ir.Stmt, active: ir.Expr, is_last: bool) -> Iterator[ir.Stmt]:
        taking_part, at = self._still(active), stmt.position
        match stmt:
            case ir.Scope(_, body) if is_last:
                yield replace(stmt, body=tuple(self.block(body, active, is_last=True)))
            case ir.Scope(label, body):
                self.going[label] = self.names.variable("going", ir.Scalar.BOOL)
                yield ir.Assign(self.going[label], ir.TRUE, position=at)
                yield from self.block(body, active, is_last=False)
                del self.going[label]
            case ir.If() | ir.While() if taking_part == ir.TRUE and self._is_uniform(stmt):
                ends = is_last and isinstance(stmt, ir.If)
                yield map_bodies(stmt, lambda body: tuple(self.block(body, active, is_last=ends)))
            case ir.If():
                yield from self._branch(stmt, active, is_last)
            case ir.While():
                yield from self._loop(stmt, active)
            case ir.Assign(target) if _asks_for_lanes(stmt):
                ballot = ir.Warp("ballot", target, taking_part, position=at)
                yield replace(stmt, value=FULL_MASK) if taking_part == ir.TRUE else ballot
            case ir.Store(_, index, value):
                early: list[ir.Stmt] = []
                index, value = (self._loaded_early(it, early, stmt) for it in (index, value))
                yield from _between_syncs(guarded(taking_part, tuple(early)))
                store = replace(stmt, index=index, value=value)
                yield from _between_syncs(guarded(taking_part, (store,)))
            case _:
                yield from _between_syncs(guarded(taking_part, (stmt,)))

    def _loaded_early(self, expr: ir.Expr, early: list[ir.Stmt], store: ir.Store) -> ir.Expr:
        if not arrays_in(expr):
            return expr
        loaded = self.names.variable(f"{store.array}_value", expr.type)
        early.append(ir.Assign(loaded, expr, position=store.position))
        return loaded

    def _test(self, flag: ir.Var, stmt: ir.If | ir.While, among: ir.Expr) -> ir.Body:
        holds = all_of([self._still(among), stmt.condition])
        test = (ir.Assign(flag, holds, position=stmt.position),)
        return _between_syncs(test) if self._is_volatile(stmt) else test

    def _branch(self, stmt: ir.If, active: ir.Expr, is_last: bool) -> Iterator[ir.Stmt]:
        taken = self.names.variable("taken", ir.Scalar.BOOL)
        yield from self._test(taken, stmt, active)
        if is_last and not stmt.otherwise:  # The other lanes end, and so count as having arrived.
            then = tuple(self.block(stmt.then, ir.TRUE, is_last=True))
            yield replace(stmt, condition=taken, then=then)
            return
        yield from self.block(stmt.then, taken, is_last=False)
        yield from self.block(stmt.otherwise, all_of([active, negation(taken)]), is_last=False)

    def _loop(self, loop: ir.While, active: ir.Expr) -> Iterator[ir.Stmt]:
        own, anyone = (self.names.variable(n, ir.Scalar.BOOL) for n in ("looping", "any_looping"))
        vote = ir.Warp("any", anyone, own, position=loop.position)
        yield from (*self._test(own, loop, active), vote)
        body = *self.block(loop.body, own, is_last=False), *self._test(own, loop, own), vote
        yield replace(loop, condition=anyone, body=body)


def _between_syncs(body: ir.Body) -> ir.Body:
    sync = replace(_SYNC, position=next((s.position for s in statements(body) if s.position), None))
    return (sync, *body, sync) if body else ()


def _without_idle_syncs(body: ir.Body) -> ir.Body:
    """Drops each that follows another, or a barrier, with no access between."""
    kept: list[ir.Stmt] = []
    is_in_step = False
    for stmt in body:
        if stmt != _SYNC or not is_in_step:
            kept.append(map_bodies(stmt, _without_idle_syncs))
        if stmt in (_SYNC, ir.Barrier()):
            is_in_step = True
        elif touched_arrays((stmt,)):
            is_in_step = False
    return tuple(kept)
