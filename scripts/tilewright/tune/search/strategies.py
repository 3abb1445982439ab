"""Picks the next batch of variants from all results so far.

The first batch starts in the planner's order and then spreads over the space; with no prediction,
it is random. Later ones come from a surrogate fitted to the results, which keeps of the prediction
only what they bear out.
"""

from collections.abc import Mapping
from itertools import cycle, islice

import numpy as np

from tilewright.tune.search.space import Floats, Indices, Space
from tilewright.tune.search.surrogate import fit, training_set

Results = Mapping[int, float | None]  # a candidate's milliseconds, or None where it failed

_LEAST_TO_FIT = 6
_MOST_SPREAD = 32  # the rest of a larger batch is taken at once
_SHORTLIST = 20_000  # the most candidates that a round looks at closely
_NEIGHBOURHOODS = 8  # of the best results, which a shortlist holds
_PENALTY_ODDS = 5.0  # as a logarithm, against an odd size in a random first batch
_EXPLORATION = (1.0, 2.0, 0.0, 1.5, 0.5, 2.5)  # weights on uncertainty, in turn through a batch


def propose(
    space: Space, results: Results, count: int, seed: int, strategy: str = "surrogate"
) -> list[int]:
    """Up to `count` untried candidates, by the strategy `surrogate`, `random` or `exhaustive`."""
    tried = np.array(sorted(results), dtype=np.intp)
    is_untried = np.ones(space.size, dtype=bool)
    is_untried[tried] = False
    untried, count = space.order[is_untried[space.order]], max(count, 0)
    random = np.random.default_rng([seed % 2**64, len(results)])
    times = np.array([results[index] or np.inf for index in tried.tolist()])
    if strategy == "random":
        shuffled = np.random.default_rng(seed % 2**64).permutation(space.size)
        batch = shuffled[is_untried[shuffled]][:count]
    elif strategy == "exhaustive" or not 0 < count < len(untried) or not space.choices:
        batch = untried[:count]
    elif len(tried) < _LEAST_TO_FIT and space.prior is None:
        draws = random.gumbel(size=len(untried)) - _PENALTY_ODDS * space.penalty[untried]
        batch = untried[np.argsort(-draws)[:count]]
    elif len(tried) < _LEAST_TO_FIT:
        batch = _initial_design(space, tried, untried, count, random)
    else:
        batch = _by_surrogate(space, tried, times, untried, count, random)
    return [int(index) for index in batch]


def _initial_design(
    space: Space, tried: Indices, untried: Indices, count: int, random: np.random.Generator
) -> Indices:
    """The most promising, then others that are unlike them, in case the cost model is wrong."""
    leaders, rest = np.split(untried, [min(max(_LEAST_TO_FIT, count // 2), count)])
    spread = min(count - len(leaders), _MOST_SPREAD)
    taken = np.concatenate([tried, leaders[:_MOST_SPREAD]])
    pool = np.concatenate([taken, random.permutation(rest)[: max(_SHORTLIST, count)]])
    near, weights = space.subset(pool), np.ones(space.measures)
    promise = 1 - 0.5 * near.places / near.size + 0.05 * random.random(near.size)
    gap = near.distances(weights, np.arange(len(taken))).min(axis=0)
    gap[: len(taken)] = -np.inf
    batch = []
    for _ in range(spread):
        batch.append(int(np.argmax(gap * promise)))
        gap = np.minimum(gap, near.distances(weights, np.array(batch[-1:]))[0])
        gap[batch[-1]] = -np.inf
    others = np.flatnonzero(gap > -np.inf)[: count - len(leaders) - spread]
    return np.concatenate([leaders, pool[batch], pool[others]])


def _by_surrogate(
    space: Space,
    tried: Indices,
    times: Floats,
    untried: Indices,
    count: int,
    random: np.random.Generator,
) -> Indices:
    kept, scores = training_set(times, random)
    fitted, pool = tried[kept], np.arange(space.size)
    is_open = np.isin(pool, untried)
    if space.size > _SHORTLIST:
        shortlist = _shortlist(space, fitted, untried, max(_SHORTLIST, 3 * count), random)
        pool = np.concatenate([fitted, shortlist])
        space, fitted, is_open = space.subset(pool), np.arange(len(fitted)), is_open[pool]
    surrogate = fit(space, fitted, scores)
    offset = np.where(is_open, 1e-5 * random.random(space.size), np.inf)  # settles ties
    batch = []
    for exploration in islice(cycle(_EXPLORATION), min(count, _MOST_SPREAD)):
        batch.append(int(np.argmin(surrogate.mean - exploration * surrogate.deviation + offset)))
        offset[batch[-1]] = np.inf
        surrogate.expect(batch[-1])
    if count > len(batch):
        ranked = np.argsort(surrogate.mean - surrogate.deviation + offset)
        batch += ranked[: count - len(batch)].tolist()
    return pool[batch]


def _shortlist(
    space: Space, best_first: Indices, untried: Indices, size: int, random: np.random.Generator
) -> Indices:
    """A third each: the nearest to the best results, the most promising, and any."""
    leaders, shuffled = best_first[:_NEIGHBOURHOODS], random.permutation(untried)
    differences = np.zeros((len(leaders), len(shuffled)), dtype=np.int16)
    for choice in space.choices:
        differences += choice.levels[leaders, None] != choice.levels[shuffled]
    nearest = shuffled[np.argsort(differences.min(axis=0), kind="stable")]
    promising = shuffled[::-1] if space.prior is None else untried
    return np.unique([part[: size // 3] for part in (nearest, promising, shuffled)])
