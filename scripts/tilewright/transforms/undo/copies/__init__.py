"""Forwards what threads put in shared memory to those that read it.

    tile[t] = i + t < n ? a[i + t] : 0;  barrier;  sum += tile[k]
becomes
    barrier;  sum += i + k < n ? a[i + k] : 0

A reader works out the value again, as the thread that stored it did. That also covers tiles of
computed values whose halos shrink, as long as little arithmetic is repeated. An array goes only if
every load of it can be forwarded.
"""

from collections.abc import Set
from dataclasses import dataclass, replace
from itertools import count, takewhile

from tilewright import ir
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    read_arrays,
    synchronises,
    variables_in,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.ir.build import cast, conjuncts, negation
from tilewright.ir.walk import (
    expressions_of,
    map_expressions,
    map_operands,
    operands,
    short_circuits,
    statements,
    subexpressions,
    substitute,
)
from tilewright.transforms.undo.copies.cases import chosen, decided
from tilewright.transforms.undo.copies.forwarding import Forwarding, KeptError, Write
from tilewright.transforms.undo.copies.repetition import too_costly
from tilewright.transforms.undo.liveness import by_live_range, without_unused_work
from tilewright.transforms.undo.threads import Threads, parts_of, with_work

_MOST_NODES = 4000  # of a variable's value


def without_copies(kernel: ir.Kernel, kept: Set[str], required: Set[str]) -> ir.Kernel:
    """It tries every shared array but those in `kept`, and gives up if a `required` one stays."""
    named, arrays = by_live_range(kernel), kernel.buffers_in(ir.Space.SHARED) - kept
    while True:
        try:
            return without_unused_work(with_work(named, _Walk(named, arrays).run()))
        except KeptError as array:
            arrays = set() if str(array) in required else arrays - {str(array)}


def without_tiles(kernel: ir.Kernel) -> ir.Kernel:
    """Only the arrays that hold nothing but elements of arguments, and so are no part of a tree."""
    shared, variables = kernel.buffers_in(ir.Space.SHARED), assigned(kernel.body).keys()
    stores = (stmt for stmt in statements(kernel.body) if isinstance(stmt, ir.Store))
    computed = {
        stmt.array
        for stmt in stores
        if arrays_in(stmt.value) & shared or not variables.isdisjoint(variables_in(stmt.value))
    }
    return without_copies(kernel, computed, set()) if shared - computed else kernel


@dataclass(frozen=True)
class _Place:
    facts: Facts
    passed: tuple[ir.Expr, ...] = ()
    is_inner: bool = False  # in a loop that has no barrier


class _Walk:
    def __init__(self, kernel: ir.Kernel, arrays: Set[str]) -> None:
        self.blocks, digits, self.work = parts_of(kernel)
        self.threads, self.arrays, self.changing = (
            Threads(digits),
            arrays,
            written_arrays(self.work),
        )
        self.varying = varying_names(self.work, self.threads.values.keys() | self.changing)
        self.private = self.varying - self.threads.values.keys()
        self.data = assigned(self.work).keys()
        self.values: dict[str, ir.Expr] = {}
        self.writes: dict[str, tuple[Write | None, ...]] = dict.fromkeys(arrays, ())
        self.in_use: set[str] = set()  # other threads may still be reading these
        self._marks = count()

    def run(self) -> ir.Body:
        for array in too_costly(self.work, self.arrays, self.varying):
            raise KeptError(array)
        facts = Facts()
        for loop in (*self.blocks, *self.threads.digits):
            facts = facts.inside(loop)
        return self._block(self.work, _Place(facts))

    def _block(self, body: ir.Body, place: _Place) -> ir.Body:
        return tuple(new for stmt in body for new in self._statement(stmt, place))

    def _statement(self, stmt: ir.Stmt, place: _Place) -> ir.Body:
        if isinstance(stmt, ir.For | ir.While):
            return (self._loop(stmt, place),)
        stmt = map_expressions(stmt, lambda expr: self._read(expr, place))
        match stmt:
            case ir.If():
                return self._branch(stmt, place)
            case ir.Assign(target, value):
                known = self._known(value, place)
                self._forget({target.name})
                if known and target.name not in variables_in(known):
                    is_named = not (
                        place.is_inner or target.name in self.varying or _is_index(known)
                    )
                    self.values |= {} if is_named else {target.name: known}
                return (stmt,)
            case ir.Store(array, index, value) if array in self.arrays:
                where, what = self._known(index, place), self._known(value, place)
                if array in self.in_use or not where or not what:
                    raise KeptError(array)
                self.writes[array] += (Write(where, what, place.passed, place.facts),)
            case ir.Atomic(array=array) if array in self.arrays:
                raise KeptError(array)
            case ir.Barrier() | ir.Warp():
                self._synchronise(is_block=isinstance(stmt, ir.Barrier))
        self._forget(assigned((stmt,)).keys())
        return (stmt,)

    def _synchronise(self, *, is_block: bool) -> None:
        def seen(write: Write | None) -> Write | None:
            if not write or write.seen_by == "block":
                return write
            return replace(write, seen_by="block" if is_block else "warp")

        self.writes = {array: tuple(map(seen, own)) for array, own in self.writes.items()}
        self.in_use = set()

    def _forget(self, names: Set[str]) -> None:
        if not names:
            return
        self.values = {
            name: value
            for name, value in self.values.items()
            if name not in names and names.isdisjoint(variables_in(value))
        }
        self.writes = {
            array: tuple(w if w and names.isdisjoint(w.variables) else None for w in own)
            for array, own in self.writes.items()
        }

    def _known(self, expr: ir.Expr, place: _Place) -> ir.Expr | None:
        """Its value, if that can be worked out again later."""
        value = substitute(expr, self.values)
        if arrays_in(value) & self.changing or len(list(subexpressions(value))) > _MOST_NODES:
            return None
        return decided(value, place.facts) if value != expr else value

    def _read(self, expr: ir.Expr, place: _Place) -> ir.Expr:
        """With its loads forwarded, and its indices and edge tests spelt out."""
        known = {name: self.values[name] for name in variables_in(expr) & self.values.keys()}
        indices = {
            name: value
            for name, value in known.items()
            if _is_index(value) and self.data.isdisjoint(variables_in(value))
        }
        return self._forwarded(decided(substitute(expr, indices), place.facts), place)

    def _forwarded(self, expr: ir.Expr, place: _Place) -> ir.Expr:
        if self.arrays.isdisjoint(arrays_in(expr)):
            return expr
        if short_circuits(expr):
            test = self._forwarded(operands(expr)[0], place)
            holds, fails = (self._beyond(place, t, set()) for t in (test, negation(test)))
            if isinstance(expr, ir.Select):
                then = self._forwarded(expr.then, holds)
                return ir.Select(test, then, self._forwarded(expr.otherwise, fails))
            assert isinstance(expr, ir.Binary)
            right = self._forwarded(expr.right, holds if expr.op == "&&" else fails)
            return ir.Binary(expr.op, test, right)
        expr = map_operands(expr, lambda operand: self._forwarded(operand, place))
        if not isinstance(expr, ir.Load | ir.Address) or expr.array not in self.arrays:
            return expr
        if isinstance(expr, ir.Address):
            raise KeptError(expr.array)
        forwarding = Forwarding(expr, self.threads, self.private, place.facts)
        value = forwarding.value(self.writes[expr.array], place.passed)
        self.in_use |= set() if forwarding.is_own else {expr.array}
        return value

    def _beyond(self, place: _Place, test: ir.Expr, changed: Set[str]) -> _Place:
        """A test that can't be made again later is replaced by a mark."""
        passed = []
        for part in conjuncts(test):
            known = self._known(part, place)
            if not known or not changed.isdisjoint(variables_in(known)):
                known = ir.Var(f"?{next(self._marks)}", ir.Scalar.BOOL)
                self.private |= {known.name} if varies(part, self.varying) else set()
            passed += conjuncts(known)
        facts = place.facts.assuming(test).forgetting(changed)
        return replace(place, facts=facts, passed=(*place.passed, *passed))

    def _branch(self, stmt: ir.If, place: _Place) -> ir.Body:
        test, changed = stmt.condition, assigned((stmt,))
        if isinstance(test, ir.Const):
            return self._block(stmt.then if test.value else stmt.otherwise, place)
        known = self._known(test, place)
        before, writes, in_use = self.values, self.writes, self.in_use
        bodies, ends, added = [], [], dict.fromkeys(self.arrays, tuple[Write | None, ...]())
        for body, passed in ((stmt.then, test), (stmt.otherwise, negation(test))):
            self.values, self.writes, self.in_use = dict(before), dict(writes), set(in_use)
            bodies.append(self._block(body, self._beyond(place, passed, changed.keys())))
            ends.append((self.values, self.in_use))
            added = {a: own + self.writes[a][len(writes[a]) :] for a, own in added.items()}
        # A barrier in one side says nothing about what follows the branch.
        self.values, self.in_use = before, in_use | ends[0][1] | ends[1][1]
        self.writes = dict(writes)
        self._forget(changed.keys())
        for array, own in added.items():
            usable = (w if w and changed.keys().isdisjoint(w.variables) else None for w in own)
            self.writes[array] += tuple(w and replace(w, seen_by="thread") for w in usable)
        for name in changed if known else ():
            then, otherwise = (values.get(name) for values, _ in ends)
            if known and then and otherwise:
                value = chosen(known, then, otherwise, place.facts)
                self.values |= {} if changed.keys() & variables_in(value) else {name: value}
        return (replace(stmt, then=bodies[0], otherwise=bodies[1]),)

    def _loop(self, loop: ir.For | ir.While, place: _Place) -> ir.Stmt:
        changed, waits = assigned(loop.body).keys(), synchronises(loop.body)
        written = written_arrays(loop.body) & self.arrays
        is_uneven = any(varies(expr, self.varying) for expr in expressions_of(loop))
        if waits and is_uneven and written:
            raise KeptError(min(written))
        self._forget(changed)
        self.writes |= {a: (*self.writes[a], None) for a in written & read_arrays(loop.body)}
        inside = replace(place, is_inner=not waits)
        count = None
        if isinstance(loop, ir.While):
            loop = replace(loop, condition=self._read(loop.condition, inside))
        else:
            loop = replace(loop, count=self._read(loop.count, place))
            inside = replace(inside, facts=place.facts.inside(loop))
            loop = replace(loop, proceed=self._read(loop.proceed, inside))
            count = self._known(loop.count, place) if loop.proceed == ir.TRUE else None
        before, in_use = dict(self.writes), set(self.in_use)
        body = self._block(loop.body, inside)
        first = tuple(takewhile(lambda stmt: not isinstance(stmt, ir.Barrier | ir.Warp), body))
        if racing := self.in_use & written & written_arrays(first):
            raise KeptError(min(racing))
        for array, old in before.items():
            new = (_after(w, loop, count) for w in self.writes[array][len(old) :])
            self.writes[array] = (*old, *new)
        self.in_use |= in_use
        self._forget(changed)
        counters = {loop.counter.name} if isinstance(loop, ir.For) else set()
        self.values = {n: v for n, v in self.values.items() if not counters & variables_in(v)}
        return replace(loop, body=body)


def _after(write: Write | None, loop: ir.For | ir.While, count: ir.Expr | None) -> Write | None:
    if not write or not count or isinstance(loop, ir.While):
        return None
    is_run = ir.Binary("<", cast(loop.counter, ir.Scalar.I64), cast(count, ir.Scalar.I64))
    guard = write.guard if isinstance(count, ir.Const) else (is_run, *write.guard)
    return replace(write, guard=guard, loops=(*write.loops, loop.counter), seen_by="thread")


def _is_index(value: ir.Expr) -> bool:
    nodes = list(subexpressions(value))
    is_plain = all(is_integer(node) or node.type is ir.Scalar.BOOL for node in nodes)
    return is_plain and not arrays_in(value)
