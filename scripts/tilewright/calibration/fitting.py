"""Fits the model's constants to cases, by damped least squares on their logarithms."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from tilewright.backends.cuda.model.constants import Constants, fitted_constants, read_constants
from tilewright.backends.cuda.model.work import Numbers
from tilewright.calibration.cases import Case
from tilewright.diagnostics import ConfigError

_LEAST_SPREAD = 0.05  # of a case's log times, below which differences are mostly noise
_OUTLIER = 0.5  # spreads, from where an error counts by its size and no longer by its square
_LEVEL = 0.5  # the weight of a case's mean error, which an unknown clock speed distorts
_PRIOR = 0.09
_STEPS, _NUDGE, _SETTLED = 30, 1e-4, 1e-5


def starting_point(file: Path | None, *, afresh: bool) -> Constants:
    if file and afresh:
        raise ConfigError("--afresh and --constants exclude each other")
    return Constants() if afresh else read_constants(file) if file else fitted_constants()


def fit(cases: Sequence[Case], start: Constants) -> Constants:
    """Every kernel weighs the same, on however many GPUs it was timed."""
    origin, about = np.log(astuple(start)), [it.metadata for it in fields(Constants)]
    spreads = np.array([it["spread"] for it in about])
    least, most = (np.log([it[end] for it in about]) for end in ("least", "most"))
    recorded = Counter(case.kernel for case in cases)

    def constants(logs: Numbers) -> Constants:
        return Constants(*np.exp(logs.clip(least, most)).tolist())

    def residuals(logs: Numbers) -> Numbers:
        errors = (_errors(it, constants(logs)) / recorded[it.kernel] ** 0.5 for it in cases)
        return np.concatenate([*errors, _PRIOR * (logs - origin) / spreads])

    return constants(_least_squares(residuals, origin))


def _errors(case: Case, constants: Constants) -> Numbers:
    """Against the spread of the case's times, as that decides whether an error upsets a ranking."""
    errors = np.log(case.launches.ms(constants) / case.ms)
    relative = (errors - errors.mean()) / max(np.log(case.ms).std(), _LEAST_SPREAD)
    tamed = relative / (1 + (relative / _OUTLIER) ** 2) ** 0.25
    return np.append(tamed / np.sqrt(len(errors)), _LEVEL * errors.mean())


def _least_squares(residuals: Callable[[Numbers], Numbers], point: Numbers) -> Numbers:
    """Levenberg and Marquardt's method."""
    current, damping, axes = residuals(point), 0.01, np.eye(len(point))
    for _ in range(_STEPS):
        slopes = np.array([(residuals(point + _NUDGE * it) - current) / _NUDGE for it in axes])
        step = np.linalg.solve(slopes @ slopes.T + damping * axes, -slopes @ current)
        trial = residuals(point + step)
        gain = current @ current - trial @ trial
        if gain > 0:
            point, current = point + step, trial
        if abs(gain) < _SETTLED:
            break
        damping *= 0.3 if gain > 0 else 10
    return point
