"""A Gaussian process over a space: an exponential kernel with a fitted weight for each measure."""

from dataclasses import dataclass

import numpy as np

from tilewright.tune.search.space import Floats, Indices, Space, normal_scores

_MOST_TO_FIT = 200
_FIT_STEPS = 20
_STEP = 0.25
_NOISE = 0.03  # of the scores' variance
_WEIGHT_SPREAD = 1.5  # of the normal prior on each weight's logarithm
_TOTAL_WEIGHT = 7.0


@dataclass
class Surrogate:
    """The belief about every candidate's score."""

    space: Space
    weights: Floats
    mean: Floats
    variance: Floats
    explained: list[Floats]  # the covariance is the kernel less `block.T @ block` for each

    @property
    def deviation(self) -> Floats:
        deviation: Floats = np.sqrt(np.maximum(self.variance, 0))
        return deviation

    def expect(self, candidate: int) -> None:
        """Takes a candidate as tried, with the expected result, so that a batch spreads out."""
        covariance = _kernel(self.space, self.weights, np.array([candidate]))[0]
        for block in self.explained:
            covariance -= np.dot(block[:, candidate], block)
        row = covariance / np.sqrt(covariance[candidate] + np.float32(_NOISE))
        self.explained.append(row[None])
        self.variance -= row**2


def training_set(times: Floats, random: np.random.Generator) -> tuple[Indices, Floats]:
    """Which results to fit, and their scores. Of too many, the best and a sample of the rest."""
    kept = np.argsort(times, kind="stable")
    if len(kept) > _MOST_TO_FIT:
        best, rest = np.split(kept, [_MOST_TO_FIT // 2])
        kept = np.concatenate([best, random.choice(rest, len(best), replace=False)])
    # Ranks keep slow results from swamping the rest, and speeds tell the best few apart.
    speeds = times.min() / times if np.isfinite(times.min()) else np.zeros(len(times))
    return kept, _standardised(normal_scores(times) - _standardised(speeds))[kept]


def _standardised(values: Floats) -> Floats:
    standardised: Floats = (values - values.mean()) / (values.std() + 1e-9)
    return standardised


def fit(space: Space, tried: Indices, scores: Floats) -> Surrogate:
    trend = _trend(space, tried, scores)
    residuals = scores - trend[tried]
    weights = _fit_weights(space, tried, residuals)
    kernel = _kernel(space, weights, tried)
    whiten = np.linalg.inv(np.linalg.cholesky(kernel[:, tried] + _NOISE * np.eye(len(tried))))
    explained = whiten.astype(np.float32) @ kernel
    mean = trend + (whiten @ residuals).astype(np.float32) @ explained
    variance = 1 - np.einsum("tc,tc->c", explained, explained)
    return Surrogate(space, weights, mean, variance, [explained])


def _trend(space: Space, tried: Indices, scores: Floats) -> Floats:
    """The prediction, trusted as far as the results bear it out, and half trusted before any."""
    prior = 2 * space.penalty if space.prior is None else space.prior
    prior_weight = 16 if space.prior is None else 2  # in results
    centred = prior - prior[tried].mean()
    slope = (centred[tried] @ scores + prior_weight / 2) / (
        centred[tried] @ centred[tried] + prior_weight
    )
    trend: Floats = max(slope, 0) * centred
    return trend


def _fit_weights(space: Space, tried: Indices, residuals: Floats) -> Floats:
    """Climbs the marginal likelihood, in steps scaled by the gradient's recent size."""
    count = len(tried)
    distances = space.each_distance(tried).reshape(space.measures, -1).astype(np.float32)
    start = np.log(_TOTAL_WEIGHT / len(distances))
    logs, scale = np.full(len(distances), start), np.ones(len(distances))
    for _ in range(_FIT_STEPS):
        kernel = np.exp(-np.exp(logs, dtype=np.float32) @ distances).reshape(count, count)
        inverse = np.linalg.inv(kernel + _NOISE * np.eye(count))
        solved = inverse @ residuals
        pull = (inverse - np.outer(solved, solved)) * kernel / 2
        gradient = np.exp(logs) * (distances @ pull.ravel().astype(np.float32))
        gradient -= (logs - start) / _WEIGHT_SPREAD**2
        scale = 0.8 * scale + 0.2 * gradient**2
        logs += _STEP * gradient / np.sqrt(scale + 1e-3)
    weights: Floats = np.exp(logs)
    return weights


def _kernel(space: Space, weights: Floats, others: Indices) -> Floats:
    exponent = space.distances(-weights, others)
    return np.exp(exponent, out=exponent)
