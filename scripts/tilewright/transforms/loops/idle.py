"""Skips the blocks and the tiles that lie wholly beyond a diagonal.

    for I, J { for i < 8, j < 8 { sum = ...; if (8 * J + j >= 8 * I + i) c[...] = sum } }
becomes
    for I, J { if (8 * J + 7 >= 8 * I) for i < 8, j < 8 { ... } }
"""

from collections.abc import Sequence, Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.accesses import statements_in_context
from tilewright.analysis.diagonals import at_most, diagonals_in, grid_counters
from tilewright.analysis.effects import written_arrays
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.spelling import at_least_zero
from tilewright.ir.build import all_of, any_of, guarded
from tilewright.ir.walk import bodies_of, rewrite_each
from tilewright.transforms.nests import grid_of, perfect_nest, rewrite_loops_knowing
from tilewright.transforms.simplify.propagation import simplify

_GRID = ir.Binding.BLOCKS, ir.Binding.THREADS, ir.Binding.ITEMS


def has_idle_items(kernel: ir.Kernel) -> bool:
    """Whether all that the kernel does lies on one side of a diagonal."""
    grid, arguments = grid_counters(kernel.body), {p.name for p in kernel.parameters}
    return _needed(kernel.body, Facts(), grid, grid, arguments) not in (ir.TRUE, ir.FALSE)


def skip_idle(kernel: ir.Kernel, tiles: Sequence[str]) -> ir.Kernel:
    """`tiles` are the loops whose trips a block takes in turn."""
    loops, _ = perfect_nest(grid_of(kernel), *_GRID)
    if not loops:
        return kernel
    grid, arguments = grid_counters(kernel.body), {p.name for p in kernel.parameters}
    blocks: set[ir.Expr] = {loop.counter for loop in loops if loop.binding is ir.Binding.BLOCKS}
    walked = blocks | {loop.counter for loop in loops if loop.counter.name in tiles}
    shared = arguments | kernel.buffers_in(ir.Space.SHARED)

    def rule(innermost: ir.For, facts: Facts) -> ir.Body:
        facts, body = facts.inside(innermost), innermost.body
        block = _needed(body, facts, grid, blocks, arguments)
        own = [n for n, stmt in enumerate(body) if not isinstance(stmt, ir.Collective)]
        if tiles and own and len(own) == own[-1] + 1 - own[0]:
            work = body[own[0] : own[-1] + 1]
            tile = _needed(_without_copies(work), facts, grid, walked, shared)
            body = body[: own[0]] + _also_guarded(tile, work) + body[own[-1] + 1 :]
        return (replace(innermost, body=guarded(block, body)),)

    return simplify(rewrite_loops_knowing(kernel, loops[-1].counter.name, rule))


def _without_copies(body: ir.Body) -> ir.Body:
    """The block makes them, whichever of its work-items take part."""
    return rewrite_each(ir.Collective, body, lambda _: ())


def _also_guarded(test: ir.Expr, body: ir.Body) -> ir.Body:
    match body:
        case (ir.If(edge, then, ()),):
            return guarded(all_of([test, edge]), then)
    return guarded(test, body)


def _needed(
    body: ir.Body, outside: Facts, grid: Set[ir.Expr], known: Set[ir.Expr], arrays: Set[str]
) -> ir.Expr:
    """A test of the `known` counters, without which `body` neither writes `arrays` nor reports."""
    cases: list[list[Polynomial]] = []
    for stmt, around, facts in statements_in_context(body, outside):
        if bodies_of(stmt):
            continue
        if isinstance(stmt, ir.Report) or written_arrays((stmt,)) & arrays:
            tests = (each.condition for each in around if isinstance(each, ir.If) and each.then)
            forms = (form for test in tests for form in diagonals_in(test, facts, grid))
            cases.append([at_most(form, facts, known) for form in forms])
    if not all(cases):
        return ir.TRUE
    widest: list[list[Polynomial]] = []
    for case in cases:
        if not any(_implies(case, other) for other in widest):
            widest = [*(other for other in widest if not _implies(other, case)), case]
    return any_of(all_of(map(at_least_zero, case)) for case in widest)


def _implies(one: list[Polynomial], other: list[Polynomial]) -> bool:
    return all(any(not (b - a).terms and b.constant >= a.constant for a in one) for b in other)
