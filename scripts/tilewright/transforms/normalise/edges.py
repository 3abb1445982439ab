"""Moves a work-item's edge test out of a loop's bound or body, and joins equal tests.

    for (k < K && row < M) { sum += ... }  if (row < M) c[row] = sum
becomes
    if (row < M) { for k < K { sum += ... }  c[row] = sum }

All work-items that enter the loop then walk it alike, and the test can become the grid's bound.
"""

from collections.abc import Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import depends_only_on, has_loop
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.safety import may_fault
from tilewright.ir.build import all_of, conjuncts, guarded
from tilewright.ir.walk import loops_in, map_bodies


def with_edge_tests_outside(kernel: ir.Kernel) -> ir.Kernel:
    """For a free kernel."""
    grid = {loop.counter.name for loop in loops_in(kernel.body) if loop.binding.is_parallel}
    return replace(kernel, body=_block(kernel.body, grid))


def _block(body: ir.Body, grid: Set[str]) -> ir.Body:
    done: list[ir.Stmt] = []
    for old in body:
        stmt = map_bodies(old, lambda inner: _block(inner, grid))
        if isinstance(stmt, ir.For) and not stmt.binding.is_parallel:
            stmt = _unswitched(stmt, grid)
        match (*done[-1:], stmt):
            case ir.If(test, first, ()) as last, ir.If(same, second, ()) if (
                test == same and _is_edge_test(test, grid) and has_loop(first + second)
            ):
                done[-1] = replace(last, then=first + second)
            case _:
                done.append(stmt)
    return tuple(done)


def _unswitched(loop: ir.For, grid: Set[str]) -> ir.Stmt:
    edges: list[ir.Expr] = []

    def without_edges(condition: ir.Expr) -> ir.Expr:
        edges.extend(test for test in conjuncts(condition) if _is_edge_test(test, grid))
        return all_of(test for test in conjuncts(condition) if test not in edges)

    count, body = loop.count, loop.body
    if isinstance(count, ir.Select) and _is_edge_test(count.condition, grid):
        match count.otherwise:
            case ir.Const(0):
                edges, count = conjuncts(count.condition), count.then
    proceed = without_edges(loop.proceed)
    match body:
        case (ir.If(test, then, ()) as branch,):
            rest = without_edges(test)
            body = then if rest == ir.TRUE else (replace(branch, condition=rest),)
    if not edges:
        return loop
    plain = replace(loop, count=count, proceed=proceed, body=body)
    return guarded(all_of(dict.fromkeys(edges)), (plain,))[0]


def _is_edge_test(test: ir.Expr, grid: Set[str]) -> bool:
    return depends_only_on(test, grid) and not may_fault(test, Facts(), {})
