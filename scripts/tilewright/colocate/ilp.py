"""The integer program that picks each kernel's variant and share.

At a given pressure p, every throughput is a constant, and the best variant for a share is known:

    maximise    sum_{k,s} weight[k] throughput[k,s,p] x[k,s]
    subject to  sum_s x[k,s] = 1                        one share s for each kernel k
                sum_{k,s} load[k,s] x[k,s] <= crowding[p]   or, with no overlap, the slots add up
                sum_{k,s} bandwidth[k,s] x[k,s] <= demand[p]
                x[k,s] = 0                              where k would be slower than its limit

Pressures are solved in the order of their bounds, until none that is left could win. A Lagrangian
bound sorts them all, and a closer one is worked out for each before the solver gets it.
"""

import heapq
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from tilewright.colocate.model import SLACK, Contention, Pressure, Profile, steps
from tilewright.tune.search.space import Floats, Indices

Counts = tuple[int, ...]  # of slots, for each kernel

_PRICES = np.array([0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9, 1.1])
_BLENDS = np.linspace(0, 1, 11)
_CELLS = 2048  # of a knapsack


@dataclass(frozen=True)
class Choice:
    variants: tuple[str, ...]
    counts: Counts
    throughputs: tuple[float, ...]
    total: float  # weighted


@dataclass(frozen=True)
class _Model:
    """One pressure's. Arrays are by kernel and count of slots, and uses are parts of a capacity."""

    pressure: Pressure
    throughputs: Floats
    uses: tuple[Floats, Floats]

    def admits(self, floor: float) -> bool:
        """False only if there is no solution."""
        allowed = self.throughputs >= floor
        least = (np.where(allowed, use, np.inf).min(axis=1).sum() for use in self.uses)
        return all(use <= 1 + SLACK for use in least)

    def _values(self, weights: Floats, floor: float) -> Floats:
        return np.where(self.throughputs >= floor, weights[:, None] * self.throughputs, -np.inf)

    def bound(self, weights: Floats, floor: float) -> float:
        values = self._values(weights, floor)
        prices = _PRICES * values.max(axis=1).sum() / len(values) * 2
        first, second = (prices[:, None, None] * use for use in self.uses)
        gains = (values - first[:, None] - second).max(axis=3).sum(axis=2)
        return float((gains + (prices[:, None] + prices) * (1 + SLACK)).min())

    def closer_bound(self, weights: Floats, floor: float) -> float:
        """Blends the two capacities into one knapsack, and rounds uses down to its cells."""
        values = self._values(weights, floor)
        blends = (blend * self.uses[0] + (1 - blend) * self.uses[1] for blend in _BLENDS)
        return min(_knapsack(values, (use * _CELLS / (1 + SLACK)).astype(int)) for use in blends)

    def solve(self, weights: Floats, floor: float, excluded: Collection[Counts]) -> Counts | None:
        import pulp  # A machine that only measures has none.

        model = pulp.LpProblem("shares", pulp.LpMaximize)
        cells = [(int(k), int(s)) for k, s in np.argwhere(self.throughputs >= floor)]
        x = {(k, s): model.add_variable(f"x_{k}_{s}", cat=pulp.LpBinary) for k, s in cells}

        def total(coefficients: Floats) -> pulp.LpAffineExpression:
            return pulp.LpAffineExpression({x[cell]: float(coefficients[cell]) for cell in cells})

        model += total(weights[:, None] / weights.max() * self.throughputs)
        for kernel in range(len(weights)):
            model += pulp.lpSum(x[k, s] for k, s in cells if k == kernel) == 1
        for use in self.uses:
            model += total(use) <= 1
        for counts in excluded:
            same = (x.get((kernel, count - 1), 0) for kernel, count in enumerate(counts))
            model += pulp.lpSum(same) <= len(counts) - 1
        model.solve(pulp.HiGHS(msg=False, gapRel=0, threads=1))
        if model.sol_status != pulp.LpSolutionOptimal:
            return None
        return tuple(s + 1 for k, s in cells if x[k, s].value() > 0.5)


def _knapsack(values: Floats, cells: Indices) -> float:
    """The most value from one entry of each row."""
    best = np.zeros(_CELLS + 1)  # within so many cells
    for row_values, row_cells in zip(values, cells, strict=True):
        before, best = best, np.full(_CELLS + 1, -np.inf)
        for value, size in zip(row_values.tolist(), row_cells.tolist(), strict=True):
            if size <= _CELLS:
                np.maximum(best[size:], before[: _CELLS + 1 - size] + value, out=best[size:])
    return float(best[-1])


def best_choices(
    profiles: Sequence[Profile], contention: Contention, max_slowdown: float | None = None
) -> Iterator[Choice]:
    """Within the limit, best first, each with other shares than those before."""
    weights = np.array([profile.weight for profile in profiles])
    floor = 1 / max_slowdown - 1e-12 if max_slowdown else 1e-12
    loaded = [model for model in _loaded(profiles, contention) if model.admits(floor)]
    unsolved: Counts = ()
    heap = [(-one.bound(weights, floor), place, unsolved) for place, one in enumerate(loaded)]
    heapq.heapify(heap)
    given: list[Counts] = []
    closely_bounded = set()
    while heap:
        key, place, counts = heapq.heappop(heap)
        model = loaded[place]
        if place not in closely_bounded:
            closely_bounded.add(place)
            if (bound := model.closer_bound(weights, floor)) > -np.inf:
                heapq.heappush(heap, (max(key, -bound), place, unsolved))
        elif counts and counts not in given:
            given.append(counts)
            yield choice_of(profiles, contention, counts)
            heapq.heappush(heap, (key, place, unsolved))
        elif found := model.solve(weights, floor, given):
            value = weights @ model.throughputs[np.arange(len(found)), np.array(found) - 1]
            heapq.heappush(heap, (-float(value), place, found))


def fairest_choice(profiles: Sequence[Profile], contention: Contention) -> Choice:
    """The one whose slowest kernel is slowed least."""
    loaded, even = _loaded(profiles, contention), np.ones(len(profiles))

    def satisfying(floor: float) -> Counts | None:
        admitted = (model for model in loaded if model.admits(floor))
        return next(filter(None, (model.solve(even, floor, ()) for model in admitted)), None)

    floors = np.unique([model.throughputs for model in loaded]).tolist()
    counts = satisfying(floors[bisect_left(floors, True, key=lambda f: satisfying(f) is None) - 1])
    assert counts
    return choice_of(profiles, contention, counts)


def choice_of(profiles: Sequence[Profile], contention: Contention, counts: Counts) -> Choice:
    """These shares, each with the variant that is best under their pressure."""
    pressure, variants, throughputs = contention.pressure(profiles, counts), [], []
    for profile, count in zip(profiles, counts, strict=True):
        by_variant = contention.throughputs(profile, pressure)[:, count - 1]
        variants.append(list(profile.throughputs)[by_variant.argmax()])
        throughputs.append(float(by_variant.max()))
    total = sum(p.weight * own for p, own in zip(profiles, throughputs, strict=True))
    return Choice(tuple(variants), counts, tuple(throughputs), total)


def _loaded(profiles: Sequence[Profile], contention: Contention) -> list[_Model]:
    loads = np.array([contention.load(profile) for profile in profiles])
    demands = np.array([profile.bandwidth for profile in profiles], dtype=float)
    slots = np.tile(contention.counts / contention.slots, (len(profiles), 1))
    crowdings: list[float | None] = [None, *steps(loads.max(axis=1).sum())]
    crowded = {c: [contention.crowded(p, c) for p in profiles] for c in crowdings}
    pulls = steps(demands.max(axis=1).sum())
    starved = {pull: [contention.starved(p, pull) for p in profiles] for pull in pulls}
    return [
        _Model(
            Pressure(c, pull),
            np.array([both.max(axis=0) for both in map(np.minimum, crowded[c], starved[pull])]),
            (slots if c is None else loads / c, demands / pull),
        )
        for c, pull in product(crowdings, pulls)
    ]
