"""Moves costly vector functions out of the loops in which their arguments don't change.

    for j { s += log(w) * x[j] }     becomes     t = log(w);  for j { s += t * x[j] }

The C++ compiler moves plain arithmetic itself, but not a routine that branches for rare arguments.
"""

from collections.abc import Set
from dataclasses import replace

from tilewright.analysis.effects import assigned, is_invariant
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.safety import may_fault
from tilewright.ir import Assign, Body, Call, Expr, For, Kernel, Stmt, Var, Vector, While
from tilewright.ir.build import Names
from tilewright.ir.functions import FUNCTIONS
from tilewright.ir.walk import (
    loops_in,
    map_all_expressions,
    map_operands,
    rewrite_statements,
)

COSTLY = 4  # multiply-adds


def with_calls_hoisted(kernel: Kernel) -> Kernel:
    names = Names(kernel)

    def rule(loop: Stmt) -> Body:
        if not isinstance(loop, For | While) or (
            isinstance(loop, For) and loop.binding.is_parallel
        ):
            return (loop,)
        changing = assigned(loop.body).keys() | {inner.counter.name for inner in loops_in((loop,))}
        held: dict[Expr, Var] = {}

        def hoisted(expr: Expr) -> Expr:
            if not (isinstance(expr, Call) and _can_leave(expr, changing)):
                return map_operands(expr, hoisted)
            if expr not in held:
                held[expr] = names.variable(f"{expr.function}_value", expr.type)
            return held[expr]

        body = map_all_expressions(loop.body, hoisted)
        return *(Assign(name, call) for call, name in held.items()), replace(loop, body=body)

    return replace(kernel, body=rewrite_statements(kernel.body, rule))


def _can_leave(call: Call, changing: Set[str]) -> bool:
    return (
        isinstance(call.type, Vector)
        and call.function in FUNCTIONS
        and FUNCTIONS[call.function].cost >= COSTLY
        and is_invariant(call, changing)
        and not may_fault(call, Facts(), {})
    )
