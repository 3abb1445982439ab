"""The choices that a cost model offers the integer program."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from tilewright.recipes.plans import CACHE, Shape

TRIFLE = 0.02  # of the kernel's time


@dataclass(frozen=True)
class Home:
    """One place where a section could live, under one shape."""

    level: str
    ms: float  # all that its accesses and copies would cost
    bytes: int = 0  # taken from that level
    per_chunk: bool = False  # copied anew for each chunk of the main loop


@dataclass(frozen=True)
class Option:
    """One shape, with what every section would cost under it."""

    shape: Shape
    ms: float  # the part that no placement changes
    capacities: Mapping[str, int]  # free bytes by level
    homes: Mapping[str, tuple[Home, ...]]  # by section; the first leaves it in the cache

    def without_trifles(self) -> "Option":
        """Sections that cost next to nothing stay in the cache, so that they use up no plans."""
        trifle = TRIFLE * self.bound
        homes = {name: own[:1] if own[0].ms < trifle else own for name, own in self.homes.items()}
        return replace(self, homes=homes)

    @cached_property
    def _cheapest(self) -> dict[str, tuple[float, float]]:
        """For each section, its cost in the cache and in the best other home that could hold it."""
        return {
            section: (
                homes[0].ms,
                min(
                    (
                        h.ms
                        for h in homes
                        if h.level != CACHE and h.bytes <= self.capacities[h.level]
                    ),
                    default=inf,
                ),
            )
            for section, homes in self.homes.items()
        }

    @cached_property
    def bound(self) -> float:
        """No plan with this shape costs less."""
        return self.ms + sum(map(min, self._cheapest.values()))

    @cached_property
    def _favourite(self) -> tuple[frozenset[str], float]:
        """The sections that `bound` stages, and the least that any other choice adds."""
        staged = frozenset(name for name, (left, moved) in self._cheapest.items() if moved < left)
        return staged, min(
            (abs(left - moved) for left, moved in self._cheapest.values()), default=inf
        )

    def bound_without(self, excluded: Collection[frozenset[str]]) -> float | None:
        """`bound`, when these sets of sections may not be the staged ones; None if all are out."""
        staged, regret = self._favourite
        if staged not in excluded:
            return self.bound
        return self.bound + regret if regret < inf else None
