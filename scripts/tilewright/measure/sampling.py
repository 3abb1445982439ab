"""How many times to run something, and what its samples say. The same for every device."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Sampler = Callable[[], float]  # runs once and returns the milliseconds that it took

_STABLE_SPREAD = 0.02  # between the quartiles, over the median
_STABLE_SAMPLES = 10
_MOST_SAMPLES = 200
_BUDGET_MS = 120.0
_CLEARLY_SLOW = 1.5  # times the best so far
_BEHIND = 1.1  # Code whose best sample is this much slower needs no steady time.
_LONG_MS = 50.0  # beside a run this long, cold caches don't count
_TURN_MS = 40.0  # several of the scheduler's time slices
_TURN_SAMPLES = 9
_FEWEST_ROUNDS = 6  # five samples can't give a 95% interval for a median
_MOST_ROUNDS = 31
_RISK = 0.05


@dataclass(frozen=True)
class Timing:
    median_ms: float
    low_ms: float  # the quartiles
    high_ms: float
    samples: int
    noisy: bool = False  # other work took the cores meanwhile

    @property
    def spread(self) -> float:
        return (self.high_ms - self.low_ms) / self.median_ms


@dataclass(frozen=True)
class Speedup:
    """How many times faster a contender is than the baseline, with an interval."""

    baseline_ms: float
    contender_ms: float
    low: float
    high: float

    @property
    def ratio(self) -> float:
        return self.baseline_ms / self.contender_ms


def summarise(samples: Sequence[float]) -> Timing:
    if len(samples) == 1:
        return Timing(samples[0], samples[0], samples[0], 1)
    low, median, high = statistics.quantiles(samples, method="inclusive")
    return Timing(median, low, high, len(samples))


def time_until_stable(sampler: Sampler, best_ms: float | None) -> Timing:
    """Samples code that has run once before, on other arrays, in its check.

    It stops when the spread is stable, the budget is spent, or it is clear that this is not the
    fastest: `best_ms` is the least median so far.
    """
    samples = _warm_up(sampler)
    while not (samples and _enough(samples, best_ms)):
        samples.append(sampler())
    return summarise(samples)


def _warm_up(sampler: Sampler) -> list[float]:
    """Fills the caches. The run is kept as a sample only if it is too long for that to show."""
    first = sampler()
    return [first] if first > _LONG_MS else []


def _enough(samples: list[float], best_ms: float | None) -> bool:
    count, spent = len(samples), sum(samples)
    slow = best_ms is not None and min(samples) > _CLEARLY_SLOW * best_ms
    if slow and (count >= 3 or spent > _LONG_MS):
        return True
    if spent > _BUDGET_MS and (count >= 3 or spent > 5 * _BUDGET_MS):
        return True
    if count < _STABLE_SAMPLES:
        return False
    is_behind = best_ms is not None and min(samples) > _BEHIND * best_ms
    return is_behind or summarise(samples).spread <= _STABLE_SPREAD or count >= _MOST_SAMPLES


def interleave(
    samplers: Sequence[Sampler], budget_ms: float, beside: Callable[[], None] = lambda: None
) -> list[list[float]]:
    """A time for each sampler in each round. The order rotates, so drift touches all alike.

    `beside` runs after each round, outside the budget.
    """
    times: list[list[float]] = [[] for _ in samplers]
    spent = 0.0
    for round_ in range(_MOST_ROUNDS):
        if round_ >= _FEWEST_ROUNDS and spent > budget_ms:
            break
        for turn in range(len(samplers)):
            index = (round_ + turn) % len(samplers)
            samples = one_turn(samplers[index])
            times[index].append(min(samples))  # Other programs only ever add time.
            spent += sum(samples)
        beside()
    return times


def one_turn(sampler: Sampler) -> list[float]:
    samples = _warm_up(sampler)
    while sum(samples) < _TURN_MS and len(samples) < _TURN_SAMPLES:
        samples.append(sampler())
    return samples


def compare(baseline: Sequence[float], contender: Sequence[float]) -> Speedup:
    """`low` is above 1 only where the intervals of the two medians don't overlap."""
    baseline_low, baseline_high = median_interval(baseline)
    contender_low, contender_high = median_interval(contender)
    return Speedup(
        statistics.median(baseline),
        statistics.median(contender),
        low=baseline_low / contender_high,
        high=baseline_high / contender_low,
    )


def median_interval(samples: Sequence[float]) -> tuple[float, float]:
    """Holds the true median 95 times in 100 or more, whatever the samples' distribution."""
    ordered, count = sorted(samples), len(samples)

    def risk(dropped: int) -> float:
        return 2 * sum(math.comb(count, below) for below in range(dropped + 1)) / (1 << count)

    dropped = max((n for n in range(count // 2) if risk(n) <= _RISK), default=0)
    return ordered[dropped], ordered[-1 - dropped]
