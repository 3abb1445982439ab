"""Rolls runs of statements that differ only in their constants into loops over tables.

    k[0] = 3.5 * c[7];  k[1] = 0.2 * c[4];  k[2] = 9.0 * c[5]
becomes
    for i < 3 { k[i] = numbers[i] * c[places[i]] }

So formulas are written for one reaction at a time, and the code's size hardly grows with their
number.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from tilewright.ir import Binary, Body, Buffer, Const, Expr, For, Load, Scalar, Space, Var
from tilewright.ir.build import cast, integer
from tilewright.ir.walk import rewrite_expressions

Column = tuple[Const, ...]  # one constant of the statements, in each trip


def alike(runs: Iterable[Body]) -> dict[Body, list[list[Const]]]:
    """Each shape of statements, with the constants of every run that has it."""
    groups: dict[Body, list[list[Const]]] = defaultdict(list)
    for run in runs:
        shape, constants = _without_constants(run)
        groups[shape].append(constants)
    return groups


def rolled(name: str, shape: Body, trips: Sequence[Sequence[Const]]) -> tuple[For, list[Buffer]]:
    """The loop, whose counter is called `name`, and the tables that it reads."""
    counter = Var(name, Scalar.I32)
    columns: list[Column] = list(zip(*trips, strict=True))
    numbers = _Table(f"{name}_numbers", Scalar.F64, counter)
    places = _Table(f"{name}_places", Scalar.I32, counter)
    for column in columns:
        if len(set(column)) > 1 and _step(column) is None:
            (numbers if column[0].type.is_float else places).include(column)

    def value(column: Column) -> Expr:
        first = column[0]
        if len(set(column)) == 1:
            return first
        if first.type.is_float:
            return numbers.read(column)
        step = _step(column)
        index = places.read(column) if step is None else _linear(counter, step, int(first.value))
        return cast(index, first.type)

    body = _with_constants(shape, map(value, columns))
    tables = [table.buffer() for table in (numbers, places) if table.columns]
    return For(counter, integer(len(trips)), body), tables


class _Table:
    """A row for each trip. Integer columns that differ by a constant are stored once."""

    def __init__(self, name: str, type: Scalar, counter: Var) -> None:
        self._name, self._type, self._counter = name, type, counter
        self.columns: dict[tuple[float, ...], tuple[int, Column]] = {}

    def _key(self, column: Column) -> tuple[float, ...]:
        origin = 0 if self._type.is_float else column[0].value
        return tuple(constant.value - origin for constant in column)

    def include(self, column: Column) -> None:
        self.columns.setdefault(self._key(column), (len(self.columns), column))

    def read(self, column: Column) -> Expr:
        place, stored = self.columns[self._key(column)]
        entry = Load(self._name, _linear(self._counter, len(self.columns), place), self._type)
        if self._type.is_float:
            return entry
        return _linear(entry, 1, int(column[0].value - stored[0].value))

    def buffer(self) -> Buffer:
        rows = zip(*(column for _, column in self.columns.values()), strict=True)
        values = tuple(constant.value for row in rows for constant in row)
        return Buffer(self._name, self._type, Space.CONSTANT, len(values), values)


def _step(column: Column) -> int | None:
    """By how much an integer grows in each trip, if that is always the same."""
    steps = {after.value - before.value for before, after in pairwise(column)}
    return int(steps.pop()) if len(steps) == 1 and not column[0].type.is_float else None


def _linear(index: Expr, factor: int, offset: int) -> Expr:
    scaled = index if factor == 1 else Binary("*", integer(factor), index)
    return Binary("+" if offset > 0 else "-", scaled, integer(abs(offset))) if offset else scaled


def _without_constants(run: Body) -> tuple[Body, list[Const]]:
    constants = []

    def take(expr: Expr) -> Expr:
        if not isinstance(expr, Const):
            return expr
        constants.append(expr)
        return Const(0, expr.type)

    return rewrite_expressions(run, take), constants


def _with_constants(shape: Body, values: Iterator[Expr]) -> Body:
    return rewrite_expressions(shape, lambda e: next(values) if isinstance(e, Const) else e)
