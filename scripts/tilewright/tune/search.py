"""Picks the next batch of variants from all results so far.

The first batch starts in the planner's order and then spreads over the space. Later ones come from
a surrogate fitted to the results, which keeps of the prediction only what they bear out.
"""

from collections.abc import Mapping
from itertools import cycle, islice

import numpy as np

from tilewright.tune.space import Floats, Space, normal_scores
from tilewright.tune.surrogate import fit

Results = Mapping[int, float | None]  # a candidate's milliseconds, or None where it failed

_LEAST_TO_FIT = 6
_MOST_TO_FIT = 200
_MOST_SPREAD = 32  # the rest of a larger batch is taken at once
_BOLDNESS = (0.0, 1.0, 2.0, 0.5, 1.5, 3.0)  # weights on uncertainty, in turn through a batch


def propose(space: Space, results: Results, count: int, seed: int) -> list[int]:
    """Up to `count` untried candidates. With a prior, candidates are in the planner's order."""
    untried = [index for index in range(space.size) if index not in results]
    if count >= len(untried) or not space.features:
        return untried[: max(count, 0)]
    if count <= 0:
        return []
    random = np.random.default_rng([seed, len(results)])
    if len(results) >= _LEAST_TO_FIT:
        return _by_surrogate(space, results, count, random)
    if space.prior is None:
        return [int(index) for index in random.choice(untried, count, replace=False)]
    leaders = untried[: max(_LEAST_TO_FIT, count // 2)][:count]
    return leaders + _far_from([*results, *leaders], space, count - len(leaders), random)


def _far_from(taken: list[int], space: Space, count: int, random: np.random.Generator) -> list[int]:
    """Promising candidates that are unlike those taken, in case the cost model is wrong."""
    everyone = np.arange(space.size)

    def gap_to(others: list[int]) -> Floats:
        gaps = [feature.distances(everyone, np.array(others)) for feature in space.features]
        nearest: Floats = np.sum(gaps, axis=0).min(axis=1)
        return nearest

    promise = 1 - 0.5 * everyone / space.size + 0.05 * random.random(space.size)
    gap, batch = gap_to(taken), []
    gap[taken] = -np.inf
    for _ in range(count):
        batch.append(int(np.argmax(gap * promise)))
        gap = np.minimum(gap, gap_to(batch[-1:]))
        gap[batch[-1]] = -np.inf
    return batch


def _by_surrogate(
    space: Space, results: Results, count: int, random: np.random.Generator
) -> list[int]:
    tried = np.array(sorted(results))
    times = np.array([np.inf if results[index] is None else results[index] for index in tried])
    kept = np.argsort(times, kind="stable")
    if len(kept) > _MOST_TO_FIT:
        best, rest = np.split(kept, [_MOST_TO_FIT // 2])
        kept = np.concatenate([best, random.choice(rest, len(best), replace=False)])
    surrogate = fit(space, tried[kept], normal_scores(times)[kept])
    handicap = 1e-6 * random.random(space.size)  # settles ties
    handicap[tried] = np.inf
    batch = []
    for boldness in islice(cycle(_BOLDNESS), min(count, _MOST_SPREAD)):
        batch.append(int(np.argmin(surrogate.mean - boldness * surrogate.deviation + handicap)))
        handicap[batch[-1]] = np.inf
        surrogate.expect(batch[-1])
    ranked = np.argsort(surrogate.mean - surrogate.deviation + handicap)
    return batch + [int(index) for index in ranked[: count - len(batch)]]
