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
        return self.leaving({name for name, homes in self.homes.items() if homes[0].ms < trifle})

    def leaving(self, sections: Collection[str]) -> "Option":
        """The option with these sections held in the cache."""
        homes = {name: own[:1] if name in sections else own for name, own in self.homes.items()}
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
        least = self.ms + sum(map(min, self._cheapest.values()))
        return least if min(self.capacities.values(), default=0) >= 0 else inf

    @cached_property
    def _favourite(self) -> tuple[frozenset[str], list[tuple[float, str]]]:
        """The sections that `bound` stages, and what changing each choice adds, least first."""
        choices = self._cheapest.items()
        staged = frozenset(name for name, (left, moved) in choices if moved < left)
        return staged, sorted((abs(left - moved), name) for name, (left, moved) in choices)

    def bound_without(self, excluded: Collection[frozenset[str]]) -> float:
        """`bound`, when none of these sets of sections may be the staged one."""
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
