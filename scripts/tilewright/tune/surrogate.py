"""A Gaussian process over a space: an exponential kernel with a fitted weight for each feature."""

from dataclasses import dataclass

import numpy as np

from tilewright.tune.space import Floats, Indices, Space

_FIT_STEPS = 40
_STEP = 0.15
_NOISE = 0.03  # of the scores' variance
_WEIGHT_SPREAD = 1.5  # of the normal prior on each weight's logarithm
_TOTAL_WEIGHT = 5.0


@dataclass
class Surrogate:
    """The belief about every candidate's score."""

    space: Space
    weights: Floats
    mean: Floats
    explained: Floats  # the covariance is the kernel less `explained.T @ explained`

    @property
    def deviation(self) -> Floats:
        deviation: Floats = np.sqrt(np.maximum(1 - (self.explained**2).sum(axis=0), 0))
        return deviation

    def expect(self, candidate: int) -> None:
        """Takes a candidate as tried, with the expected result, so that a batch spreads out."""
        everyone = np.arange(self.space.size)
        kernel = _kernel(self.space, self.weights, everyone, np.array([candidate]))[:, 0]
        covariance = kernel - self.explained[:, candidate] @ self.explained
        row = covariance / np.sqrt(covariance[candidate] + _NOISE)
        self.explained = np.vstack([self.explained, row])


def fit(space: Space, tried: Indices, scores: Floats) -> Surrogate:
    trend = _trend(space, tried, scores)
    residuals = scores - trend[tried]
    weights = _fit_weights(space, tried, residuals)
    kernel = _kernel(space, weights, np.arange(space.size), tried)
    whiten = np.linalg.inv(np.linalg.cholesky(kernel[tried] + _NOISE * np.eye(len(tried))))
    explained = whiten @ kernel.T
    return Surrogate(space, weights, trend + whiten @ residuals @ explained, explained)


def _trend(space: Space, tried: Indices, scores: Floats) -> Floats:
    """The prediction, trusted as far as the results bear it out, and half trusted before any."""
    if space.prior is None:
        return np.zeros(space.size)
    centred = space.prior - space.prior[tried].mean()
    slope = (centred[tried] @ scores + 1) / (centred[tried] @ centred[tried] + 2)
    trend: Floats = max(slope, 0) * centred
    return trend


def _fit_weights(space: Space, tried: Indices, residuals: Floats) -> Floats:
    """Climbs the marginal likelihood, in steps scaled by the gradient's recent size."""
    distances = np.array([feature.distances(tried, tried) for feature in space.features])
    start = np.log(_TOTAL_WEIGHT / len(distances))
    logs, scale = np.full(len(distances), start), np.ones(len(distances))
    for _ in range(_FIT_STEPS):
        kernel = np.exp(-np.tensordot(np.exp(logs), distances, 1))
        inverse = np.linalg.inv(kernel + _NOISE * np.eye(len(tried)))
        solved = inverse @ residuals
        pull = (inverse - np.outer(solved, solved)) * kernel / 2
        gradient = np.exp(logs) * np.tensordot(distances, pull)
        gradient -= (logs - start) / _WEIGHT_SPREAD**2
        scale = 0.8 * scale + 0.2 * gradient**2
        logs += _STEP * gradient / np.sqrt(scale + 1e-3)
    weights: Floats = np.exp(logs)
    return weights


def _kernel(space: Space, weights: Floats, rows: Indices, columns: Indices) -> Floats:
    exponent = np.zeros((len(rows), len(columns)))
    for weight, feature in zip(weights, space.features, strict=True):
        exponent -= weight * feature.distances(rows, columns)
    return np.exp(exponent)
