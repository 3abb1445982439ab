"""Who wins the finals. A heat picks the contender and a duel measures it, so luck isn't counted."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tilewright.measure.sampling import Speedup, compare

Times = Sequence[Sequence[float]]  # of each entrant, in each round


@dataclass(frozen=True)
class Duel:
    speedup: Speedup  # exactly 1 where the baseline is kept
    why_kept: str = ""
    against: Speedup | None = None  # of the one that is kept, over the user's own function


def order_of_heat(times: Times) -> list[int]:
    """The entrants' numbers, the fastest first."""
    return sorted(range(len(times)), key=lambda entrant: statistics.median(times[entrant]))


def judge_duel(times: Times, against: Sequence[float] = ()) -> Duel:
    """The baseline's times come first. Then come the contender's, if there is one."""
    duel = _judged(times)
    kept = times[0 if duel.why_kept else 1]
    return replace(duel, against=compare(against, kept)) if against else duel


def _judged(times: Times) -> Duel:
    baseline_ms = statistics.median(times[0])
    even = Speedup(baseline_ms, baseline_ms, low=1.0, high=1.0)
    if len(times) == 1:
        return Duel(even, "no other variant passed")
    if (speedup := compare(*times)).low <= 1:
        span = f"{speedup.low:.2f}x to {speedup.high:.2f}x"
        return Duel(even, f"the best other variant is not clearly faster ({span})")
    return Duel(speedup)
