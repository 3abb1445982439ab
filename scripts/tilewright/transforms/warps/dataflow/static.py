"""Evaluates, for all trips at once, what depends only on loop counters and constant tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tilewright.ir import TRUE, Const, Expr, For, Var
from tilewright.ir.evaluate import Values, evaluate, is_static
from tilewright.transforms.errors import Illegal

MAX_ROWS = 200_000


def with_counter(
    counters: Mapping[str, Var], loop: For, tables: Mapping[str, Values]
) -> dict[str, Var]:
    """The static counters inside `loop`."""
    is_fixed = loop.proceed == TRUE and is_static(loop.count, counters, tables)
    return {**counters, loop.counter.name: loop.counter} if is_fixed else dict(counters)


@dataclass(frozen=True)
class Rows:
    """The times that one place in a task's code is reached, in order."""

    trips: Values  # of the task
    counters: Mapping[str, Values]
    reached: Values  # false where a static condition skips the place
    tables: Mapping[str, Values]

    @staticmethod
    def of(counter: Var, trips: Values, tables: Mapping[str, Values]) -> Rows:
        return Rows(trips, {counter.name: trips}, np.ones(len(trips), bool), tables)

    def __len__(self) -> int:
        return len(self.trips)

    def knows(self, expr: Expr) -> bool:
        return is_static(expr, self.counters, self.tables)

    def values(self, expr: Expr) -> Values:
        """Rows that are not reached get some value too, and never an error."""
        return np.full(len(self), evaluate(expr, self.counters, self.tables))

    def where(self, condition: Expr, holds: bool = True) -> Rows:
        if not self.knows(condition):
            return self
        return replace(self, reached=self.reached & (self.values(condition) == holds))

    def enters(self, loop: For) -> bool:
        return loop.proceed == TRUE and self.knows(loop.count)

    def counts(self, loop: For) -> Values:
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


def starts_of(counts: Values) -> Values:
    return np.asarray(np.cumsum(counts) - counts)
