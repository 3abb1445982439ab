"""Turns long chains of `&&`, `||` and `?:` that load into branches.

if (a[0] && a[1] && a[2]) f     becomes     holds = a[0] && a[1];  if (holds) holds = a[2];  ...

In a vector, each load of such a chain is masked by all the tests before it. As one expression,
that would double in size with every link.
"""

from dataclasses import replace
from itertools import takewhile

from tilewright.analysis.effects import arrays_in
from tilewright.ir import Assign, Binary, Body, Expr, If, Kernel, Load, Select, Stmt, While
from tilewright.ir.build import Names, all_of, conjuncts, guarded, negation
from tilewright.ir.walk import (
    expressions_of,
    map_expressions,
    map_operands,
    operands,
    rewrite_statements,
    short_circuits,
    subexpressions,
)

MAX_REPEATED_MASKS = 32


def cut_long_decisions(kernel: Kernel) -> Kernel:
    """For a kernel whose loops are not counted yet."""
    return replace(kernel, body=rewrite_statements(kernel.body, _Cutter(Names(kernel)).statement))


def _needs_mask(expr: Expr) -> bool:
    return isinstance(expr, Load) or (isinstance(expr, Binary) and expr.op in ("/", "%"))


def _masks(expr: Expr) -> int:
    """How often the mask of the active lanes appears in the vector form of `expr`."""
    counts = [_masks(operand) for operand in operands(expr)]
    if short_circuits(expr):
        return counts[0] + sum(counts[1:]) * (1 + counts[0])
    return sum(counts) + _needs_mask(expr)


def _is_long(expr: Expr) -> bool:
    return _masks(expr) - sum(map(_needs_mask, subexpressions(expr))) > MAX_REPEATED_MASKS


class _Cutter:
    def __init__(self, names: Names) -> None:
        self.names = names

    def statement(self, stmt: Stmt) -> Body:
        if not any(map(_is_long, expressions_of(stmt))):
            return (stmt,)
        if isinstance(stmt, If) and not stmt.otherwise:
            # Edge tests stay a guard, which can become a loop's bounds.
            tests = conjuncts(stmt.condition)
            if edges := list(takewhile(lambda test: not arrays_in(test), tests)):
                inner = replace(stmt, condition=all_of(tests[len(edges) :]))
                return guarded(all_of(edges), self.statement(inner))
        before: list[Stmt] = []
        stmt = map_expressions(stmt, lambda expr: self.value(expr, before))
        if isinstance(stmt, While):
            stmt = replace(stmt, body=(*stmt.body, *before))
        return (*before, stmt)

    def value(self, expr: Expr, before: list[Stmt]) -> Expr:
        """Adds to `before` the statements that the answer needs."""
        if not _is_long(expr):
            return expr
        match expr:
            case Binary("&&" | "||" as op, left, right):
                holds = self.names.variable("holds", expr.type)
                before += self.statement(Assign(holds, left))
                undecided = holds if op == "&&" else negation(holds)
                before.append(If(undecided, self.statement(Assign(holds, right))))
                return holds
            case Select(condition, then, otherwise):
                chosen = self.names.variable("chosen", expr.type)
                sides = (self.statement(Assign(chosen, side)) for side in (then, otherwise))
                before.append(If(self.value(condition, before), *sides))
                return chosen
        return map_operands(expr, lambda operand: self.value(operand, before))
