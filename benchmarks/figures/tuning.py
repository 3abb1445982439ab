"""Parallel tuning: where a sweep's time goes, and how near the optimum a search gets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from matplotlib.figure import Figure
from search.quality import BUDGETS, Fractions
from tilewright.report.paper import COLUMN_INCHES

from figures.dots import Spread, draw_dots, exactly


@dataclass(frozen=True)
class SweepPart:
    kernel: str
    name: str
    seconds: float
    is_overhead: bool


def draw_sweeps(rows: Sequence[SweepPart]) -> Figure:
    series = {}
    for kernel, group in groupby(rows, lambda row: row.kernel):
        seconds: dict[str, float] = defaultdict(float)
        for row in group:
            seconds["the rest" if row.is_overhead else row.name.partition(":")[0]] += row.seconds
        total = sum(seconds.values())
        shares = {name: exactly(100 * part / total) for name, part in seconds.items()}
        series[f"{kernel}, {total:.0f} s"] = shares
    figure = Figure((COLUMN_INCHES, 1.7), layout="constrained")
    axes = figure.subplots()
    draw_dots(axes, series)
    axes.set(xlim=(0, 100), xlabel="Share of one sweep's measured time (%)")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def draw_searches(rows: Sequence[Fractions]) -> Figure:
    """At the largest budget. Of Kernel Tuner's strategies, the best over all spaces is shown."""
    spreads: dict[str, dict[str, Spread]] = defaultdict(dict)
    for row in rows:
        if row.budget == BUDGETS[-1]:
            low, median, high = np.percentile(row.by_seed, (25, 50, 75)).tolist()
            spreads[row.strategy][row.space] = low, median, high
    totals = {name: sum(median for _, median, _ in own.values()) for name, own in spreads.items()}
    series = {"Tilewright": spreads["tilewright surrogate"], "random": spreads["tilewright random"]}
    if theirs := [name for name in spreads if name.startswith("kernel_tuner")]:
        series["Kernel Tuner's best"] = spreads[max(theirs, key=totals.__getitem__)]
    figure = Figure((COLUMN_INCHES, 2.6), layout="constrained")
    axes = figure.subplots()
    draw_dots(axes, series)
    axes.set_xlabel(
        f"Optimal over best time found in\n{BUDGETS[-1]} evaluations (median, quartiles)"
    )
    figure.legend(loc="outside upper right", ncols=3)
    return figure
