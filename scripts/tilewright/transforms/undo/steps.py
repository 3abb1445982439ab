"""Writes out the short loops in which threads hand values on from one trip to the next.

    for step < 2 { next[t] = f(now);  barrier;  now[t] = next[t];  barrier }

The later passes follow values through straight code only.
"""

from collections.abc import Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import assigned, synchronises, variables_in, written_arrays
from tilewright.ir.build import guarded, scalar_of
from tilewright.ir.walk import rewrite_each, statements
from tilewright.transforms.nests import trips_at
from tilewright.transforms.simplify.propagation import simplify
from tilewright.transforms.undo.threads import shared_arrays

MOST_TRIPS, MOST_STATEMENTS = 12, 400


def with_steps_written_out(kernel: ir.Kernel) -> ir.Kernel:
    shared = shared_arrays(kernel)

    def rule(loop: ir.For) -> ir.Body:
        if loop.binding.is_parallel or not isinstance(loop.count, ir.Const):
            return (loop,)
        trips = int(loop.count.value)
        is_short = trips <= MOST_TRIPS and trips * len([*statements(loop.body)]) <= MOST_STATEMENTS
        if not is_short or not synchronises(loop.body) or not _hands_on(loop, shared):
            return (loop,)
        rest: ir.Body = ()
        for trip in reversed(range(trips)):
            step = replace(loop, body=guarded(loop.proceed, loop.body + rest))
            rest = trips_at(step, [ir.Const(trip, scalar_of(loop.counter.type))])
        return rest

    body = rewrite_each(ir.For, kernel.body, rule)
    return kernel if body == kernel.body else simplify(replace(kernel, body=body))


def _hands_on(loop: ir.For, shared: Set[str]) -> bool:
    first: dict[str, str] = {}
    for access in accesses(loop.body):
        first.setdefault(access.array, access.kind)
    if any(first[array] == "load" for array in written_arrays(loop.body) & shared):
        return True
    shuffles = (s for s in statements(loop.body) if isinstance(s, ir.Warp) and s.value and s.lane)
    return any(
        loop.counter.name in variables_in(s.lane) and variables_in(s.value) & {*assigned(loop.body)}
        for s in shuffles
        if s.lane and s.value
    )
