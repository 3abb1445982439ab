"""Runs the search on a recorded space, where every time is known, to see how near it gets."""

from collections.abc import Sequence
from math import inf

import numpy as np

from tilewright.diagnostics import ConfigError
from tilewright.tune.recorded import Point
from tilewright.tune.rounds import round_totals
from tilewright.tune.search import propose
from tilewright.tune.space import normal_scores, space_of


def fractions_of_optimum(
    points: Sequence[Point], budget: int, seeds: int, priors: Sequence[Sequence[Point]] = ()
) -> list[float]:
    """For each seed, the optimal time over the best time found; 0 if every try failed."""
    predicted = _predictions(points, priors)
    if predicted is not None:
        order = np.argsort(predicted, kind="stable")
        points, predicted = [points[index] for index in order], sorted(predicted)
    space = space_of([point.choices for point in points], predicted)
    optimum = min(point.ms or inf for point in points)
    fractions = []
    for seed in range(seeds):
        results: dict[int, float | None] = {}
        for total in round_totals(budget):
            batch = propose(space, results, total - len(results), seed)
            results |= {index: points[index].ms for index in batch}
        fractions.append(optimum / min(ms or inf for ms in results.values()))
    return fractions


def _predictions(points: Sequence[Point], priors: Sequence[Sequence[Point]]) -> list[float] | None:
    """Each point's mean standing in the other runs, or else the cost model's figure."""
    if not priors:
        modelled = [point.predicted_ms for point in points if point.predicted_ms is not None]
        return modelled or None
    keys = [frozenset(point.choices.items()) for point in points]
    total = np.zeros(len(points))
    for prior in priors:
        scores = normal_scores(np.array([point.ms or inf for point in prior]))
        known = {frozenset(p.choices.items()): s for p, s in zip(prior, scores, strict=True)}
        if known.keys().isdisjoint(keys):
            raise ConfigError("a prior has no configuration in common with the space")
        total += [known.get(key, 0.0) for key in keys]
    return list(total)
