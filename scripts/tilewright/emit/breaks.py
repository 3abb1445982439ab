"""Leaves a loop on the spot where its flag is cleared, so that a GPU needs no register for it.

while (on) { if (c) on = false; }     becomes     while (on) { if (c) { on = false; break; } }
"""

from dataclasses import replace

from tilewright.ir import FALSE, Assign, Body, Expr, For, If, Leave, While
from tilewright.ir.build import conjuncts
from tilewright.ir.walk import map_bodies

BREAK = Leave("the innermost loop")


def with_breaks(loop: For | While) -> For | While:
    tests = conjuncts(loop.proceed if isinstance(loop, For) else loop.condition)
    return replace(loop, body=_ended(loop.body, tests))


def _ended(body: Body, tests: list[Expr]) -> Body:
    match body:
        case (*_, Assign(flag, value)) if value == FALSE and flag in tests:
            return (*body, BREAK)
        case (*before, If() as last):
            return (*before, map_bodies(last, lambda side: _ended(side, tests)))
    return body
