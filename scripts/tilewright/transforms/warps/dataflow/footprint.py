"""Which cells each operation touches, and roughly how long it takes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tilewright import ir
from tilewright.ir.build import scalar_of
from tilewright.ir.evaluate import Values
from tilewright.ir.functions import FUNCTIONS
from tilewright.ir.walk import expressions_of, operands
from tilewright.transforms.errors import Illegal
from tilewright.transforms.warps.dataflow.graph import Cell, Graph, Task
from tilewright.transforms.warps.dataflow.outputs import offsets
from tilewright.transforms.warps.dataflow.static import Rows
from tilewright.transforms.warps.dataflow.sums import added_by

# Work is counted in the cycles of one warp scheduler of an H100.
SHARED_ACCESS = 4
_GLOBAL_ACCESS = 8
_TABLE_ACCESS = 3
_TRIP = 6
_DIVISION = 10  # in multiply-adds


@dataclass
class Footprint:
    """By trip. A cell that is only added to, in one of the task's `scattered`, is in `adds`."""

    reads: list[set[Cell]]
    writes: list[set[Cell]]
    adds: list[set[Cell]]
    work: Values
    accesses: Counter[str]  # of all trips, by array
    unsure: set[str]  # arrays stored to under a condition that varies between work-items

    def touched(self, trip: int) -> set[Cell]:
        return self.reads[trip] | self.writes[trip] | self.adds[trip]


def footprint(graph: Graph, task: Task) -> Footprint:
    key = id(task.body), task.count, task.scattered, graph.copies  # The body is slow to hash.
    if key not in graph.traced:
        tracer = _Tracer(graph, task)
        tracer.spend(graph.rows(task), _TRIP / graph.copies)
        tracer.block(task.body, graph.rows(task), sure=True)
        graph.traced[key] = tracer
    found: Footprint = graph.traced[key].found
    return found


def footprint_of_warps(graph: Graph, body: ir.Body, warps: int) -> Footprint:
    """For code that every warp runs: a trip is a warp."""
    return footprint(graph, Task("", graph.warp, warps, body))


class _Tracer:
    def __init__(self, graph: Graph, task: Task) -> None:
        self.graph, self.task = graph, task
        reads, writes, adds = ([set[Cell]() for _ in range(task.count)] for _ in range(3))
        self.found = Footprint(reads, writes, adds, np.zeros(task.count), Counter(), set())

    def block(self, body: ir.Body, rows: Rows, *, sure: bool) -> None:
        for stmt in body:
            evaluated = expressions_of(stmt)
            match stmt:
                case ir.Store(array, index):
                    term = added_by(stmt) if array in self.task.scattered else None
                    self.touch(array, index, rows, self.found.adds if term else self.found.writes)
                    evaluated = [term] if term else evaluated
                    self.found.unsure |= set() if sure else {array}
                case ir.If(condition, then, otherwise):
                    known = sure and rows.knows(condition)
                    self.block(then, rows.where(condition), sure=known)
                    self.block(otherwise, rows.where(condition, False), sure=known)
                case ir.For() if rows.enters(stmt):
                    self.block(stmt.body, rows.inside(stmt), sure=sure)
                case ir.For() | ir.While():
                    self.block(stmt.body, rows, sure=False)
            for expr in evaluated:
                self.spend(rows, self.expression(expr, rows))

    def expression(self, expr: ir.Expr, rows: Rows) -> float:
        """Records the loads, and gives the cost of the rest."""
        if rows.knows(expr):
            return _TABLE_ACCESS * isinstance(expr, ir.Load) / self.graph.copies
        match expr:
            case ir.Load(array, index):
                self.touch(array, index, rows, self.found.reads)
                return 0
            case ir.Select(condition, then, otherwise):
                sides = self.expression(then, rows.where(condition))
                sides += self.expression(otherwise, rows.where(condition, False))
                return sides + self.expression(condition, rows) + 1
            case ir.Call(function):
                own = FUNCTIONS[function].cost
            case ir.Binary(op):
                own = _DIVISION if op in ("/", "%") else 1
            case _:
                own = isinstance(expr, ir.Unary)
        width = 2 if scalar_of(expr.type) is ir.Scalar.F64 else 1
        return own * width + sum(self.expression(operand, rows) for operand in operands(expr))

    def touch(self, array: str, index: ir.Expr, rows: Rows, cells: list[set[Cell]]) -> None:
        graph = self.graph
        self.spend(rows, SHARED_ACCESS if array in graph.arrays else _GLOBAL_ACCESS)
        reached = rows.reached
        if array in graph.arrays:
            if not rows.knows(index):
                raise Illegal(f"which element of `{array}` is meant is only known at run time")
            elements = rows.values(index)
            reached = reached & (elements >= 0) & (elements < graph.size(array))
        elif array in graph.outputs:
            apart = graph.outputs[array]
            elements = offsets(graph, rows, index) if apart else np.zeros(len(rows), np.int64)
        else:
            self.expression(index, rows)
            return
        self.found.accesses[array] += int(reached.sum())
        trips = rows.trips[reached].tolist()
        for trip, element in zip(trips, elements[reached].tolist(), strict=True):
            cells[trip].add((array, element))

    def spend(self, rows: Rows, work: float) -> None:
        if work := work * self.graph.copies:
            self.found.work += work * np.bincount(rows.trips[rows.reached], None, self.task.count)
