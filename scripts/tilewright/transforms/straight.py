"""Takes a straight run of code apart into lines, and groups the accesses that may move together."""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from itertools import groupby

from tilewright.analysis.effects import assigned, is_invariant, touched_arrays, written_arrays
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.safety import may_fault
from tilewright.ir import Body, Expr, If, Load, Scalar, Select, Stmt, Store
from tilewright.ir.build import all_of, conjuncts, guarded, scalar_of
from tilewright.ir.walk import bodies_of, expressions_of, operands, short_circuits

Guard = tuple[Expr, ...]  # edge tests, all of which must hold


@dataclass(frozen=True)
class Line:
    guard: Guard
    statement: Stmt


@dataclass(frozen=True)
class Use:
    line: int
    guard: Guard  # it is made exactly when this holds
    index: Expr


@dataclass
class Group:
    """Loads, or stores, at constant offsets from one index, with nothing in their way."""

    array: str
    type: Scalar
    base: Polynomial
    stores: bool
    uses: dict[int, list[Use]] = field(default_factory=lambda: defaultdict(list))


def joined(lines: list[Line]) -> Body:
    runs = groupby(lines, lambda line: line.guard)
    parts = (guarded(all_of(guard), tuple(line.statement for line in run)) for guard, run in runs)
    return tuple(stmt for part in parts for stmt in part)


class Straight:
    """`run` has no loop, and nothing that orders memory. Only accesses to `arrays` are grouped."""

    def __init__(self, run: Body, facts: Facts, arrays: Set[str]) -> None:
        self.facts, self.arrays = facts, arrays
        self.changing = assigned(run).keys()
        self.lines = list(self._lines(run, ()))
        self.groups: list[Group] = []
        self._open: dict[str, dict[tuple[object, bool], Group]] = defaultdict(dict)
        self._forms: dict[Expr, Polynomial | None] = {}
        for place, line in enumerate(self.lines):
            self._scan(place, line)

    def _is_invariant(self, expr: Expr) -> bool:
        """Whether it can be evaluated anywhere in the run, with the same result."""
        return is_invariant(expr, self.changing) and not may_fault(expr, self.facts, {})

    def _lines(self, body: Body, guard: Guard) -> Iterator[Line]:
        for stmt in body:
            if isinstance(stmt, If) and not stmt.otherwise and self._is_invariant(stmt.condition):
                yield from self._lines(stmt.then, (*guard, *conjuncts(stmt.condition)))
            else:
                yield Line(guard, stmt)

    def _loads(self, expr: Expr, guard: Guard | None) -> Iterator[tuple[Load, Guard | None]]:
        """Each load, with its guard if that is invariant."""
        for place, operand in enumerate(operands(expr)):
            own = None if short_circuits(expr) and place else guard
            if isinstance(expr, Select) and place == 1 and guard is not None:
                is_fixed = self._is_invariant(expr.condition)
                own = (*guard, *conjuncts(expr.condition)) if is_fixed else None
            yield from self._loads(operand, own)
        if isinstance(expr, Load):
            yield expr, guard

    def _scan(self, place: int, line: Line) -> None:
        stmt = line.statement
        guards: dict[Load, set[Guard | None]] = defaultdict(set)
        for expr in expressions_of(stmt):
            for load, guard in self._loads(expr, line.guard):
                guards[load].add(guard)
        for load, own in guards.items():
            guard = line.guard if line.guard in own else own.pop() if len(own) == 1 else None
            use = None if guard is None else Use(place, guard, load.index)
            self._add(load.array, load.type, use, stores=False)
        if isinstance(stmt, Store):
            use = Use(place, line.guard, stmt.index)
            self._add(stmt.array, scalar_of(stmt.value.type), use, stores=True)
            return
        for array in written_arrays((stmt,)):
            self._open[array].clear()
        for array in touched_arrays(sum(bodies_of(stmt), ())):
            self._close_stores(array)

    def _form(self, index: Expr) -> Polynomial | None:
        if index not in self._forms:
            self._forms[index] = self.facts.polynomial(index) if self._is_invariant(index) else None
        return self._forms[index]

    def _add(self, array: str, type: Scalar, use: Use | None, *, stores: bool) -> None:
        if array not in self.arrays:
            return
        groups = self._open[array]
        if use is None or (form := self._form(use.index)) is None:
            if stores:
                groups.clear()
            self._close_stores(array)
            return
        key = frozenset(form.terms.items())
        for (other, writes), group in groups.items():
            if other != key and stores and writes and self._lies_outside(form, group):
                continue
            if (stores or writes) if other != key else (writes and form.constant in group.uses):
                groups.clear()
                break
        if (key, stores) not in groups:
            groups[key, stores] = Group(array, type, Polynomial(form.terms), stores)
            self.groups.append(groups[key, stores])
        groups[key, stores].uses[form.constant].append(use)

    def _lies_outside(self, index: Polynomial, group: Group) -> bool:
        """Another row does, whatever the length of a row is."""
        offset = index - group.base
        gaps = offset - max(group.uses) - 1, -offset + min(group.uses) - 1
        return not offset.moving and any(map(self.facts.holds, gaps))

    def _close_stores(self, array: str) -> None:
        """Before a load of unknown place."""
        if any(writes for _, writes in self._open[array]):
            self._open[array].clear()
