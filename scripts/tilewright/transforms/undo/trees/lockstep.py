"""Runs the statements of a block for all its threads at once, on terms in place of numbers.

    s[t] = v;  barrier;  if (t < 2) s[t] += s[t + 2];  barrier;  w = s[0] + s[1]
leaves in `w`, for a block of four, the total under `+` of the `v` of threads 0 to 3.

An access that no barrier orders against another thread's store gives an unknown term.
"""

from collections.abc import Set
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

from tilewright import ir
from tilewright.analysis.carried.operators import OPERATORS, Operator, application
from tilewright.ir.build import negation, scalar_of
from tilewright.transforms.undo.threads import Threads, as_set
from tilewright.transforms.undo.trees.terms import Leaf, Term, Test, chosen, combined, is_foreign

Terms = dict[int, Term]  # by thread
MOST_STEPS = 200_000  # of one thread each, in a statement with its loops


class UntrackedError(Exception):
    """The code does more than move terms and combine them."""


class _Event(NamedTuple):
    thread: int
    barriers: int  # how many had passed
    syncs: int


@dataclass(frozen=True)
class _Cell:
    term: Term
    writers: tuple[_Event, ...]  # several only if all are atomic
    readers: tuple[_Event, ...] = ()
    is_atomic: bool = False


class Lockstep:
    def __init__(
        self, threads: Threads, shared: Set[str], together: Set[str], relaxed: bool
    ) -> None:
        """Threads that differ only in the digits `together` surely all run the code, or none."""
        self.threads, self.shared, self.relaxed = threads, shared, relaxed
        self.peers = [threads.group(thread, together) for thread in range(threads.count)]
        self.variables: dict[str, Terms] = {}
        self.cells: dict[str, dict[int, _Cell]] = {}
        self.barriers = self._steps = 0
        self.met_others = False  # in the last statement, some thread used another's value
        self._syncs: tuple[int, ...] = ()  # who took part in each sync of warps
        self._counters: dict[str, int] = {}

    def attempt(self, stmt: ir.Stmt, active: list[int]) -> "Lockstep":
        """The state after `stmt`. Raises `UntrackedError`, and then nothing has changed."""
        new = copy(self)
        new.variables, new._steps, new.met_others = dict(self.variables), 0, False
        new.cells = {array: dict(cells) for array, cells in self.cells.items()}
        new._run(stmt, active, None)
        return new

    def sync_warps(self, active: list[int], lanes: int) -> None:
        self._syncs += (as_set(t for t in active if lanes >> t % ir.WARP_SIZE & 1),)

    def peek(self, expr: ir.Expr, active: list[int]) -> Terms:
        self._steps = 0
        return self._value(expr, active, records=False)

    def _run(self, stmt: ir.Stmt, active: list[int], tests: Terms | None) -> None:
        """With `tests`, each thread runs the statement only where its own holds."""
        match stmt:
            case ir.Assign(ir.Var(name), value):
                old = self.variables.get(name, {})
                self.variables[name] = old | self._under(tests, self._value(value, active), old)
            case ir.Store(array, index, value) if array in self.shared:
                places, cells = self._places(index), self.cells.get(array, {})
                before = {t: self._read(cells, places[t], t, False) for t in active if tests}
                for thread, term in self._under(tests, self._value(value, active), before).items():
                    self._write(array, places[thread], thread, term)
            case ir.Atomic(op, array, index, value, None, None) if array in self.shared:
                operator = self._atomic_operator(op, scalar_of(value.type), tests)
                places = self._places(index)
                for thread, term in self._value(value, active).items():
                    self._write(array, places[thread], thread, term, operator)
            case ir.If(condition, then, otherwise):
                self._branch(condition, then, otherwise, active, tests)
            case ir.For(counter, _, body) if stmt.fixed_trips is not None:
                for trip in range(stmt.fixed_trips):
                    self._counters = {**self._counters, counter.name: trip}
                    self._branch(ir.TRUE, body, (), active, tests)
                self._counters = {n: v for n, v in self._counters.items() if n != counter.name}
            case _:
                raise UntrackedError

    def _branch(
        self,
        condition: ir.Expr,
        then: ir.Body,
        otherwise: ir.Body,
        active: list[int],
        tests: Terms | None,
    ) -> None:
        if (sides := self._sides(condition, active)) is not None:
            runs = [(then, sides[0], tests), (otherwise, sides[1], tests)]
        elif tests is None:
            holds, fails = (self._value(test, active) for test in (condition, negation(condition)))
            runs = [(then, active, holds), (otherwise, active, fails)]
        else:
            raise UntrackedError
        for body, own, where in runs:
            for stmt in body if own else ():
                self._run(stmt, own, where)

    def _sides(self, condition: ir.Expr, active: list[int]) -> tuple[list[int], list[int]] | None:
        if (taken := self.threads.each(condition, self._counters)) is None:
            return None
        return [t for t in active if taken[t]], [t for t in active if not taken[t]]

    @staticmethod
    def _under(tests: Terms | None, new: Terms, old: Terms) -> Terms:
        if tests is None:
            return new
        return _known({t: chosen(tests[t], term, old.get(t)) for t, term in new.items()})

    def _atomic_operator(self, word: str, type: ir.Scalar, tests: Terms | None) -> Operator:
        found = next((each for each in OPERATORS.values() if each.word == word), None)
        is_regrouped = word == "add" and self.relaxed and not type.is_storage
        if tests or not found or (type.is_float and not is_regrouped):
            raise UntrackedError
        return found

    def _value(self, expr: ir.Expr, active: list[int], records: bool = True) -> Terms:
        self._steps += len(active)
        if self._steps > MOST_STEPS:
            raise UntrackedError

        def of(part: ir.Expr, threads: list[int] = active) -> Terms:
            return self._value(part, threads, records) if threads else {}

        match expr:
            case ir.Const():
                return dict.fromkeys(active, Leaf(expr))
            case ir.Var(name) if name in self.variables:
                return self._used({thread: self.variables[name].get(thread) for thread in active})
            case ir.Load(array, index) if array in self.shared:
                places, cells = self._places(index), self.cells.get(array, {})
                return self._used({t: self._read(cells, places[t], t, records) for t in active})
            case ir.Select(condition, then, otherwise):
                if sides := self._sides(condition, active):
                    return of(then, sides[0]) | of(otherwise, sides[1])
                tests, first, second = of(condition), of(then), of(otherwise)
                return _known({t: chosen(tests[t], first[t], second[t]) for t in active})
            case ir.Unary("!", operand):
                return {t: Test("!", (term,)) for t, term in of(operand).items()}
            case ir.Binary(op, left, right) if expr.type is ir.Scalar.BOOL:
                if not self.relaxed and scalar_of(left.type).is_float:
                    raise UntrackedError  # The order decides which of two zeros is kept.
                first, second = of(left), of(right)
                return {t: Test(op, (first[t], second[t])) for t in active}
        if not (applied := application(expr)):
            raise UntrackedError
        operator, total, term = applied
        if not self.relaxed and not operator.is_exact(scalar_of(expr.type)):
            raise UntrackedError
        first, second = of(total), of(term)
        pairs = {(id(first[t]), id(second[t])): t for t in active}  # Often all have the same.
        found = {key: combined(operator, first[t], second[t]) for key, t in pairs.items()}
        return _known({t: found[id(first[t]), id(second[t])] for t in active})

    def _used(self, terms: Terms) -> Terms:
        self.met_others = self.met_others or any(is_foreign(x, t) for t, x in terms.items())
        return terms

    def _places(self, index: ir.Expr) -> list[int]:
        if (places := self.threads.each(index, self._counters)) is None:
            raise UntrackedError
        return places

    def _is_before(self, event: _Event, thread: int) -> bool:
        if event.thread == thread or event.barriers < self.barriers:
            return True
        both = 1 << thread | 1 << event.thread
        is_same_warp = thread // ir.WARP_SIZE == event.thread // ir.WARP_SIZE
        return is_same_warp and any(each & both == both for each in self._syncs[event.syncs :])

    def _now(self, thread: int) -> _Event:
        return _Event(thread, self.barriers, len(self._syncs))

    def _read(self, cells: dict[int, _Cell], place: int, thread: int, records: bool) -> Term:
        cell, peers = cells.get(place), self.peers[thread]
        if not cell or not all(
            self._is_before(each, thread) and peers >> each.thread & 1 for each in cell.writers
        ):
            return None
        if records:  # Of many readers, two are enough to notice most missing barriers.
            readers = (*cell.readers[:1], self._now(thread))
            cells[place] = _Cell(cell.term, cell.writers, readers, cell.is_atomic)
        return cell.term

    def _write(
        self, array: str, place: int, thread: int, term: Term, atomic: Operator | None = None
    ) -> None:
        cells = self.cells.setdefault(array, {})
        cell = cells.get(place, _Cell(None, ()))
        commutes = bool(atomic) and cell.is_atomic
        earlier = cell.readers + (() if commutes else cell.writers)
        is_ordered = all(self._is_before(each, thread) for each in earlier)
        if atomic:
            term = combined(atomic, cell.term, term)
            is_ordered &= all(self.peers[thread] >> each.thread & 1 for each in cell.writers)
        writers = (*(cell.writers if commutes else ()), self._now(thread))
        is_known = is_ordered or (not atomic and term == cell.term)
        cells[place] = _Cell(term if is_known else None, writers, is_atomic=bool(atomic))


def _known(terms: Terms) -> Terms:
    if not any(terms.values()):
        raise UntrackedError
    return terms
