"""Puts blocks of trips into the host's loop, behind a test of all that their proof assumes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from tilewright import ir
from tilewright.analysis.effects import used
from tilewright.analysis.indices.assumptions import condensed, recording
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.programs.trace import trace_of
from tilewright.ir.build import Names, all_of, integer
from tilewright.ir.walk import map_bodies, rewrite_each, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.plain import apart_from
from tilewright.transforms.programs.common.touches import at_line
from tilewright.transforms.programs.common.uses import uses
from tilewright.transforms.programs.common.view import View
from tilewright.transforms.programs.deferral.guard import in_every_trip
from tilewright.transforms.programs.deferral.launches import Launches
from tilewright.transforms.programs.deferral.loop import Loop, loop_around, nest_of, size_of
from tilewright.transforms.programs.deferral.sets import Points, Space, in_any_trip
from tilewright.transforms.programs.deferral.split import Split
from tilewright.transforms.programs.deferral.update import Update
from tilewright.transforms.programs.sites import sites_of


def defer_updates(view: View, site: str, depth: int) -> ir.Kernel:
    """The original launches remain, under their names, for the trips that make no whole block."""
    if depth < 2:
        raise Illegal("a block has at least two trips")
    launch, names = view.launch(site), view.names()
    loop = loop_around(view.sites[site])
    _require_launches_alone(view, loop, launch)
    trace = trace_of(view.program, view.problem.scalars)
    sites, space = sites_of(view.program, view.problem, trace), Space(loop, depth)
    events = [it for it in trace.events if it.site == site] or [trace.untaken[site]]
    scale = max(view.problem.sizes.values(), default=1)
    values = events[len(events) // 2].values
    counter = size_of(loop.counter, values, scale)
    with recording() as assumed:
        needs = loop.conditions(values, scale)
        nests = {it.kernel.name: nest_of(sites[it.kernel.name]) for it in loop.launches}
        nests[site] = apart_from(nests[site], view.host_names)
        names.taken |= Names(nests[site]).taken
        needs += (-it.value + it.most for it in assumed if not it.is_room)
        split = Split(space, nests, site, _known(space, needs))
        update = Update(split, names)
        launches = Launches(view.program, update, names)
        frame, core, context = launches.frame(), launches.core(), launches.context()
    launches.require_lengths()
    later = [-it.value + it.most for it in condensed(assumed)]
    later.append(-Polynomial.of(counter) + counter.limits[1])  # It does not wrap within a block.
    more = (form for form in dict.fromkeys([*needs, *later]) if not _follows(split, form))
    test = all_of([context, *(in_every_trip(space, form) for form in more)])

    def in_trip(old: ir.LaunchKernel) -> ir.Body:
        if old.kernel.name == site:
            return frame
        name = names.fresh(f"{old.kernel.name}_frame")
        on_gpu = old.kernel.on_gpu and replace(old.kernel.on_gpu, name=name)
        return (replace(old, kernel=replace(old.kernel, name=name, on_gpu=on_gpu)),)

    old, trip = loop.statement, launches.trip
    trips = rewrite_each(ir.LaunchKernel, old.body, in_trip)
    trips += (ir.Assign(trip, ir.Binary("+", trip, integer(1))),)
    block = (
        ir.Assign(launches.first, loop.counter),
        ir.Assign(trip, integer(0)),
        ir.While(ir.Binary("<", trip, integer(depth)), trips, position=old.position),
        *core,
    )
    new = replace(old, body=(ir.If(test, block, old.body, position=old.position),))
    frees = (ir.Free(it.array) for it in launches.allocations)
    body = _replaced(view.program.body, old, (*launches.allocations, new, *frees))
    return replace(view.program, body=body)


def sites_to_defer(view: View) -> Iterator[str]:
    """Those that follow a loop's counter, and read an array that they write."""
    for site, launch in view.launches.items():
        if uses(launch).read & uses(launch).written:
            with suppress(Illegal):
                if loop_around(view.sites[site]).counter.name in used((launch,)):
                    yield site


def _require_launches_alone(view: View, loop: Loop, launch: ir.LaunchKernel) -> None:
    """The host must keep away from the launch's arrays, and no array may have two names."""
    arrays, pointers = set[str](), view.pointers(launch)
    for stmt in statements(loop.statement.body):
        arrays |= (own := uses(stmt)).touched
        shared = own.touched & uses(launch).written | own.written & uses(launch).read
        if shared and not isinstance(stmt, ir.LaunchKernel):
            raise Illegal(f"the host uses `{min(shared)}` between the trips{at_line(stmt)}")
    for one, other in combinations(sorted(arrays), 2):
        if loop.written & {one, other} and pointers.may_alias(one, other):
            raise Illegal(f"`{one}` and `{other}` may be one array{at_line(launch)}")


def _known(space: Space, needs: Sequence[Polynomial]) -> Points:
    """The sizes at which those that isl can express hold in every trip."""
    texts = sorted({f"{text} >= 0" for text in map(space.text, needs) if text})
    failing = in_any_trip(space.points() - space.points(*texts)).remove_divs()
    return (space.points() - failing).coalesce()


def _follows(split: Split, form: Polynomial) -> bool:
    text = split.space.text(form)
    return bool(text and split.context <= split.space.points(f"{text} >= 0"))


def _replaced(body: ir.Body, old: ir.Stmt, new: ir.Body) -> ir.Body:
    def statement(stmt: ir.Stmt) -> ir.Body:
        return new if stmt is old else (map_bodies(stmt, lambda it: _replaced(it, old, new)),)

    return tuple(one for stmt in body for one in statement(stmt))
