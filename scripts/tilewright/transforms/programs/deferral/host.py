"""Puts blocks of trips into the host's loop, behind a test of all that their proof assumes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from tilewright import ir
from tilewright.analysis.effects import used, variables_in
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
from tilewright.transforms.programs.sites import sites_of


def defer_updates(view: View, site: str, depth: int) -> ir.Kernel:
    """The original launches remain, under their names, for the trips that make no whole block."""
    if depth < 2:
        raise Illegal("a block has at least two trips")
    launch = view.launch(site)
    loop = loop_around(view.sites[site])
    _require_launches_alone(view, loop, launch)
    trips, old = _Trips(view, loop, site), loop.statement
    test, launches = trips.proved(depth)
    launches.require_lengths()
    block, rest = trips.block(launches), old.body
    if not any(loop.counter.name in variables_in(axis) for axis in launch.grid):
        with suppress(Illegal):  # A trip that is left over should not start a grid of idle threads.
            rest = (ir.If(*trips.single(), old.body, position=old.position),)
    new = replace(old, body=(ir.If(test, block, rest, position=old.position),))
    frees = (ir.Free(it.array) for it in launches.allocations)
    body = _replaced(view.program.body, old, (*launches.allocations, new, *frees))
    return replace(view.program, body=body)


class _Trips:
    """What the nests assume of the host's variables must not reach the program's launcher."""

    def __init__(self, view: View, loop: Loop, site: str) -> None:
        self.program, self.loop, self.site, self.names = view.program, loop, site, view.names()
        trace = trace_of(view.program, view.problem.scalars)
        sites = sites_of(view.program, view.problem, trace)
        events = [it for it in trace.events if it.site == site] or [trace.untaken[site]]
        values, scale = events[len(events) // 2].values, max(view.problem.sizes.values(), default=1)
        self.counter = size_of(loop.counter, values, scale)
        with recording() as self.assumed:
            self.needs = loop.conditions(values, scale)
            self.nests = {it.kernel.name: nest_of(sites[it.kernel.name]) for it in loop.launches}
            self.nests[site] = apart_from(self.nests[site], view.host_names)
        self.needs += (-it.value + it.most for it in self.assumed if not it.is_room)
        self.names.taken |= Names(self.nests[site]).taken

    def proved(self, depth: int) -> tuple[ir.Expr, Launches]:
        """The host's test for a block of so many trips, and its launches."""
        space = Space(self.loop, depth)
        with recording() as assumed:
            split = Split(space, self.nests, self.site, _known(space, self.needs))
            launches = Launches(self.program, split, self.names)
        forms = [*self.needs, *(-it.value + it.most for it in condensed(assumed | self.assumed))]
        forms.append(-Polynomial.of(self.counter) + self.counter.limits[1])  # It does not wrap.
        with recording():  # Taking a size apart assumes again what making it did.
            more = [
                in_every_trip(space, it) for it in dict.fromkeys(forms) if not _follows(split, it)
            ]
        return all_of([launches.context, *more]), launches

    def block(self, launches: Launches) -> ir.Body:
        trip, depth = launches.trip, integer(launches.space.depth)
        step = ir.Assign(trip, ir.Binary("+", trip, integer(1)))
        body, at = (*self._trip(launches.frame, "frame"), step), self.loop.statement.position
        trips = ir.While(ir.Binary("<", trip, depth), body, position=at)
        return *self._start(launches), trips, *launches.core

    def single(self) -> tuple[ir.Expr, ir.Body]:
        """A test, and one trip whose grid holds only the work-items that store."""
        test, launches = self.proved(1)
        return test, self._start(launches) + self._trip(launches.frame, "rest")

    def _start(self, launches: Launches) -> ir.Body:
        return ir.Assign(launches.first, self.loop.counter), ir.Assign(launches.trip, integer(0))

    def _trip(self, own: ir.Body, kind: str) -> ir.Body:
        def renamed(old: ir.LaunchKernel) -> ir.Body:
            if old.kernel.name == self.site:
                return own
            name = self.names.fresh(f"{old.kernel.name}_{kind}")
            on_gpu = old.kernel.on_gpu and replace(old.kernel.on_gpu, name=name)
            return (replace(old, kernel=replace(old.kernel, name=name, on_gpu=on_gpu)),)

        return rewrite_each(ir.LaunchKernel, self.loop.statement.body, renamed)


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
