"""Tunes one kernel down a ladder of shares, after Lu et al., "ConCo" (2025).

Each rung first times the best variants of the rung above, whose binaries exist, and then compiles
only a few of its own. At the end every rung's winner is timed on every share.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

from tilewright.colocate.shares import rungs
from tilewright.schedule.variants import Variant
from tilewright.tune.search.space import space_of
from tilewright.tune.search.strategies import propose

Times = Mapping[str, float | None]  # by variant; None where it failed

CARRIED = 8
_FRESH_PER_BUDGET = 1 / 6


@dataclass
class Ladder:
    slots: int
    candidates: Callable[[int], Sequence[Variant]]  # for a count of slots, in the planner's order
    time: Callable[[Sequence[Variant], int], Times]  # compiles a variant only once
    table: dict[int, dict[str, float | None]] = field(default_factory=dict)  # by count of slots
    _known: dict[str, Variant] = field(default_factory=dict)

    def climb(self, leaders: Sequence[Variant], fresh: int, seed: int) -> dict[str, int]:
        """The rung that each winner won on. `leaders` are the solo search's best, winner first.

        A rung compiles at most `fresh` variants.
        """
        winners, carried = {leaders[0].name: self.slots}, leaders
        for count in rungs(self.slots):
            self._try(carried, count)
            if count < self.slots:
                self._search(count, fresh, seed)
            carried = self._ranking(count)[: len(leaders)] or carried
            winners.setdefault(carried[0].name, count)
        for count in range(1, self.slots + 1):
            self._try([self._known[name] for name in winners], count)
        return winners

    def _search(self, count: int, fresh: int, seed: int) -> None:
        """Half follow the planner, as it now sees the share, and the rest follow the surrogate."""
        variants = self.candidates(count)
        self._try([v for v in variants[:CARRIED] if v.name in self._known], count)
        unseen = [variant for variant in variants if variant.name not in self._known]
        followed = unseen[: -(-fresh // 2)]
        self._try(followed, count)
        space = space_of([v.choices for v in variants], [v.predicted_ms for v in variants])
        timed = self.table[count]
        results = {place: timed[v.name] for place, v in enumerate(variants) if v.name in timed}
        batch = propose(space, results, fresh - len(followed), seed)
        self._try([variants[place] for place in batch], count)

    def _try(self, variants: Sequence[Variant], count: int) -> None:
        timed = self.table.setdefault(count, {})
        self._known |= {variant.name: variant for variant in variants}
        timed |= self.time([variant for variant in variants if variant.name not in timed], count)

    def _ranking(self, count: int) -> list[Variant]:
        timed = self.table[count]
        passed = sorted(filter(timed.get, timed), key=lambda name: timed[name] or inf)
        return [self._known[name] for name in passed]


def fresh_per_rung(budget: int) -> int:
    return max(int(budget * _FRESH_PER_BUDGET), 1)
