"""The choices that a cost model offers a planner, and a planner's answer."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf

from tilewright.analysis.survey import Candidate
from tilewright.recipes.plans import CACHE, Shape

TRIFLE = 0.02  # of the kernel's time
FEW_SECTIONS = 8  # among more, a trifle is smaller, or their sum would be none


@dataclass(frozen=True)
class Home:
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
    pool: str = ""  # only homes of one pool can take turns in the same bytes

    @property
    def regions(self) -> range:
        return range(self.first, self.last + 1)


Placed = Mapping[str, tuple[Home, ...]]  # by section; each region that uses it is in one home


@dataclass(frozen=True)
class Option:
    """One shape, with what every section would cost under it."""

    shape: Shape
    ms: float  # the part that no placement changes
    capacities: Mapping[str, int]  # free bytes by level
    homes: Mapping[str, tuple[Home, ...]]  # by section; the first leaves all of it in the cache
    price: Callable[[Candidate], Iterable[Home]] | None = None  # gives the homes of any piece
    meeting_ms: float = inf  # of stopping a block between two nests, if the shape allows that
    charges: Mapping[str, float] = field(default_factory=dict)  # paid once, if any home needs it

    def without_trifles(self) -> "Option":
        """Sections that cost next to nothing stay in the cache, so that they use up no plans."""
        if self.bound == inf:
            return self
        trifle = TRIFLE * self.bound * min(FEW_SECTIONS / max(len(self.homes), 1), 1)
        return self.leaving({name for name, homes in self.homes.items() if homes[0].ms < trifle})

    def leaving(self, sections: Collection[str]) -> "Option":
        """The option with these sections held in the cache."""
        homes = {name: own[:1] if name in sections else own for name, own in self.homes.items()}
        return replace(self, homes=homes)

    def cost(self, placed: Placed) -> float:
        homes = [home for own in placed.values() for home in own]
        needs = {need for home in homes for need in home.needs}
        charged = sum(ms for need, ms in self.charges.items() if need in needs)
        return self.ms + sum(home.ms for home in homes) + charged

    def has_room(self, homes: Collection[Home]) -> bool:
        return all(taken(homes, level) <= room for level, room in self.capacities.items())

    @property
    def needs_chunked_home(self) -> bool:
        """Cutting a loop into chunks serves nothing otherwise."""
        return bool(self.shape.chunk) and not self.shape.lockstep

    def in_cache(self, section: str, first: int, last: int) -> tuple[Home, ...]:
        """The homes that leave a section where it is, for those of its uses in these regions."""
        whole, *others = self.homes[section]
        if first <= whole.first and whole.last <= last:
            return (whole,)
        return tuple(h for h in others if h.level == CACHE and first <= h.first <= last)

    def _usable(self, section: str) -> list[Home]:
        homes = self.homes[section]
        return [h for h in homes if h.level == CACHE or h.bytes <= self.capacities[h.level]]

    @cached_property
    def unhindered(self) -> Placed:
        """The cheapest placement if each section had the levels to itself."""
        return {section: _cheapest_cover(self._usable(section)) for section in self.homes}

    @cached_property
    def _cheapest(self) -> dict[str, tuple[float, float]]:
        """For each section, its cost in the cache and in the best other home that could hold it."""
        return {
            section: (homes[0].ms, min((h.ms for h in self._usable(section)[1:]), default=inf))
            for section, homes in self.homes.items()
        }

    @cached_property
    def bound(self) -> float:
        """No plan with this shape costs less."""
        if min(self.capacities.values(), default=0) < 0:
            return inf
        if self.shape.phased:
            return self.ms + sum(home.ms for own in self.unhindered.values() for home in own)
        return self.ms + sum(map(min, self._cheapest.values()))

    @cached_property
    def _favourite(self) -> tuple[frozenset[str], list[tuple[float, str]]]:
        """The sections that `bound` stages, and what changing each choice adds, least first."""
        choices = self._cheapest.items()
        staged = frozenset(name for name, (left, moved) in choices if moved < left)
        return staged, sorted((abs(left - moved), name) for name, (left, moved) in choices)

    def bound_without(self, excluded: Collection[frozenset[str]]) -> float:
        """`bound`, when none of these sets of sections may be the staged one."""
        if self.shape.phased or not excluded:
            return self.bound
        staged, regrets = self._favourite
        pending = [(0.0, 0, staged)]  # the sets, cheapest first
        while pending:
            added, first, staged = min(pending, key=lambda entry: entry[0])
            if staged not in excluded:
                return self.bound + added
            pending.remove((added, first, staged))
            for place, (regret, name) in enumerate(regrets[first:], first):
                pending.append((added + regret, place + 1, staged ^ {name}))
        return inf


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
    def homes(self) -> list[Home]:
        return [home for own in self.placed.values() for home in own]

    @cached_property
    def staged(self) -> frozenset[str]:
        placed = self.placed.items()
        return frozenset(name for name, own in placed if any(h.level != CACHE for h in own))


def taken(homes: Iterable[Home], level: str) -> int:
    """The bytes of a level that these homes need: for each pool, the most in any one region."""
    pools: dict[str, Counter[int]] = defaultdict(Counter)
    for home in homes:
        for region in home.regions if home.level == level else ():
            pools[home.pool][region] += home.bytes
    return sum(max(pool.values()) for pool in pools.values())


def _cheapest_cover(homes: list[Home]) -> tuple[Home, ...]:
    uses = sorted({home.first for home in homes})
    best: dict[int, tuple[float, tuple[Home, ...]]] = {}  # from each use to the last
    for use in reversed(uses):
        covers = []
        for home in (home for home in homes if home.first == use):
            ms, rest = next((best[later] for later in uses if later > home.last), (0.0, ()))
            covers.append((home.ms + ms, (home, *rest)))
        best[use] = min(covers, key=lambda cover: cover[0])
    return best[uses[0]][1]
