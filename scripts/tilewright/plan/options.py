"""The choices that a cost model offers a planner, and a planner's answer."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from math import inf
from operator import attrgetter, itemgetter

from tilewright.analysis.survey import Candidate
from tilewright.schedule.plans import CACHE
from tilewright.schedule.shapes import Shape

NEGLIGIBLE = 0.02  # of the kernel's time
FEW_SECTIONS = 8  # among more, the share is smaller, so that their sum stays negligible
MOST_SETS = 16  # of staged sections, that a bound looks through for one that needs chunks


@dataclass(frozen=True)
class Allocation:
    """One place where a section could live, under one shape, during a run of regions.

    Unless the shape is phased, the whole kernel is region 0.
    """

    level: str
    ms: float  # all that its accesses and copies would cost
    bytes: int = 0  # taken from that level
    per_chunk: bool = False  # copied anew for each chunk of a loop
    first: int = 0
    last: int = 0
    needs: tuple[str, ...] = ()  # among the option's `charges`
    pool: str = ""  # only allocations of one pool can take turns in the same bytes

    @property
    def regions(self) -> range:
        return range(self.first, self.last + 1)


Placed = Mapping[
    str, tuple[Allocation, ...]
]  # by section; each region that uses it is in one allocation


@dataclass(frozen=True)
class Option:
    """One shape, with what every section would cost under it."""

    shape: Shape
    ms: float  # the part that no placement changes
    capacities: Mapping[str, int]  # free bytes by level
    allocations: Mapping[
        str, tuple[Allocation, ...]
    ]  # by section; the first leaves all of it in the cache
    price: Callable[[Candidate], Iterable[Allocation]] | None = (
        None  # gives the allocations of any piece
    )
    barrier_ms: float = inf  # of stopping a block between two nests, if the shape allows that
    charges: Mapping[str, float] = field(
        default_factory=dict
    )  # paid once, if any allocation needs it

    def without_negligible(self) -> "Option":
        """Sections that cost next to nothing stay in the cache, so that they use up no plans."""
        if self.bound == inf:
            return self
        negligible = NEGLIGIBLE * self.bound * min(FEW_SECTIONS / max(len(self.allocations), 1), 1)
        return self.leaving(
            {
                name
                for name, allocations in self.allocations.items()
                if allocations[0].ms < negligible
            }
        )

    def leaving(self, sections: Collection[str]) -> "Option":
        """The option with these sections held in the cache."""
        if all(len(self.allocations.get(name, ())) < 2 for name in sections):
            return self
        allocations = {
            name: own[:1] if name in sections else own for name, own in self.allocations.items()
        }
        return replace(self, allocations=allocations)

    def cost(self, placed: Placed) -> float:
        allocations = [alloc for own in placed.values() for alloc in own]
        needs = {need for alloc in allocations for need in alloc.needs}
        charged = sum(ms for need, ms in self.charges.items() if need in needs)
        return self.ms + sum(alloc.ms for alloc in allocations) + charged

    def has_room(self, allocations: Collection[Allocation]) -> bool:
        return all(taken(allocations, level) <= room for level, room in self.capacities.items())

    @property
    def needs_chunked_allocation(self) -> bool:
        """Cutting a loop into chunks serves nothing otherwise."""
        return bool(self.shape.chunk) and not self.shape.lockstep

    def in_cache(self, section: str, first: int, last: int) -> tuple[Allocation, ...]:
        """The allocations that leave a section where it is, for its uses in these regions."""
        whole, *others = self.allocations[section]
        if first <= whole.first and whole.last <= last:
            return (whole,)
        return tuple(h for h in others if h.level == CACHE and first <= h.first <= last)

    def _usable(self, section: str) -> list[Allocation]:
        allocations = self.allocations[section]
        return [h for h in allocations if h.level == CACHE or h.bytes <= self.capacities[h.level]]

    @cached_property
    def unhindered(self) -> Placed:
        """The cheapest placement if each section had the levels to itself."""
        return {section: _cheapest_cover(self._usable(section)) for section in self.allocations}

    @cached_property
    def _cheapest(self) -> dict[str, tuple[float, float]]:
        """For each section, its cost in the cache and in the best other allocation that fits."""
        return {
            section: (
                allocations[0].ms,
                min((h.ms for h in self._usable(section)[1:]), default=inf),
            )
            for section, allocations in self.allocations.items()
        }

    @cached_property
    def bound(self) -> float:
        """No plan with this shape costs less."""
        if min(self.capacities.values(), default=0) < 0:
            return inf
        if self.shape.phased:
            return self.ms + sum(alloc.ms for own in self.unhindered.values() for alloc in own)
        return self.ms + sum(map(min, self._cheapest.values()))

    @cached_property
    def _favourite(self) -> tuple[frozenset[str], list[tuple[float, str]]]:
        """The sections that `bound` stages, and what changing each choice adds, least first."""
        choices = self._cheapest.items()
        staged = frozenset(name for name, (left, moved) in choices if moved < left)
        return staged, sorted((abs(left - moved), name) for name, (left, moved) in choices)

    def bound_without(self, excluded: Collection[frozenset[str]]) -> float:
        """`bound`, when none of these sets of sections may be the staged one."""
        return self.bound if self.shape.phased else self.bound + self._staging(excluded)[0]

    def relaxed(self, excluded: Collection[frozenset[str]]) -> tuple[float, Placed]:
        """`bound_without`, and the placement behind it. Its sections may not fit together."""
        if self.shape.phased:
            return self.bound, self.unhindered
        added, staged = self._staging(excluded)
        by_time = attrgetter("ms")
        return self.bound + added, {
            name: (min(self._usable(name)[1:], key=by_time),) if name in staged else own[:1]
            for name, own in self.allocations.items()
        }

    def _staging(self, excluded: Collection[frozenset[str]]) -> tuple[float, frozenset[str]]:
        """The cheapest set of sections that may be staged, and what it adds to `bound`."""
        staged, regrets = self._favourite
        pending = [(0.0, 0, staged)]  # the sets, cheapest first
        for tries in count():
            if not pending:
                break
            pending.remove(cheapest := min(pending, key=itemgetter(0)))
            added, first, staged = cheapest
            if staged not in excluded and (tries >= MOST_SETS or self._uses_chunks(staged)):
                return added, staged
            for place, (regret, name) in enumerate(regrets[first:], first):
                if regret < inf:
                    pending.append((added + regret, place + 1, staged ^ {name}))
        return inf, frozenset()

    def _uses_chunks(self, staged: frozenset[str]) -> bool:
        """Whether the shape's chunks, if it has any, could serve one of these sections."""
        offered = (alloc for name in staged for alloc in self.allocations[name])
        return not self.needs_chunked_allocation or any(alloc.per_chunk for alloc in offered)


@dataclass(frozen=True)
class Solution:
    option: Option
    placed: Placed
    status: str  # "optimal"; "feasible" when time ran out; "heuristic" from the greedy planner
    gap: float  # the share of `ms` by which the optimum may be lower

    @cached_property
    def ms(self) -> float:
        return self.option.cost(self.placed)

    @property
    def allocations(self) -> list[Allocation]:
        return [alloc for own in self.placed.values() for alloc in own]

    @cached_property
    def staged(self) -> frozenset[str]:
        placed = self.placed.items()
        return frozenset(name for name, own in placed if any(h.level != CACHE for h in own))


def taken(allocations: Iterable[Allocation], level: str) -> int:
    """The bytes of a level that they need: for each pool, the most in any one region."""
    pools: dict[str, Counter[int]] = defaultdict(Counter)
    for alloc in allocations:
        for region in alloc.regions if alloc.level == level else ():
            pools[alloc.pool][region] += alloc.bytes
    return sum(max(pool.values()) for pool in pools.values())


def _cheapest_cover(allocations: list[Allocation]) -> tuple[Allocation, ...]:
    uses = sorted({alloc.first for alloc in allocations})
    best: dict[int, tuple[float, tuple[Allocation, ...]]] = {}  # from each use to the last
    for use in reversed(uses):
        covers = []
        for alloc in (alloc for alloc in allocations if alloc.first == use):
            ms, rest = next((best[later] for later in uses if later > alloc.last), (0.0, ()))
            covers.append((alloc.ms + ms, (alloc, *rest)))
        best[use] = min(covers, key=lambda cover: cover[0])
    return best[uses[0]][1]
