"""The candidates of a search, as the search sees them: choices, and perhaps a predicted time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import frexp
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

_PRIOR_LEVELS = 16
_MOST_LEVELS = 64  # of one choice; more are pooled


@dataclass(frozen=True)
class Choice:
    """One way in which candidates differ."""

    levels: Indices  # each candidate's
    distances: Floats  # by measure, level and level: distances from 0 to 1
    penalties: Floats  # by level, from 0 to 1: see `Space.penalty`


@dataclass(frozen=True)
class Space:
    size: int
    choices: tuple[Choice, ...]
    prior: Floats | None  # normal scores of the predicted times
    order: Indices  # the most promising candidate first, where there is a prior

    @property
    def measures(self) -> int:
        return sum(len(choice.distances) for choice in self.choices)

    def subset(self, candidates: Indices) -> "Space":
        choices = tuple(replace(c, levels=c.levels[candidates]) for c in self.choices)
        prior = None if self.prior is None else self.prior[candidates]
        return Space(len(candidates), choices, prior, np.argsort(self.places[candidates]))

    @cached_property
    def places(self) -> Indices:
        """Each candidate's place in `order`."""
        return np.argsort(self.order)

    @cached_property
    def penalty(self) -> Floats:
        """Stands in for a prior: hardware favours powers of two, so other sizes count against."""
        return sum((c.penalties[c.levels] for c in self.choices), np.zeros(self.size))

    def distances(self, weights: Floats, others: Indices) -> Floats:
        """The weighted sum of all measures, from each of `others` to every candidate."""
        ends = np.cumsum([len(choice.distances) for choice in self.choices])
        to_levels = [
            np.einsum("m,mab->ab", own, choice.distances)[choice.levels[others]]
            for choice, own in zip(self.choices, np.split(weights, ends[:-1]), strict=True)
        ]
        return np.hstack(to_levels, dtype=np.float32) @ self._one_hot

    def each_distance(self, candidates: Indices) -> Floats:
        """By measure, candidate and candidate."""
        levels = (choice.levels[candidates] for choice in self.choices)
        pairs = zip(self.choices, levels, strict=True)
        return np.concatenate([choice.distances[:, own][:, :, own] for choice, own in pairs])

    @cached_property
    def _one_hot(self) -> Floats:
        """By level and candidate. With it, distances are one matrix product."""
        rows = [np.arange(c.distances.shape[1])[:, None] == c.levels for c in self.choices]
        return np.vstack(rows, dtype=np.float32)


def space_of(
    choices: Sequence[Mapping[str, Any]], predicted_ms: Sequence[float] | None = None
) -> Space:
    """Candidates come in the planner's order. A choice that one lacks is a level of its own."""
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, choices)) for name in keys)
    columns = ([candidate.get(name) for candidate in choices] for name in names)
    found = tuple(choice for column in columns if (choice := _choice(column)))
    space = Space(len(choices), found, None, np.arange(len(choices)))
    if predicted_ms is None:
        return space
    return with_prior(space, normal_scores(np.array(predicted_ms, dtype=float)), space.order)


def with_prior(space: Space, prior: Floats, order: Indices) -> Space:
    """Candidates with like predictions also count as alike."""
    by_prior = _choice((np.round(prior * _PRIOR_LEVELS / 4) + 0.5).tolist())
    return Space(space.size, (*space.choices, *filter(None, [by_prior])), prior, order)


def normal_scores(values: Floats) -> Floats:
    """Ranks, spread as a standard normal, so that a few very slow variants don't swamp the rest."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    quantiles = (np.cumsum(counts) - counts / 2) / len(values)
    return np.array([*map(NormalDist().inv_cdf, quantiles.tolist())])[level]


def _choice(column: list[Any]) -> Choice | None:
    """Numbers differ both by order and by identity, as 32 may be good and 24 and 48 bad."""
    distinct = dict.fromkeys(column)
    if len(distinct) < 2:
        return None
    numbers = sorted(value for value in distinct if isinstance(value, int | float))
    values = list(dict.fromkeys([*numbers, *distinct]))
    count = min(len(values), _MOST_LEVELS)
    level_of = {value: place * count // len(values) for place, value in enumerate(values)}
    levels = np.fromiter(map(level_of.__getitem__, column), np.intp, len(column))
    unequal = 1 - np.eye(count)
    if len(numbers) < 3:
        return Choice(levels, unequal[None], np.zeros(count))
    ranked = level_of[numbers[-1]] + 1
    ordered, steps = unequal / 2, np.linspace(0, 1, ranked)
    ordered[:ranked, :ranked] = abs(steps[:, None] - steps)
    measures, penalties = [ordered, unequal / 4], np.zeros(count)
    powers = [level_of[value] for value in numbers if value >= 1 and frexp(value)[0] == 0.5]
    if numbers[0] > 0 and 2 <= len(powers) < ranked:
        penalties[:ranked] = 1 - len(powers) / ranked  # The rarer they are, the more they tell.
        penalties[powers] = 0
        measures.append((penalties[:, None] != penalties) / 2)
    return Choice(levels, np.array(measures), penalties)
