"""Takes apart the loops in which threads hand values on from one trip to the next.

    for step < 2 { next[t] = f(now);  barrier;  now[t] = next[t];  barrier }

The later passes follow values through straight code only, so a short loop is written out.
"""

from collections.abc import Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import (
    assigned,
    exposed,
    synchronises,
    variables_in,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts, regular_trips
from tilewright.analysis.indices.spelling import narrowed
from tilewright.ir.build import guarded, scalar_of
from tilewright.ir.walk import rewrite_each, statements
from tilewright.transforms.nests import facts_inside, trips_at
from tilewright.transforms.normalise.scalars import without_own_arrays
from tilewright.transforms.simplify.propagation import folded, simplify
from tilewright.transforms.undo.axes.rotation import without_rotation
from tilewright.transforms.undo.threads import parts_of, with_work

MOST_TRIPS, MOST_STATEMENTS = 12, 400
MOST_CARRIED = 16  # variables


def with_steps_written_out(kernel: ir.Kernel) -> ir.Kernel:
    shared = kernel.buffers_in(ir.Space.SHARED)

    def rule(loop: ir.For) -> ir.Body:
        if loop.binding.is_parallel or not synchronises(loop.body):
            return (loop,)
        trips = int(loop.count.value) if isinstance(loop.count, ir.Const) else MOST_TRIPS + 1
        is_short = trips <= MOST_TRIPS and trips * len([*statements(loop.body)]) <= MOST_STATEMENTS
        if not is_short or not _hands_on(loop, shared):
            return _with_last_trip_apart(loop)
        rest: ir.Body = ()
        for trip in reversed(range(trips)):
            step = replace(loop, body=guarded(loop.proceed, loop.body + rest))
            rest = trips_at(step, [ir.Const(trip, scalar_of(loop.counter.type))])
        return rest

    body = rewrite_each(ir.For, kernel.body, rule)
    return kernel if body == kernel.body else simplify(replace(kernel, body=body))


def without_queues(kernel: ir.Kernel) -> ir.Kernel:
    """A thread that marches along an axis loads its planes anew, so that others can follow them."""
    blocks, digits, work = parts_of(plain := without_own_arrays(kernel) or kernel)
    places = [n for n, s in enumerate(work) if isinstance(s, ir.For) and synchronises(s.body)]
    if len(places) != 1 or not isinstance(loop := work[places[0]], ir.For):
        return kernel
    before, after = work[: places[0]], work[places[0] + 1 :]
    carried = exposed(loop.body) & assigned(loop.body).keys()
    if loop.proceed != ir.TRUE or not 0 < len(carried) <= MOST_CARRIED:
        return kernel
    parts = without_rotation(before, loop, after, facts_inside([*blocks, *digits]), partly=True)
    if not parts or parts[0] == loop:
        return kernel
    return simplify(with_work(plain, (*before, parts[0], *parts[1])))


def _with_last_trip_apart(loop: ir.For) -> ir.Body:
    """If only that one can leave early, as it does to skip a copy that nobody would read."""
    count = regular_trips(replace(loop, proceed=ir.TRUE))
    if not isinstance(loop.proceed, ir.Var) or count is None or not Facts().ensures(count - 1):
        return (loop,)
    others = replace(loop, count=narrowed(count - 1), proceed=ir.TRUE)
    others = replace(others, body=folded(loop.body, Facts().inside(others)))
    if loop.proceed.name in assigned(others.body):
        return (loop,)
    return (ir.If(loop.proceed, (others, *trips_at(loop, [others.count]))),)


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
