"""The candidates of a search, as the search sees them: choices, and perhaps a predicted time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_PRIOR_LEVELS = 16


@dataclass(frozen=True)
class Feature:
    """One way in which candidates differ."""

    levels: Indices  # each candidate's
    apart: Floats  # the distance between two levels, from 0 to 1

    def distances(self, rows: Indices, columns: Indices) -> Floats:
        return self.apart[:, self.levels[columns]][self.levels[rows]]


@dataclass(frozen=True)
class Space:
    size: int
    features: tuple[Feature, ...]
    prior: Floats | None  # normal scores of the predicted times


def space_of(
    choices: Sequence[Mapping[str, Any]], predicted_ms: Sequence[float] | None = None
) -> Space:
    """A choice that a candidate lacks is a level of its own."""
    names = dict.fromkeys(name for candidate in choices for name in candidate)
    columns = [[candidate.get(name) for candidate in choices] for name in names]
    prior = None
    if predicted_ms is not None:
        prior = normal_scores(np.array(predicted_ms, dtype=float))
        columns.append(np.round(prior * _PRIOR_LEVELS / 4).tolist())
    features = tuple(feature for column in columns for feature in _features(column))
    return Space(len(choices), features, prior)


def normal_scores(values: Floats) -> Floats:
    """Ranks, spread as a standard normal, so that a few very slow variants don't swamp the rest."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    quantiles = (np.cumsum(counts) - counts / 2) / len(values)
    return np.array([NormalDist().inv_cdf(quantile) for quantile in quantiles])[level]


def _features(column: list[Any]) -> list[Feature]:
    """Numbers differ both by order and by identity, as 32 may be good and 24 and 48 bad."""
    numbers = sorted({value for value in column if isinstance(value, int | float)})
    values = list(dict.fromkeys([*numbers, *column]))
    if len(values) == 1:
        return []
    level_of = {value: level for level, value in enumerate(values)}
    levels = np.array([level_of[value] for value in column])
    unequal = 1 - np.eye(len(values))
    if len(numbers) < 3:
        return [Feature(levels, unequal)]
    ordered, steps = unequal / 2, np.linspace(0, 1, len(numbers))
    ordered[: len(numbers), : len(numbers)] = abs(steps[:, None] - steps)
    return [Feature(levels, ordered), Feature(levels, unequal / 4)]
