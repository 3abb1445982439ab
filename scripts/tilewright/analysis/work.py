"""Roughly how much arithmetic a work-item does, and where."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

from tilewright.analysis.accesses import statements_in_context
from tilewright.analysis.effects import assigned
from tilewright.analysis.frequency import frequency_of, mean_trips
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import Binary, Body, Call, Cast, Const, Expr, For, If, Load, Stmt, While
from tilewright.ir.build import scalar_of
from tilewright.ir.functions import FUNCTIONS
from tilewright.ir.walk import expressions_of, operands

UNKNOWN_TRIPS = 32
DIVISION_COST = 8
SERIES_COST = 20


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
        case For(count=count) if trips := mean_trips(count, loops) or most_trips(count):
            return trips
        case For() | While():
            return UNKNOWN_TRIPS
        case If():
            return frequency_of(stmt, loops)
    return 1


def most_trips(count: Expr) -> float:
    """All chunks of a loop but the last have their full length."""
    match count:
        case Const(trips):
            return trips
        case Cast(operand):
            return most_trips(operand)
        case Call("min", (Const(most), _) | (_, Const(most))):
            return max(most, 0)
    return 0


def operations_in(expr: Expr) -> float:
    """In multiply-adds. Addresses count as free."""
    own, parts = fused(expr)
    return own + sum(map(operations_in, parts))


def fused(expr: Expr) -> tuple[float, Sequence[Expr]]:
    """The cost and the operands of its last instruction."""
    match expr:
        case Load() | Const():
            return 0, ()
        case Binary("+" | "-", Binary("*", a, b), c) | Binary("+" | "-", c, Binary("*", a, b)):
            return 1, (a, b, c)
    return own_operations(expr), operands(expr)


def own_operations(expr: Expr) -> float:
    """Without those of its operands."""
    match expr:
        case Binary("/" | "%", _, divisor) if scalar_of(divisor.type).is_float or not isinstance(
            divisor, Const
        ):
            return DIVISION_COST
        case Call("splat"):
            return 0
        case Call(function) if function in FUNCTIONS:
            return FUNCTIONS[function].cost
    return 1 if operands(expr) else 0


def divider_operations(expr: Expr, vector_bytes: int) -> float:
    """For how many multiply-adds' time a vector of its outermost operation holds a CPU's divider.

    Dividers are narrower than the widest registers, and take longer over doubles.
    """
    type = scalar_of(expr.type)
    match expr:
        case Binary("/") | Call("div_rn") if type.is_float:
            own = 6
        case Call("sqrt" | "sqrt_rn"):
            own = 10
        case _:
            return 0
    return own * (1.5 if type.size == 8 else 1) * max(vector_bytes / 32, 1)


def is_series(expr: Expr) -> bool:
    """Whether it is a function that a CPU computes as a long chain of vector operations."""
    known = FUNCTIONS.get(expr.function) if isinstance(expr, Call) else None
    return bool(known and known.simd and FUNCTIONS[known.libm].cost >= SERIES_COST)


def takes_turns(expr: Expr) -> bool:
    """Whether a CPU has no vector form of this slow operation."""
    match expr:
        case Binary("/" | "%", _, divisor):
            return not scalar_of(divisor.type).is_float and not isinstance(divisor, Const)
        case Call(function) if known := FUNCTIONS.get(function):
            return bool(known.libm) and not known.simd and known.cost >= DIVISION_COST
    return False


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
