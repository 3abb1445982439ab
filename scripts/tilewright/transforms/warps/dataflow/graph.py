"""The dataflow graph of one work-item. Its nodes are trips of loops, and its edges are cells."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tilewright.ir import Body, Buffer, Expr, Kernel, Load, Scalar, Space, Var
from tilewright.ir.build import Names
from tilewright.ir.evaluate import Values
from tilewright.transforms.warps.dataflow.static import Rows

LANES = 32

Cell = tuple[str, int]  # an element of an array, or a variable and 0


@dataclass(frozen=True)
class Task:
    """Like operations: each trip of this loop is one, and may run on any warp."""

    name: str
    counter: Var
    count: int
    body: Body
    sums: tuple[Var, ...] = ()  # variables that the trips only add to
    scattered: frozenset[str] = frozenset()  # arrays that they only add to
    rounds: tuple[int, ...] = ()  # each trip's round in its stage, if there are several

    def round_of(self, trip: int) -> int:
        return self.rounds[trip] if self.rounds else 0


@dataclass(frozen=True)
class Stage:
    """Tasks that run in rounds. Within a round no operation depends on another."""

    before: Body = ()  # what every warp does first
    tasks: tuple[Task, ...] = ()
    after: Body = ()  # and last
    is_chain: bool = False  # its one task has trips that depend on each other

    @property
    def rounds(self) -> int:
        return 1 + max((max(task.rounds, default=0) for task in self.tasks), default=0)


@dataclass
class Graph:
    """What the passes share. They add arrays and tables as they go."""

    names: Names
    item: Var
    items: Expr  # made of sizes
    warp: Var
    arrays: dict[str, Buffer]  # a work-item's own
    tables: dict[str, Values]
    outputs: dict[str, bool] = field(default_factory=dict)  # true where cells can be told apart
    copies: int = 1  # work-items in each lane
    traced: dict[object, Any] = field(default_factory=dict)  # footprints, shared with copies

    @staticmethod
    def of(kernel: Kernel, item: Var, items: Expr) -> Graph:
        names = Names(kernel)
        arrays = {b.name: b for b in kernel.buffers if b.space is Space.PRIVATE}
        tables = {
            b.name: np.array(b.values, b.type.value)
            for b in kernel.buffers
            if b.space is Space.CONSTANT and len(b.values) == b.size and not b.type.is_storage
        }
        return Graph(names, item, items, names.variable("warp", Scalar.I32), arrays, tables)

    def copy(self) -> Graph:
        names = copy(self.names)
        names.taken = set(names.taken)
        return replace(self, names=names, arrays=dict(self.arrays), tables=dict(self.tables))

    def rows(self, task: Task) -> Rows:
        return Rows.of(task.counter, np.arange(task.count), self.tables)

    def size(self, array: str) -> int:
        return self.arrays[array].size or 0

    def new_array(self, wish: str, type: Scalar, size: int) -> str:
        name = self.names.fresh(wish)
        self.arrays[name] = Buffer(name, type, Space.PRIVATE, size)
        return name

    def new_table(self, wish: str, values: Values) -> str:
        name = self.names.fresh(wish)
        self.tables[name] = values
        return name

    def entry(self, table: str, index: Expr) -> Load:
        return Load(table, index, Scalar(self.tables[table].dtype.name))

    def looked_up(self, wish: str, values: list[int], index: Expr) -> Load:
        return self.entry(self.new_table(wish, np.array(values, np.int32)), index)
