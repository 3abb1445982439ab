"""Finds the loops in which a work-item waits for another.

    while (atomicCAS(&lock[k], 0, 1) != 0) {}  ...  atomicExch(&lock[k], 0);

Work-items that share one instruction stream leave a loop together, so the one that has the lock
would wait for those that want it. A loop that only retries its own update waits for nobody.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from math import gcd

from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    closure,
    exposed,
    synchronises,
    target_of,
    touched_arrays,
    used,
    variables_in,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir import (
    Assign,
    Atomic,
    Body,
    Const,
    Expr,
    If,
    Kernel,
    Leave,
    Load,
    Scope,
    Space,
    Stmt,
    Store,
    While,
)
from tilewright.ir.walk import bodies_of, expressions, expressions_of, statements, substitute

_COPIES_FOLLOWED = 3  # from an index back through the variables that hold its parts


@dataclass(frozen=True)
class Wait:
    loop: While
    arrays: frozenset[str]  # those that it polls
    is_for_signal: bool  # not for a lock, whose holder has started and needs nobody else to finish


def waits_in(kernel: Kernel) -> list[Wait]:
    """`kernel` is as a front end made it. A loop that only might wait for a lock is listed too."""
    return list(_Search(kernel).waits(kernel.body, None))


class _Search:
    def __init__(self, kernel: Kernel) -> None:
        self.everything = list(statements(kernel.body))
        self.places = {id(stmt): place for place, stmt in enumerate(self.everything)}
        private = kernel.buffers_in(Space.PRIVATE)
        self.writes: dict[str, list[Store | Atomic]] = {}
        for stmt in self.everything:
            if isinstance(stmt, Store | Atomic) and stmt.array not in private:
                self.writes.setdefault(stmt.array, []).append(stmt)
        self.used = used(kernel.body)
        self.forms: dict[Expr, Polynomial] = {}

    def waits(self, body: Body, outermost: While | None) -> Iterator[Wait]:
        for stmt in body:
            around = outermost
            if isinstance(stmt, While):
                around = outermost or stmt
                is_concerned = not touched_arrays((stmt,)).isdisjoint(self.writes)
                if is_concerned and (wait := self.wait_in(_Exit(stmt), around)):
                    yield wait
            for inner in bodies_of(stmt):
                yield from self.waits(inner, around)

    def wait_in(self, exit: "_Exit", outermost: While) -> Wait | None:
        if not (arrays := frozenset(exit.inputs & self.writes.keys())):
            return None
        if exit.may_stall:
            loads = (expr for expr in expressions((exit.loop,)) if isinstance(expr, Load))
            reads: Iterable[Atomic | Load] = exit.polls or loads
            is_lock = any(self.is_given_back(r, exit.loop) for r in reads if r.array in arrays)
            ends_itself = any(poll.op != "cas" and not _only_reads(poll) for poll in exit.polls)
            return Wait(exit.loop, arrays, not is_lock and not ends_itself)
        # An atomic load may fetch the value that a swap expects.
        retried = {poll.array for poll in exit.polls if _retries(poll)}
        polls = (it for it in exit.polls if not (_only_reads(it) and it.array in retried))
        if any(self.may_be_released(poll, outermost) for poll in polls):
            return Wait(exit.loop, arrays, False)
        return None

    def writes_from(self, start: Stmt, read: Atomic | Load) -> Iterator[Store | Atomic]:
        writes = self.writes[read.array]
        first = bisect(writes, self.places[id(start)], key=lambda write: self.places[id(write)])
        return (write for write in writes[first:] if write is not read)

    def is_given_back(self, read: Atomic | Load, loop: While) -> bool:
        later = (write for write in self.writes_from(loop, read) if not _only_reads(write))
        if isinstance(read, Atomic) and not _only_reads(read):
            return any(later)
        # With a ticket, a work-item waits and then counts on. At a barrier, it counts first.
        place = self.form(read.index)
        atomics = (w for w in self.writes[read.array] if isinstance(w, Atomic))
        first = next((atomic for atomic in atomics if self.form(atomic.index) == place), None)
        if first and not _only_reads(first) and self.places[id(first)] < self.places[id(loop)]:
            return False
        return any(self.form(write.index) == place for write in later)

    def may_be_released(self, poll: Atomic, outermost: While) -> bool:
        """Whether a work-item that is past `poll` may still owe the others a write."""
        return any(
            self.may_coincide(poll.index, write.index)
            for write in self.writes_from(outermost, poll)
            if not _only_reads(write) and not (_retries(poll) and self.is_another_retry(write))
        )

    def is_another_retry(self, write: Store | Atomic) -> bool:
        """A swap that gives a lock back can't fail, so its result goes unused."""
        return (
            _retries(write)
            and (result := target_of(write)) is not None
            and result.name in self.used
        )

    def may_coincide(self, first: Expr, second: Expr) -> bool:
        """Two members of a struct never do."""
        one, other = self.form(first), self.form(second)
        stride, gap = gcd(*one.terms.values(), *other.terms.values()), one.constant - other.constant
        return (gap % stride if stride else gap) == 0

    def form(self, index: Expr) -> Polynomial:
        if index not in self.forms:
            whole = index
            for _ in range(_COPIES_FOLLOWED):
                whole = substitute(whole, self.definitions)
            self.forms[index] = Facts().congruent(whole)
        return self.forms[index]

    @cached_property
    def definitions(self) -> dict[str, Expr]:
        times = Counter(map(target_of, self.everything))
        once = (s for s in self.everything if isinstance(s, Assign) and times[s.target] == 1)
        return {s.target.name: s.value for s in once if not arrays_in(s.value)}


class _Exit:
    """What decides when a loop ends. `inputs` are its variables and arrays, direct or not."""

    def __init__(self, loop: While) -> None:
        self.loop, self.inner = loop, list(statements(loop.body))
        self.labels = {stmt.label for stmt in self.inner if isinstance(stmt, Scope)}
        self.sources: dict[str, set[str]] = defaultdict(set)
        self.jump_tests: set[str] = set()
        self._trace(loop.body, frozenset())
        self.inputs = _names_in(loop.condition)
        if any(map(self._leaves, self.inner)):
            self.inputs |= self.jump_tests
        self.inputs = closure(self.inputs, self.sources.__getitem__)
        atomics = (stmt for stmt in self.inner if isinstance(stmt, Atomic))
        self.polls = [a for a in atomics if a.result and a.result.name in self.inputs]

    def _trace(self, body: Body, tests: Set[str]) -> None:
        for stmt in body:
            own = set().union(*map(_names_in, expressions_of(stmt)))
            if target := target_of(stmt):
                self.sources[target.name] |= own | tests
            if isinstance(stmt, Store | Atomic) and not _only_reads(stmt):
                self.sources[stmt.array] |= own
            if isinstance(stmt, Atomic) and stmt.result:
                self.sources[stmt.result.name].add(stmt.array)
            if isinstance(stmt, Leave):
                self.jump_tests |= tests
            for inner in bodies_of(stmt):
                self._trace(inner, tests | own)

    def _leaves(self, stmt: Stmt) -> bool:
        return isinstance(stmt, Leave) and stmt.label not in self.labels

    @property
    def may_stall(self) -> bool:
        """Whether a trip may leave all inputs as they were, for another work-item to change."""
        if synchronises(self.loop.body) or any(map(self._changes_an_input, self.inner)):
            return False
        entering = variables_in(self.loop.condition) | exposed(self.loop.body)
        if self._moves_on(self.loop.body, self.inputs & entering):
            return False
        return (bool(self.polls) and all(map(_only_reads, self.polls))) or not self._feeds_back()

    def _changes_an_input(self, stmt: Stmt) -> bool:
        if not isinstance(stmt, Store | Atomic) or _only_reads(stmt):
            return False
        repeats = isinstance(stmt, Atomic) and stmt.op not in ("add", "xor", "inc", "dec")
        return stmt.array in self.inputs and not (repeats and any(stmt is p for p in self.polls))

    def _feeds_back(self) -> bool:
        try:
            TopologicalSorter({name: self.sources[name] for name in self.inputs}).prepare()
        except CycleError:
            return True
        return False

    def _moves_on(self, body: Body, carried: Set[str]) -> bool:
        """Whether every path leaves the loop, or gives one of `carried` a new value."""
        for stmt in body:
            match stmt:
                case Leave():
                    return self._leaves(stmt)
                case Assign(target, value) if target.name in carried:
                    if isinstance(value, Const) or self._depends_on_itself(target.name, value):
                        return True
                case If(_, then, otherwise):
                    if self._moves_on(then, carried) and self._moves_on(otherwise, carried):
                        return True
                    if any(isinstance(s, Leave) and not self._leaves(s) for s in then + otherwise):
                        return False
                case Scope(_, inner) if self._moves_on(inner, carried):
                    return True
                case While() if not carried.isdisjoint(assigned(stmt.body)):
                    return True
        return False

    def _depends_on_itself(self, name: str, value: Expr) -> bool:
        return name in closure(_names_in(value), self.sources.__getitem__)


def _names_in(expr: Expr) -> set[str]:
    return variables_in(expr) | arrays_in(expr)


def _only_reads(stmt: Store | Atomic) -> bool:
    """`atomicAdd(p, 0)` and its kin are how CUDA spells an atomic load."""
    match stmt:
        case Atomic("add" | "or" | "xor", value=Const(0)):
            return True
        case Atomic("cas", value=value, expected=expected):
            return value == expected
    return False


def _retries(stmt: Store | Atomic) -> bool:
    """A swap that expects whatever was last seen, as in a minimum of floats."""
    return isinstance(stmt, Atomic) and stmt.op == "cas" and not isinstance(stmt.expected, Const)
