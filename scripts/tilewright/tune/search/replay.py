"""Runs the search on a recorded space, where every time is known, to see how near it gets."""

from collections.abc import Sequence
from math import inf

from tilewright.tune.formats.recorded import Point
from tilewright.tune.search.priors import informed_space
from tilewright.tune.search.rounds import round_totals
from tilewright.tune.search.strategies import propose


class Replay:
    def __init__(self, points: Sequence[Point], priors: Sequence[Sequence[Point]] = ()) -> None:
        modelled = [point.predicted_ms for point in points if point.predicted_ms is not None]
        predicted = modelled if len(modelled) == len(points) else None
        self._space = informed_space([point.choices for point in points], predicted, priors)
        self._times = [point.ms for point in points]
        self.optimum = min(ms or inf for ms in self._times)

    def times(self, budget: int, seed: int, strategy: str = "surrogate") -> list[float]:
        """Of the candidates tried, in order; infinite where one failed."""
        results: dict[int, float | None] = {}
        for total in round_totals(budget):
            batch = propose(self._space, results, total - len(results), seed, strategy)
            results |= {index: self._times[index] for index in batch}
        return [ms or inf for ms in results.values()]

    def fraction_of_optimum(self, budget: int, seed: int, strategy: str = "surrogate") -> float:
        """The optimal time over the best time found; 0 if every try failed."""
        return self.optimum / min(self.times(budget, seed, strategy))
