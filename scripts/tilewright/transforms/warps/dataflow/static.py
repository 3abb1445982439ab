"""Evaluates, for all trips at once, what depends only on loop counters and constant tables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilewright.ir import TRUE, Binary, Call, Cast, Const, Expr, For, Load, Select, Unary, Var
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import operands
from tilewright.transforms.errors import Illegal

Column = NDArray[Any]

MAX_ROWS = 200_000


def _quotient(left: Column, right: Column) -> Column:
    return np.asarray(
        left / right if left.dtype.kind == "f" else (left - np.fmod(left, right)) // right
    )


_OPERATORS: dict[str, Callable[[Column, Column], Column]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": _quotient, "%": np.fmod},
    **{"&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor},
    **{"<<": np.left_shift, ">>": np.right_shift, "&&": np.logical_and, "||": np.logical_or},
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
    **{"==": np.equal, "!=": np.not_equal, "min": np.minimum, "max": np.maximum},
}


def is_static(expr: Expr, names: Mapping[str, object], tables: Mapping[str, Column]) -> bool:
    """Whether `expr` is made of the variables in `names`, of constants and of tables alone."""
    match expr:
        case Var(name):
            return name in names
        case Load(array) if array not in tables:
            return False
        case Call(function) if function not in ("min", "max"):
            return False
        case Const() | Load() | Call() | Unary() | Binary() | Select() | Cast():
            return not scalar_of(expr.type).is_storage and all(
                is_static(operand, names, tables) for operand in operands(expr)
            )
    return False


def with_counter(
    counters: Mapping[str, Var], loop: For, tables: Mapping[str, Column]
) -> dict[str, Var]:
    """The static counters inside `loop`."""
    is_fixed = loop.proceed == TRUE and is_static(loop.count, counters, tables)
    return {**counters, loop.counter.name: loop.counter} if is_fixed else dict(counters)


@dataclass(frozen=True)
class Rows:
    """The times that one place in a task's code is reached, in order."""

    trips: Column  # of the task
    counters: Mapping[str, Column]
    reached: Column  # false where a static condition skips the place
    tables: Mapping[str, Column]

    @staticmethod
    def of(counter: Var, trips: Column, tables: Mapping[str, Column]) -> Rows:
        return Rows(trips, {counter.name: trips}, np.ones(len(trips), bool), tables)

    def __len__(self) -> int:
        return len(self.trips)

    def knows(self, expr: Expr) -> bool:
        return is_static(expr, self.counters, self.tables)

    def values(self, expr: Expr) -> Column:
        """Rows that are not reached get some value too, and never an error."""
        with np.errstate(all="ignore"):
            return self._values(expr)

    def _values(self, expr: Expr) -> Column:
        parts = [self._values(operand) for operand in operands(expr)]
        match expr:
            case Const(value):
                found = np.full(len(self), value)
            case Var(name):
                found = self.counters[name]
            case Load(array):
                found = self.tables[array].take(parts[0].astype(np.int64), mode="clip")
            case Unary(op):
                found = -parts[0] if op == "-" else ~parts[0]
            case Binary(op) | Call(op):
                found = _OPERATORS[op](*parts)
            case Select():
                found = np.where(*parts)
            case _:
                (found,) = parts
        return found.astype(scalar_of(expr.type).value)

    def where(self, condition: Expr, holds: bool = True) -> Rows:
        if not self.knows(condition):
            return self
        return replace(self, reached=self.reached & (self.values(condition) == holds))

    def enters(self, loop: For) -> bool:
        return loop.proceed == TRUE and self.knows(loop.count)

    def counts(self, loop: For) -> Column:
        """A loop of fixed length has its rows even where it is skipped, so that they stay dense."""
        counts = np.maximum(self.values(loop.count).astype(np.int64), 0)
        return counts if isinstance(loop.count, Const) else np.where(self.reached, counts, 0)

    def inside(self, loop: For) -> Rows:
        counts = self.counts(loop)
        if counts.sum() > MAX_ROWS:
            raise Illegal(f"a work-item takes over {MAX_ROWS} trips of `{loop.counter.name}`")
        outer = np.repeat(np.arange(len(self)), counts)
        counters = {name: column[outer] for name, column in self.counters.items()}
        counters[loop.counter.name] = np.arange(len(outer)) - starts_of(counts)[outer]
        return Rows(self.trips[outer], counters, self.reached[outer], self.tables)


def starts_of(counts: Column) -> Column:
    return np.asarray(np.cumsum(counts) - counts)
