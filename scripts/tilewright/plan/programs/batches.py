"""Estimates what happens where a program's launches advance through their rows together.

A launch follows each earlier one whose data it needs at some distance, its *lag*, which is a share
of the whole way. A batch ends where a launch could not start until another has all but finished.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from math import floor

from tilewright.analysis.programs.sweeps import Sweep, Use, Work, lead
from tilewright.analysis.programs.trace import Trace
from tilewright.transforms.programs.sites import Site

FOLLOWED_RUNS = 128  # of each site. Later ones are taken to be more of the same.
SWEEPING = 0.1  # the least pace of a launch that moves through its arrays
UNBOUNDED = 0.25  # a step in the lags that ends a batch


@dataclass(frozen=True)
class Dependence:
    array: str
    lead: float
    sites: tuple[str, str]  # this and the next two: the earlier, then the later
    uses: tuple[Use, Use]
    sweeps: tuple[Sweep, Sweep]


@dataclass
class Stay:
    """One array in one batch."""

    is_fetched: bool  # its first launch reads it
    bytes: float = 0.0  # each element counted once
    written_bytes: float = 0.0
    swept_bytes: int = 0  # by one launch
    window_bytes: int = 0
    lags: list[float] = field(default_factory=list)

    @property
    def skew(self) -> float:
        return max(self.lags) - min(self.lags) if self.lags else 0.0


@dataclass(eq=False)
class Batch:
    launches: Counter[str] = field(default_factory=Counter)
    stays: dict[str, Stay] = field(default_factory=dict)
    opening: list[str] = field(default_factory=list)  # the launches that bring in an array
    skew: float = 0.0
    ended_by: Dependence | None = None


@dataclass(frozen=True)
class _Launch:
    site: str
    arrays: tuple[str, ...]  # for each of the site's uses


class Batches:
    """Its arguments are the parts of a `ProgramSurvey` with the same names."""

    def __init__(
        self,
        trace: Trace,
        sites: Mapping[str, Site],
        work: Mapping[str, Work],
        drift: Mapping[tuple[str, str], float],
    ) -> None:
        self.work, self.drift, self.paces = work, drift, _paces(sites, work)
        self.followed = Counter[str]()
        numbers: dict[_Launch, int] = {}
        self._events: list[tuple[int, bool]] = []
        for event in trace.events:
            if self.followed[event.site] < FOLLOWED_RUNS:
                self.followed[event.site] += 1
                named = (use.array for use in work[event.site].uses)
                launch = _Launch(event.site, tuple(event.pointers.get(it, it) for it in named))
                number = numbers.setdefault(launch, len(numbers))
                self._events.append((number, event.after_host_access))
        self._launches = list(numbers)
        self._batch, self._dependence = cache(self._first_batch), cache(self._worst_dependence)

    def of(self, sites: Collection[str], most: int) -> Counter[Batch]:
        """The batches that these sites make, and how often each, if so many are queued at once."""
        found = Counter[Batch]()
        for run, count in Counter(self._runs(frozenset(sites))).items():
            for start in range(0, len(run), most):
                queued = run[start : start + most]
                while queued:
                    found[batch := self._batch(queued)] += count
                    queued = queued[batch.launches.total() :]
        return found

    def _runs(self, sites: frozenset[str]) -> Iterator[tuple[int, ...]]:
        """Launches in a row, with no other launch or access of the host's between them."""
        is_member, run = [launch.site in sites for launch in self._launches], list[int]()
        for number, after_host_access in self._events:
            if run and (after_host_access or not is_member[number]):
                yield tuple(run)
                run = []
            if is_member[number]:
                run.append(number)
        yield tuple(run)

    def _first_batch(self, numbers: tuple[int, ...]) -> Batch:
        batch, fronts = Batch(), list[float]()
        # By array and use: the lag of its last launch, and the chief cause of that.
        seen: dict[str, dict[tuple[str, int], tuple[float, Dependence | None]]] = defaultdict(dict)
        for launch in map(self._launches.__getitem__, numbers):
            lag, cause = 0.0, None
            for place, array in enumerate(launch.arrays):
                for earlier, (before, why) in seen[array].items():
                    found = self._dependence(array, earlier, (launch.site, place))
                    if found and before + found.lead > lag:
                        lag, cause = (
                            before + found.lead,
                            why if why and why.lead > found.lead else found,
                        )
            if self.paces[launch.site] >= SWEEPING:
                if fronts and lag - max(fronts) > UNBOUNDED:
                    batch.ended_by = cause
                    break
                fronts.append(lag)
            for place, array in enumerate(launch.arrays):
                seen[array][launch.site, place] = lag, cause
            self._add(batch, launch, lag)
        batch.skew = max(fronts) - min(fronts) if fronts else 0.0
        return batch

    def _add(self, batch: Batch, launch: _Launch, lag: float) -> None:
        uses = list(zip(launch.arrays, self.work[launch.site].uses, strict=True))
        fetched = {array for array, use in uses if use.kind != "store"}
        is_opening = False
        for array, use in uses:
            stay = batch.stays.setdefault(array, Stay(array in fetched))
            is_opening |= use.bytes > 2 * stay.bytes
            drift = self.drift.get((launch.site, use.array), 0) * use.bytes
            stay.bytes = max(stay.bytes + drift, use.bytes)
            if use.writes:
                stay.written_bytes = max(stay.written_bytes + drift, use.bytes)
            stay.window_bytes = max(stay.window_bytes, use.window_bytes)
            if self.paces[launch.site] >= SWEEPING and any(sweep.slope for sweep in use.sweeps):
                stay.swept_bytes = max(stay.swept_bytes, use.bytes)
                stay.lags.append(lag)
        batch.launches[launch.site] += 1
        batch.opening += [launch.site] * is_opening

    def _worst_dependence(
        self, array: str, earlier: tuple[str, int], later: tuple[str, int]
    ) -> Dependence | None:
        sites, work = (earlier[0], later[0]), self.work
        one, other = (work[site].uses[place] for site, place in (earlier, later))
        if one.kind == other.kind != "store":
            return None
        paces = self.paces[sites[0]], self.paces[sites[1]]
        leads = [
            (distance, (a, b))
            for a in one.sweeps
            for b in other.sweeps
            if (distance := lead(a, b, paces)) is not None
        ]
        if not leads:
            return None
        distance, sweeps = max(leads, key=lambda pair: pair[0])
        if min(paces) >= SWEEPING:  # What lies within a row needs no lag.
            row = max(pace / work[site].rows for site, pace in zip(sites, paces, strict=True))
            distance = floor(distance / row + 1e-6) * row
        return Dependence(array, distance, sites, (one, other), sweeps)


def _paces(sites: Mapping[str, Site], work: Mapping[str, Work]) -> Mapping[str, float]:
    """How far each site goes through its arrays, beside the site that goes furthest."""
    slopes = [
        (name, array, sweep.slope)
        for name, site in sites.items()
        for use in work[name].uses
        for array in site.pointers.arrays(use.array)
        for sweep in use.sweeps
        if sweep.slope
    ]
    furthest, paces = defaultdict[str, float](float), dict.fromkeys(sites, 0.0)
    for _, array, slope in slopes:
        furthest[array] = max(furthest[array], slope)
    largest: dict[str, tuple[float, float]] = {}
    for name, array, slope in slopes:
        largest[name] = max(largest.get(name, (0.0, 0.0)), (furthest[array], slope))
    return paces | {name: slope / whole for name, (whole, slope) in largest.items()}
