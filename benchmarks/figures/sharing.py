"""A shared GPU: the compilations of a ladder of shares, and of a separate search on each."""

import pandas as pd
from matplotlib.figure import Figure
from tilewright.report.paper import COLUMN_INCHES

from figures.dots import draw_dots

_FIELDS = {
    "ladder": "ladder_compilations",
    "separate, one cache": "distinct_compilations",
    "separate": "separate_compilations",
}


def draw_ladders(rows: pd.DataFrame) -> Figure:
    kernels = rows.groupby("kernel", sort=False)
    series = {
        label: kernels[field].agg(["min", "median", "max"]) for label, field in _FIELDS.items()
    }
    figure = Figure((COLUMN_INCHES, 0.9 + 0.17 * len(kernels)), layout="constrained")
    axes = figure.subplots()
    draw_dots(axes, series)
    source = "measured times" if rows.times.iloc[0] == "measured" else "predicted times"
    axes.set(xlim=(0, None), xlabel=f"Compilations, on {source}\n(median and range of seeds)")
    figure.legend(loc="outside upper right", ncols=3)
    return figure
