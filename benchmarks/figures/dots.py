"""A dot plot: a line for each subject, and on it a mark for each series."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from tilewright.report.charts.paper import SERIES

_LINE_HEIGHT = 0.6  # of the distance between subjects, which the series share


def draw_dots(axes: Axes, series: Mapping[str, pd.DataFrame]) -> None:
    """Each table is by subject, with one column for the value or three: low, value and high."""
    subjects = pd.concat(series.values()).index.unique()
    for order, (label, values) in enumerate(series.items()):
        colour, marker = SERIES[order]
        shift = (order - (len(series) - 1) / 2) * _LINE_HEIGHT / len(series)
        lines = subjects.get_indexer(values.index) + shift
        lows, middles, highs = np.broadcast_to(values, (len(values), 3)).T
        axes.plot(middles, lines, marker, color=colour, ms=3, label=label, clip_on=False)
        axes.hlines(lines, lows, highs, color=colour, linewidth=0.8)
    axes.set_yticks(range(len(subjects)), subjects)
    axes.set_ylim(len(subjects) - 0.5, -0.5)
    axes.grid(axis="x")


def set_log_ticks(axes: Axes, ticks: Sequence[float]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xlim(ticks[0], ticks[-1])
    axes.minorticks_off()
