"""Roughly how much arithmetic a work-item does, and where."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from tilewright.analysis.accesses import statements_in_context
from tilewright.analysis.effects import assigned
from tilewright.analysis.frequency import frequency_of
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import Binary, Body, Call, Const, Expr, For, If, Load, Stmt, While
from tilewright.ir.build import scalar_of
from tilewright.ir.functions import FUNCTIONS
from tilewright.ir.walk import expressions_of, operands

UNKNOWN_TRIPS = 32
DIVISION_COST = 8


def runs_of(around: Body) -> float:
    """How often one work-item reaches a place inside these loops and branches."""
    loops = [stmt for stmt in around if isinstance(stmt, For)]
    return prod(_frequency(stmt, loops) for stmt in around)


def _frequency(stmt: Stmt, loops: list[For]) -> float:
    match stmt:
        case For(binding=binding) if binding.is_parallel:
            return 1
        case For(count=Const(count)):
            return count
        case For() | While():
            return UNKNOWN_TRIPS
        case If():
            return frequency_of(stmt, loops)
    return 1


def operations_in(expr: Expr) -> float:
    """In multiply-adds. Addresses count as free."""
    match expr:
        case Load() | Const():
            return 0
        case Binary("+" | "-", Binary("*", a, b), c) | Binary("+" | "-", c, Binary("*", a, b)):
            return 1 + sum(map(operations_in, (a, b, c)))
        case Binary("/" | "%", _, divisor) if scalar_of(divisor.type).is_float or not isinstance(
            divisor, Const
        ):
            own = DIVISION_COST
        case Call(function):
            own = FUNCTIONS[function].cost
        case _:
            own = 1 if operands(expr) else 0
    return own + sum(map(operations_in, operands(expr)))


@dataclass(frozen=True)
class Site:
    statement: Stmt
    around: Body
    operations: float  # per work-item, over all its runs

    @property
    def serial_loops(self) -> list[For | While]:
        loops = (stmt for stmt in self.around if isinstance(stmt, For | While))
        return [loop for loop in loops if isinstance(loop, While) or not loop.binding.is_parallel]


def sites(body: Body) -> Iterator[Site]:
    for stmt, around, _ in statements_in_context(body, Facts()):
        own = sum(map(operations_in, expressions_of(stmt)))
        yield Site(stmt, around, max(own, 0.25 * bool(assigned((stmt,)))) * runs_of(around))
