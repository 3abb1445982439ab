"""Lets a thread's terms go straight into the total of its group.

    sum = 0;  for i { sum += x[32 * i + t] }  total[0] += sum
becomes
    for i { total[0] += x[32 * i + t] }

The loop then carries nothing of the thread's own, and can merge with the loop over threads.
"""

from collections.abc import Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.carried.operators import Operator, application
from tilewright.analysis.carried.reductions import carried_by
from tilewright.analysis.effects import assigned, touched_arrays, used, used_by
from tilewright.ir.build import element_of
from tilewright.ir.walk import bodies_of, map_bodies, rewrite_each, statements, substitute_in

# Where the total starts as a number, these pairs mean the same.
_ALIKE = {("fmin", "lesser"), ("fmax", "greater")}


def without_partials(work: ir.Body, totals: Set[str]) -> ir.Body:
    """`totals` are arrays that take terms in any order, and that nobody reads meanwhile."""

    def block(body: ir.Body) -> ir.Body:
        body = tuple(map_bodies(stmt, block) for stmt in body)
        place = len(body) - 1
        while place >= 0:
            if found := _absorbed(body, place, totals, work):
                body = found
            place -= 1
        return body

    return block(work)


def _absorbed(body: ir.Body, place: int, totals: Set[str], work: ir.Body) -> ir.Body | None:
    last = body[place]
    if not isinstance(last, ir.Store) or last.array not in totals:
        return None
    total = element_of(last)
    match application(last.value):
        case operator, own, ir.Var() as partial if own == total:
            pass
        case _:
            return None
    places = [n for n in range(place) if _mentions((body[n],), partial)]
    if not places or not isinstance(start := body[places[0]], ir.Assign):
        return None
    between = body[places[0] + 1 : place]
    is_confined = _count(work, partial) <= _count((start, *between, last), partial)
    if start.target != partial or partial.name in used_by(start) or not is_confined:
        return None
    if last.array in touched_arrays(between):
        return None
    is_number = isinstance(start.value, ir.Const) and start.value.value == start.value.value
    if not _only_takes_terms(between, partial, operator, is_number):
        return None

    def stored(stmt: ir.Assign) -> ir.Body:
        return (replace(last, value=stmt.value) if stmt.target == partial else stmt,)

    between = rewrite_each(ir.Assign, substitute_in(between, {partial.name: total}), stored)
    is_neutral = start.value == operator.identity(total.type)
    first = () if is_neutral else (replace(last, value=operator.combine(total, start.value)),)
    return (*body[: places[0]], *first, *between, *body[place + 1 :])


def _mentions(body: ir.Body, variable: ir.Var) -> bool:
    return variable.name in used(body) or variable.name in assigned(body)


def _count(body: ir.Body, variable: ir.Var) -> int:
    heads = (map_bodies(stmt, lambda _: ()) for stmt in statements(body))
    return sum(_mentions((head,), variable) for head in heads)


def _only_takes_terms(body: ir.Body, partial: ir.Var, operator: Operator, is_number: bool) -> bool:
    for stmt in (stmt for stmt in body if _mentions((stmt,), partial)):
        if bodies_of(stmt) and partial.name not in used_by(stmt):
            if not all(_only_takes_terms(b, partial, operator, is_number) for b in bodies_of(stmt)):
                return False
            continue
        changes_only_it = assigned((stmt,)).keys() == {partial.name}
        carried = carried_by((stmt,), {partial.name}) if changes_only_it else None
        if not carried or [each.is_scan for each in carried.accumulators] != [False]:
            return False
        own = carried.accumulators[0].operator
        if own is not operator and not (is_number and (operator.name, own.name) in _ALIKE):
            return False
    return True
