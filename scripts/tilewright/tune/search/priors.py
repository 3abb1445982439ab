"""Starts a search from earlier runs of the same kernel, on other devices or at other sizes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.records.layout import TargetFiles
from tilewright.tune.formats.recorded import Point, read_runs
from tilewright.tune.search.space import Floats, Space, normal_scores, space_of, with_prior
from tilewright.tune.search.surrogate import fit, training_set

Choices = Sequence[Mapping[str, Any]]

_CHUNK = 20_000  # candidates predicted at once


def read_priors(folders: Sequence[Path], kernel: str, target: str) -> list[list[Point]]:
    """A run for each device on which a results folder has this kernel and this kind of target."""
    kind = target.partition(":")[0]
    found = ((folder, path.name) for folder in folders for path in folder.glob(f"*/{kind}*"))
    tables = sorted({TargetFiles(folder, kernel, name).measurements for folder, name in found})
    files = [table for table in tables if table.exists()]
    return [run for file in files for run in read_runs(file).values()]


def informed_space(
    choices: Choices, predicted_ms: Sequence[float] | None, runs: Sequence[Sequence[Point]]
) -> Space:
    """`space_of`, ordered by the runs that bear on it. The planner has half the say of a run."""
    scores = [_scores_in(choices, run) for run in runs if bears_on(choices, run)]
    if not scores:
        return space_of(choices, predicted_ms)
    total, weight = np.sum(scores, axis=0), float(len(scores))
    if predicted_ms is not None:
        total, weight = total + normal_scores(np.array(predicted_ms, dtype=float)) / 2, weight + 0.5
    return with_prior(space_of(choices), total / weight, np.argsort(total, kind="stable"))


def bears_on(choices: Choices, run: Sequence[Point]) -> bool:
    """Whether the run varied a choice that these candidates have."""
    names = {name for keys in set(map(tuple, choices)) for name in keys}
    made = [point.choices for point in run if point.choices]
    return any(other.get(name) != made[0].get(name) for other in made for name in names)


def _scores_in(choices: Choices, run: Sequence[Point]) -> Floats:
    """Each candidate's score in the run, or where it was not tried, what a surrogate expects."""
    run = [point for point in run if point.choices]
    theirs = {name for point in run for name in point.choices}
    names = sorted(theirs & {name for keys in set(map(tuple, choices)) for name in keys})
    times = np.array([point.ms or np.inf for point in run])
    known: dict[tuple[Any, ...], float] = {}
    for score, point in sorted(zip(normal_scores(times), run, strict=True), key=lambda p: p[0]):
        known.setdefault(tuple(map(point.choices.get, names)), score)
    estimates = np.array([known.get(tuple(map(one.get, names)), np.nan) for one in choices])
    unknown = np.flatnonzero(np.isnan(estimates))
    if not len(unknown):
        return estimates
    kept, scores = training_set(times, np.random.default_rng(0))
    everyone = [*(run[index].choices for index in kept), *(choices[int(n)] for n in unknown)]
    joint = space_of([{name: one.get(name) for name in names} for one in everyone])
    fitted = np.arange(len(kept))
    for start in range(0, len(unknown), _CHUNK):
        part = np.arange(start, min(start + _CHUNK, len(unknown)))
        near = joint.subset(np.concatenate([fitted, len(kept) + part]))
        estimates[unknown[part]] = fit(near, fitted, scores).mean[len(kept) :]
    return estimates
