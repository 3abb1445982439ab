"""Asks for the cache lines that a loop's vector loads will want a few trips later.

for k { load(&A[1024 * k]) }    becomes    for k { prefetch(&A[1024 * k + 4096]); load(...) }

A loop too short for that asks instead for what a later trip of the loop around it is first to read.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tilewright.analysis.effects import assigned, is_invariant
from tilewright.analysis.indices.edges import usual_range
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ZERO, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir import Address, Binding, Body, Call, Expr, For, If, Kernel, Perform, Scalar, Stmt
from tilewright.ir.walk import map_bodies, nodes_of

LINE_BYTES = 64
MIN_DISTANCE_BYTES = 1024
TILE_DISTANCE_BYTES = 4096  # Tiles with no loop of their own pass quickly.
OUTER_DISTANCE_BYTES = 8192
MAX_PREFETCHES_PER_TRIP = 32
MAX_RECENT_TRIPS = 8


def prefetch(kernel: Kernel, trips: int) -> Kernel:
    arguments = {parameter.name for parameter in kernel.parameters}

    def visit(body: Body, facts: Facts, outer: For | None) -> Body:
        done: list[Stmt] = []
        for stmt in body:
            inner = facts.inside(stmt) if isinstance(stmt, For) else facts
            if isinstance(stmt, For) and stmt.binding is not Binding.BLOCKS:
                loop = replace(stmt, body=visit(stmt.body, inner, stmt))
                requests = _requests(loop, outer, trips, inner, arguments)
                done.append(replace(loop, body=requests + loop.body))
            else:
                done.append(map_bodies(stmt, partial(visit, facts=inner, outer=outer)))
        return tuple(done)

    return replace(kernel, body=visit(kernel.body, Facts(), None))


def _loads(body: Body) -> Iterator[tuple[Address, tuple[Expr, ...]]]:
    """Those of this loop itself, not of the loops in it; for a square, with its rows' pitch."""
    for stmt in body:
        for expr in nodes_of(stmt):
            match expr:
                case Call("load", (Address() as address, *_)):
                    yield address, ()
                case Call("transpose", (_, _, Address() as address, pitch, *_)):
                    yield address, (pitch,)
        if isinstance(stmt, If):
            yield from _loads(stmt.then)


def _is_recent(gap: Polynomial, leap: Polynomial) -> bool:
    """Whether a load `gap` ahead has read the line a few trips ago, of a loop with this stride."""
    if gap.moving or leap.moving:
        return False
    return 0 < leap.example <= gap.example <= MAX_RECENT_TRIPS * leap.example


def _requests(
    loop: For, outer: For | None, trips: int, facts: Facts, arguments: set[str]
) -> tuple[Stmt, ...]:
    changing = assigned(loop.body).keys()
    loads = [
        (address, facts.congruent(address.index), pitch)
        for address, pitch in _loads(loop.body)
        if address.array in arguments and is_invariant(address.index, changing)
    ]
    lines: dict[object, Call] = {}
    for address, form, pitch in loads:
        size = address.type.size
        step = form.stride(loop.counter)
        if step.moving or not step.example:
            continue
        gaps = [other - form for a, other, _ in loads if a.array == address.array]
        leaps = [form.stride(counter) for counter in form.moving if counter != loop.counter]
        if any(_is_recent(gap, leap) for gap in gaps for leap in leaps):
            continue
        least = TILE_DISTANCE_BYTES if loop.binding is Binding.ITEMS else MIN_DISTANCE_BYTES
        ahead = trips if pitch else max(trips, least // abs(step.example * size))
        leap = form.stride(outer.counter) if outer else ZERO
        length = usual_range(facts.polynomial(loop.count), facts).high
        if not leap.moving and leap.example > 0 and not pitch and 2 * ahead > length:
            if any(not gap.moving and gap.example >= leap.example for gap in gaps):
                continue  # An earlier trip has read it.
            step, ahead = leap, max(OUTER_DISTANCE_BYTES // (leap.example * size), 1)
        later = replace(address, index=sum_of(form + step * ahead))
        line = address.array, frozenset(form.terms.items()), form.constant * size // LINE_BYTES
        routine = "prefetch_rows" if pitch else "prefetch"
        lines.setdefault(line, Call(routine, (later, *pitch), Scalar.BOOL))
    return tuple(map(Perform, lines.values())) if len(lines) <= MAX_PREFETCHES_PER_TRIP else ()
