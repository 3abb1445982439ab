"""A few launches that stand for all that an emitted program makes at its configured scalars.

They serve estimates, so that a program is counted and timed as its kernels would be.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tilewright.analysis.programs.pointers import allocations_in
from tilewright.analysis.programs.trace import Event, trace_of, value_of
from tilewright.emit.emitted import Emitted, Parts
from tilewright.emulator.memory import Array, allocate
from tilewright.ir import Launch, Problem, Triple
from tilewright.transforms.programs.sites import Site, sites_of

_CLASSES = 3  # of each site's launches, by their size
_MOST_LOOKED_AT = 96  # of a site's launches, at even steps


@dataclass(frozen=True)
class Typical:
    """A kernel with its own problem."""

    emitted: Emitted
    problem: Problem
    arrays: Mapping[str, str]  # the program's, for which each of its own stands
    count: float  # of the launches that it stands for

    def arrays_from(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """What the program allocates holds zeros."""
        return {
            p.name: inputs[whole]
            if (whole := self.arrays[p.name]) in inputs
            else allocate((self.problem.sizes[p.name],), p.type.value)
            for p in self.problem.kernel.parameters
            if p.is_array
        }


def typical_launches(problem: Problem, parts: Parts) -> Iterator[Typical]:
    trace = trace_of(parts.program, problem.scalars)
    events: dict[str, list[Event]] = defaultdict(list)
    for event in trace.events:
        events[event.site].append(event)
    for name, site in sites_of(parts.program, problem, trace).items():
        for event, share in _representatives(site, events[name]):
            yield _typical(site, event, share * site.runs, problem, parts)


def _representatives(site: Site, events: Sequence[Event]) -> Iterator[tuple[Event, float]]:
    """Each is the nearest to the mean size of its class, and has that class's share."""
    looked_at = events[:: -(-len(events) // _MOST_LOOKED_AT) or 1]
    sized = [(_threads(site, event), event) for event in looked_at]
    sized = sorted((pair for pair in sized if pair[0]), key=lambda pair: pair[0])
    sizes = np.array([size for size, _ in sized], float)
    for places in np.array_split(np.arange(len(sized)), min(_CLASSES, len(set(sizes))) or 1):
        if places.size:
            distances = abs(sizes[places] - sizes[places].mean())
            nearest = places[distances == distances.min()]
            yield sized[nearest[nearest.size // 2]][1], places.size / len(looked_at)


def _threads(site: Site, event: Event) -> int:
    axes = (*site.launch.grid, *site.launch.block)
    return prod(max(int(value_of(axis, event.values)), 0) for axis in axes)


def _typical(site: Site, event: Event, count: float, whole: Problem, parts: Parts) -> Typical:
    def triple(axes: Sequence[int]) -> Triple:
        x, y, z = axes
        return x, y, z

    launch, values, own = site.launch, event.values, site.problem
    shape = [int(value_of(it, values)) for it in (*launch.grid, *launch.block, launch.shared_bytes)]
    arrays = {name: event.pointers.get(name, name) for name in own.sizes}
    allocations = allocations_in(parts.program.body)
    sizes = {
        name: int(value_of(allocations[it].count, values)) if it in allocations else whole.sizes[it]
        for name, it in arrays.items()
    }
    problem = replace(
        own,
        scalars={name: values.get(name, value) for name, value in own.scalars.items()},
        sizes=sizes,
        launch=Launch(triple(shape[:3]), triple(shape[3:6]), shape[6]),
    )
    *tuned, last = parts.versions[site.name]
    suited = (it for it in tuned if it.specialisation and it.specialisation.admits(problem.scalars))
    return Typical(next(suited, last), problem, arrays, count)
