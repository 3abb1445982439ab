"""Leaves a loop on the spot where its flag is cleared, so that a GPU needs no register for it.

while (on) { if (c) on = false; }     becomes     while (on) { if (c) { on = false; break; } }
"""

from dataclasses import replace

from tilewright.ir import BREAK, FALSE, Assign, Body, Expr, For, If, Kernel, Stmt, While
from tilewright.ir.build import conjuncts
from tilewright.ir.walk import map_bodies, rewrite_statements


def with_breaks(kernel: Kernel) -> Kernel:
    """This comes last, since other transforms expect no jumps."""

    def rule(stmt: Stmt) -> Body:
        if not isinstance(stmt, For | While):
            return (stmt,)
        tests = conjuncts(stmt.proceed if isinstance(stmt, For) else stmt.condition)
        return (replace(stmt, body=_ended(stmt.body, tests)),)

    return replace(kernel, body=rewrite_statements(kernel.body, rule))


def _ended(body: Body, tests: list[Expr]) -> Body:
    match body:
        case (*_, Assign(flag, value)) if value == FALSE and flag in tests:
            return (*body, BREAK)
        case (*before, If() as last):
            return (*before, map_bodies(last, lambda side: _ended(side, tests)))
    return body
