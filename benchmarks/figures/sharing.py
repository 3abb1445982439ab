"""A shared GPU: the compilations of a ladder of shares, and of a separate search on each."""

from collections.abc import Sequence
from itertools import groupby
from statistics import median

from matplotlib.figure import Figure
from sharing.ladder import Comparison
from tilewright.report.paper import COLUMN_INCHES

from figures.dots import Spread, draw_dots

_FIELDS = {
    "ladder": "ladder_compilations",
    "separate, one cache": "distinct_compilations",
    "separate": "separate_compilations",
}


def draw_ladders(rows: Sequence[Comparison]) -> Figure:
    kernels = {kernel: list(own) for kernel, own in groupby(rows, lambda row: row.kernel)}
    series = {
        label: {name: _range_of([getattr(r, field) for r in own]) for name, own in kernels.items()}
        for label, field in _FIELDS.items()
    }
    figure = Figure((COLUMN_INCHES, 0.9 + 0.17 * len(kernels)), layout="constrained")
    axes = figure.subplots()
    draw_dots(axes, series)
    source = "measured times" if rows[0].times == "measured" else "predicted times"
    axes.set(xlim=(0, None), xlabel=f"Compilations, on {source}\n(median and range of seeds)")
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def _range_of(counts: Sequence[int]) -> Spread:
    return min(counts), median(counts), max(counts)
