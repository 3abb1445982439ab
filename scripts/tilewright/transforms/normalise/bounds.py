"""Turns a guard around a whole loop body into the loop's bounds.

for x < 256 { if (x >= 1 && x < 255) f(x) }     becomes     for x < 254 { f(x + 1) }
"""

from collections.abc import Set
from dataclasses import replace
from functools import partial

from tilewright import ir
from tilewright.analysis.effects import assigned, is_invariant
from tilewright.analysis.indices.facts import Facts, map_bodies_knowing, of_sizes, regular_trips
from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial
from tilewright.analysis.indices.sizes import arguments_in, sum_of
from tilewright.analysis.indices.spelling import narrowed
from tilewright.ir.build import all_of, conjuncts, wide
from tilewright.ir.walk import contains
from tilewright.transforms.nests import trips_at
from tilewright.transforms.simplify.propagation import simplify


def tighten_loops(kernel: ir.Kernel) -> ir.Kernel:
    return simplify(replace(kernel, body=_block(kernel.implied, kernel.body, Facts())))


def _block(implied: Set[str], body: ir.Body, facts: Facts) -> ir.Body:
    facts = facts.forgetting(assigned(body).keys())
    return tuple(_statement(stmt, facts, implied) for stmt in body)


def _statement(stmt: ir.Stmt, facts: Facts, implied: Set[str]) -> ir.Stmt:
    if isinstance(stmt, ir.Collective):
        return stmt  # on a GPU, a copy's guard also says where to write zeros
    stmt = _tightened(stmt, facts, implied) if isinstance(stmt, ir.For) else stmt
    return map_bodies_knowing(stmt, facts, set(), partial(_block, implied))


def _tightened(loop: ir.For, facts: Facts, implied: Set[str]) -> ir.For:
    count = regular_trips(loop)
    if count is None or (not count.terms and count.constant <= 0):
        return loop
    if loop.binding.is_parallel and contains(loop.body, ir.Warp | ir.NamedBarrier):
        return loop  # other bounds would put other threads in a warp
    guard, facts = _guard(loop, facts.forgetting(assigned(loop.body).keys()))
    low, high = map(Polynomial.of, facts.assuming(guard).range(loop.counter))
    if count.terms:
        low, high = _ends(loop.counter, count, guard, facts, implied)
    body = loop.body
    if low != ZERO:
        body = trips_at(loop, [wide("+", loop.counter, sum_of(low))])
    return replace(loop, count=narrowed(high - low + 1), body=body)


def _ends(
    counter: ir.Var, count: Polynomial, guard: ir.Expr, facts: Facts, implied: Set[str]
) -> tuple[Polynomial, Polynomial]:
    """For a loop whose length is open: its first and its last trip that pass the guard."""
    low, high = ZERO, count - 1
    for form in (form for test in conjuncts(guard) for form in facts.inequalities(test)):
        sign, rest = form.stride(counter), form.without(counter)
        if rest.moving:
            continue
        if sign == ONE and (-rest).example >= low.example and Facts().ensures(-rest - low):
            low = -rest
        elif sign == -ONE and (rest.example <= high.example or Facts().holds(high - rest)):
            if any(arguments_in(atom) & implied for atom in high.atoms):
                Facts().ensures(high - rest)  # A call's own launch is taken to cover the guard.
                high = rest
                continue
            # As counts, since `N` is easier to bound than `N - 1`.
            high = (of_sizes("min", high + 1, rest + 1) or high + 1) - 1
    return low, high


def _guard(loop: ir.For, facts: Facts) -> tuple[ir.Expr, Facts]:
    """A condition without which a trip of `loop` has no effect."""
    changing = assigned(loop.body).keys()
    tests: list[ir.Expr] = []
    stmt: ir.Stmt = loop
    while True:
        if isinstance(stmt, ir.For):
            facts, body = facts.inside(stmt), stmt.body
        elif isinstance(stmt, ir.If) and not stmt.otherwise:
            tests += conjuncts(stmt.condition)
            body = stmt.then
        else:
            break
        if loop.binding.is_parallel:  # its variables die with the trip
            body = tuple(inner for inner in body if not isinstance(inner, ir.Assign))
        if len(body) != 1:
            break
        stmt = body[0]
    return all_of(test for test in tests if is_invariant(test, changing)), facts
