"""Keeps the lanes' parts of a total through the serial loops around a spread one.

    for i { parts = 0;  for j { parts += ... }  total += reduce_add(parts) }
becomes
    parts = 0;  for i { for j { parts += ... } }  total += reduce_add(parts)
"""

from collections.abc import Sequence
from typing import NamedTuple

from tilewright import ir
from tilewright.analysis.carried.reductions import Accumulator
from tilewright.analysis.effects import target_of, used_by
from tilewright.ir.walk import rewrite_statements, statements


class Parts(NamedTuple):
    """The statements that set up the parts of one total, and those that hand them in."""

    total: Accumulator
    start: ir.Body
    finish: ir.Body


def with_totals_hoisted(body: ir.Body, everything: Sequence[Parts]) -> ir.Body:
    def rule(loop: ir.Stmt) -> ir.Body:
        if not isinstance(loop, ir.For | ir.While) or _is_parallel(loop):
            return (loop,)
        inside = list(statements((loop,)))
        here = [parts for parts in everything if parts.finish[-1] in inside]
        moved = [parts for parts in here if _is_alone(parts.total, here, inside)]
        start, finish = sum((it.start for it in moved), ()), sum((it.finish for it in moved), ())
        rest = rewrite_statements((loop,), lambda stmt: () if stmt in start + finish else (stmt,))
        return start + rest + finish

    return rewrite_statements(body, rule)


def _is_parallel(loop: ir.For | ir.While) -> bool:
    return isinstance(loop, ir.For) and loop.binding.is_parallel


def _is_alone(total: Accumulator, here: Sequence[Parts], inside: Sequence[ir.Stmt]) -> bool:
    """Whether nothing touches the total but copies of the spread loop, all with one operator."""
    own = [parts.finish[-1] for parts in here if parts.total == total]
    others = (stmt for stmt in inside if stmt not in own)
    variable = total.variable
    return not any(variable.name in used_by(it) or target_of(it) == variable for it in others)
