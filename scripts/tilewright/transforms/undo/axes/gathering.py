"""Gathers the loops that walk the same range into one around a work-item's whole work.

    for j < n { c[i, j] = 0 }  for k { for j < n { c[i, j] += a[i, k] * b[k, j] } }
becomes
    for j < n { c[i, j] = 0;  for k { c[i, j] += a[i, k] * b[k, j] } }

All that belongs to one `j` keeps its order, so this is right if the new loop has independent trips.
"""

from collections.abc import Iterator
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.dependence import live_out
from tilewright.analysis.effects import assigned, exposed, written_arrays
from tilewright.ir.walk import bodies_of, contains, loops_in, map_bodies
from tilewright.transforms.nests import trips_at


def gathered(work: ir.Body) -> Iterator[ir.For]:
    """One for each range that holds all stores. The caller must prove its trips independent."""
    storing = [loop for loop in loops_in(work) if written_arrays(loop.body)]
    for first in {loop.count: loop for loop in reversed(storing)}.values():
        loops = list(_walking(first.count, work))
        rest = _replaced(work, loops, None)
        # Each trip would repeat a loop that stands beside them, such as a row's sum.
        around = {outer.counter for outer in storing}
        if written_arrays(rest) or contains(rest, ir.While):
            continue
        is_whole = all(loop.counter in around for loop in loops_in(rest))
        if is_whole and all(_keeps_to_its_trips(loop, work) for loop in loops):
            yield replace(first, body=_replaced(work, loops, first.counter))


def _walking(count: ir.Expr, body: ir.Body) -> Iterator[ir.For]:
    """The outermost loops that store, and have this many trips."""
    for stmt in body:
        if isinstance(stmt, ir.For) and stmt.count == count and written_arrays(stmt.body):
            yield stmt
        else:
            for inner in bodies_of(stmt):
                yield from _walking(count, inner)


def _keeps_to_its_trips(loop: ir.For, work: ir.Body) -> bool:
    is_closed = exposed(loop.body).isdisjoint(assigned(loop.body))
    return is_closed and loop.proceed == ir.TRUE and not live_out(loop, work)


def _replaced(body: ir.Body, loops: list[ir.For], trip: ir.Var | None) -> ir.Body:
    """With one trip of each of these loops in its place, or with none."""
    done: ir.Body = ()
    for stmt in body:
        if isinstance(stmt, ir.For) and any(stmt is loop for loop in loops):
            done += trips_at(stmt, [trip] if trip else [])
        else:
            done += (map_bodies(stmt, lambda inner: _replaced(inner, loops, trip)),)
    return done
