"""Computes neighbouring calls of one vector function together.

    x += sin(p * t);          u = p * t;  v = q * t;
    y += sin(q * t);    ->    sin_together(u, v);
                              x += u;  y += v;

Each call is a long chain of dependent operations, and a batch takes a step of each in turn. It also
tests only once for rare arguments. The routines change their variables in place, which no analysis
knows, so this comes last before printing.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, groupby

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned, variables_in, written_arrays
from tilewright.ir.build import Names
from tilewright.ir.walk import (
    map_bodies,
    map_expressions,
    map_operands,
    nodes_of,
    operands,
    short_circuits,
    subexpressions,
)

MOST_TOGETHER = 4  # More would not fit in the registers.
REACH = 32  # statements, beyond which a result would wait too long for its use

_ALONE = ("exp", "exp2", "log", "log2", "log10", "sin", "cos")
# For each function, the routine and which of its results is meant.
_ROUTINES = {
    **{f"{fast}{name}": (name, 0) for name in _ALONE for fast in ("", "fast_")},
    "paired_sin": ("sincos", 0),
    "paired_cos": ("sincos", 1),
}

Suits = Callable[[ir.Expr], bool]


def with_batches(kernel: ir.Kernel, lane_bytes: int) -> ir.Kernel:
    """Vectors with more than `lane_bytes` in a lane fill two registers, and are left alone."""
    names = Names(kernel)

    def suits(expr: ir.Expr) -> bool:
        match expr:
            case ir.Call(function, _, ir.Vector(element)):
                return function in _ROUTINES and element.size <= lane_bytes
        return False

    def visit(body: ir.Body) -> Iterator[ir.Stmt]:
        for straight, run in groupby(
            body, lambda s: isinstance(s, ir.Assign | ir.Store | ir.Perform)
        ):
            if straight:
                yield from _in_run(list(run), suits, names)
            else:
                yield from (map_bodies(stmt, lambda inner: tuple(visit(inner))) for stmt in run)

    return replace(kernel, body=tuple(visit(kernel.body)))


def _in_run(run: list[ir.Stmt], suits: Suits, names: Names) -> Iterator[ir.Stmt]:
    for first in range(len(run)):
        while any(map(suits, nodes_of(run[first]))):
            batch = _Batch(suits, names)
            run[first] = batch.take_from(run[first])
            if not batch.results:
                break
            for place in range(first + 1, min(first + REACH, len(run))):
                run[place] = batch.take_from(run[place])
            yield from batch.statements()
        yield run[first]


class _Batch:
    """Calls of one routine whose arguments are all known before its first statement."""

    def __init__(self, suits: Suits, names: Names) -> None:
        self.suits, self.names = suits, names
        self.routine = ""
        self.results: dict[ir.Expr, list[ir.Var]] = {}  # by argument
        self.changed: set[str] = set()

    def take_from(self, stmt: ir.Stmt) -> ir.Stmt:
        if any(map(self.suits, nodes_of(stmt))):
            stmt = map_expressions(stmt, self._taken)
        self.changed |= assigned((stmt,)).keys() | written_arrays((stmt,))
        return stmt

    def _taken(self, expr: ir.Expr) -> ir.Expr:
        if short_circuits(expr) and not isinstance(operands(expr)[0].type, ir.Vector):
            return expr
        if not (isinstance(expr, ir.Call) and self.suits(expr) and self._admits(expr)):
            return map_operands(expr, self._taken)
        (self.routine, which), (argument,) = _ROUTINES[expr.function], expr.arguments
        if argument not in self.results:
            wishes = ("sine", "cosine") if self.routine == "sincos" else (f"{self.routine}_value",)
            self.results[argument] = [self.names.variable(wish, expr.type) for wish in wishes]
        return self.results[argument][which]

    def _admits(self, call: ir.Call) -> bool:
        (argument,) = call.arguments
        return (
            self.routine in ("", _ROUTINES[call.function][0])
            and all(other.type == call.type for other in self.results)
            and (argument in self.results or len(self.results) < MOST_TOGETHER)
            and self.changed.isdisjoint(variables_in(argument) | arrays_in(argument))
            and not any(map(self.suits, subexpressions(argument)))
        )

    def statements(self) -> Iterator[ir.Stmt]:
        for argument, variables in self.results.items():
            yield from map(ir.Assign, variables, (argument, variables[0]))
        places = tuple(chain(*self.results.values()))
        yield ir.Perform(ir.Call(f"{self.routine}_together", places, ir.Scalar.BOOL))
