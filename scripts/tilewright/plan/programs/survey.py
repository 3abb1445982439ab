"""What the planner knows of a program at its configured scalars. All of it is an estimate."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import prod
from statistics import fmean

from tilewright import ir
from tilewright.analysis.effects import is_free, touched_arrays
from tilewright.analysis.programs.pointers import allocations_in
from tilewright.analysis.programs.sweeps import Work, work_of
from tilewright.analysis.programs.trace import Event, trace_of, value_of
from tilewright.ir.walk import rewrite_each
from tilewright.plan.programs.batches import Batches
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import FIXED
from tilewright.transforms.programs.sites import Site, sites_of

LONGEST_GROUP = 32  # sites, unless they are a whole loop
SAMPLED_RUNS = 8  # of a site whose launches differ in size

Works = dict[tuple[object, ...], Work]


class ProgramSurvey:
    """`program` is in normal form. Surveys of one problem may share their `known` work."""

    def __init__(self, problem: ir.Problem, program: ir.Kernel, known: Works | None = None) -> None:
        self.problem, self.program = problem, program
        self.trace = trace_of(program, problem.scalars)
        self.sites: Mapping[str, Site] = sites_of(program, problem, self.trace)
        self._known = {} if known is None else known
        self._events: dict[str, list[Event]] = defaultdict(list)
        for event in self.trace.events:
            self._events[event.site].append(event)

    @cached_property
    def work(self) -> dict[str, Work]:
        """Of each site's typical launch."""
        return {name: self._work(site.problem) for name, site in self.sites.items()}

    def _work(self, problem: ir.Problem) -> Work:
        key = problem.kernel, tuple(problem.scalars.items()), problem.launch
        if key not in self._known:
            self._known[key] = work_of(_plain(problem), problem.sizes)
        return self._known[key]

    @cached_property
    def runs(self) -> dict[str, float]:
        """How many typical launches each site's launches are worth."""
        return {name: self._runs(site) for name, site in self.sites.items()}

    def _runs(self, site: Site) -> float:
        if not (events := self._events[site.name]) or not site.varying:
            return site.runs
        places = (len(events) * (2 * n + 1) // (2 * SAMPLED_RUNS) for n in range(SAMPLED_RUNS))
        blocks = fmean(
            prod(max(value_of(axis, events[place].values), 0) for axis in site.launch.grid)
            for place in places
        )
        return site.runs * blocks / site.problem.launch.blocks

    @cached_property
    def drift(self) -> dict[tuple[str, str], float]:
        """By site and array: the share of what a launch touches that its last launch did not."""
        found = {}
        for name, site in self.sites.items():
            if not site.varying or len(events := self._events[name]) < 2:
                continue
            before = events[len(events) // 2 - 1].values
            scalars = {n: before.get(n, value) for n, value in site.problem.scalars.items()}
            earlier = _spans(self._work(replace(site.problem, scalars=scalars)))
            for array, (low, high) in _spans(self.work[name]).items():
                start, end = earlier.get(array, (low, high))
                kept = max(min(high, end) - max(low, start) + 1, 0)
                found[name, array] = 1 - kept / (high - low + 1)
        return found

    @cached_property
    def batches(self) -> Batches:
        return Batches(self.trace, self.sites, self.work, self.drift)

    @cached_property
    def array_bytes(self) -> dict[str, int]:
        """Of the arguments, and of the allocations on the device."""
        given = (p for p in self.program.parameters if p.is_array)
        found = {p.name: self.problem.sizes[p.name] * p.type.size for p in given}
        for name, it in allocations_in(self.program.body).items():
            if not it.on_host:
                users = [events for site in self.users[name] if (events := self._events[site])]
                values = users[0][len(users[0]) // 2].values if users else self.problem.scalars
                found[name] = max(int(value_of(it.count, values)), 0) * it.type.size
        return found

    @cached_property
    def users(self) -> dict[str, list[str]]:
        """The sites that may touch each array, in source order."""
        found = defaultdict(list)
        for name, site in self.sites.items():
            named = touched_arrays(site.launch.kernel.body) & site.problem.sizes.keys()
            for array in set[str]().union(*map(site.pointers.arrays, named)):
                found[array].append(name)
        return found

    @cached_property
    def temporaries(self) -> list[str]:
        """The arrays whose final contents nobody reads."""
        kept = {p.name for p in self.program.parameters} - self.problem.scratch
        return [name for name in self.array_bytes if name not in kept]

    @cached_property
    def host_arrays(self) -> set[str]:
        """Those that the host's own code touches."""
        return touched_arrays(rewrite_each(ir.LaunchKernel, self.program.body, lambda _: ()))

    @cached_property
    def loops(self) -> list[tuple[str, ...]]:
        """The sites in each of the host's loops."""
        found: dict[int, tuple[str, ...]] = defaultdict(tuple)
        for name, site in self.sites.items():
            for stmt in site.around:
                if isinstance(stmt, ir.While):
                    found[id(stmt)] += (name,)
        return list(dict.fromkeys(found.values()))

    def stretches(self) -> Iterator[tuple[str, ...]]:
        """The sets of sites that could run as a group, each in the order in which it would.

        They are neighbours in the source, and hold all of a loop or lie inside it. Inside a loop,
        they may wrap around from its end to its start.
        """
        names, loops = tuple(self.sites), [set(loop) for loop in self.loops]
        seen = set[frozenset[str]]()
        straight = (names[a:b] for a in range(len(names)) for b in range(a + 1, len(names) + 1))
        wrapped = (
            loop[a:] + loop[:b]
            for loop in self.loops
            for a in range(len(loop))
            for b in range(1, a)
        )
        for stretch in (*straight, *wrapped):
            own = frozenset(stretch)
            is_short = len(own) <= LONGEST_GROUP or own in loops or len(own) == len(names)
            nests = all(own <= loop or own >= loop or own.isdisjoint(loop) for loop in loops)
            if is_short and nests and own not in seen:
                seen.add(own)
                yield stretch

    def step_of(self, stretch: tuple[str, ...]) -> tuple[int, int]:
        """The launches of one trip and the number of trips, of the busiest loop that it holds."""
        held = [loop for loop in self.loops if set(loop) <= set(stretch)]
        counts = Counter({name: self.sites[name].runs for name in stretch})
        if not (trips := max((counts[name] for loop in held for name in loop), default=0)):
            return len(stretch), 1
        busiest = next(loop for loop in held if any(counts[name] == trips for name in loop))
        return max(sum(2 * counts[name] >= trips for name in busiest), 1), trips


def _plain(problem: ir.Problem) -> ir.Kernel:
    if not is_free(problem.kernel):
        with suppress(Illegal):
            return specialise(problem, replace(FIXED, undone=True))
    return specialise(problem)


def _spans(work: Work) -> dict[str, tuple[float, float]]:
    found: dict[str, tuple[float, float]] = {}
    for use in work.uses:
        for low, high in (sweep.span for sweep in use.sweeps):
            start, end = found.get(use.array, (low, high))
            found[use.array] = min(start, low), max(end, high)
    return found
