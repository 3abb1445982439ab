"""Draws every contender's time on every kernel."""

import pandas as pd
from matplotlib.figure import Figure
from tilewright.report.charts.paper import BLUE, GREEN, PAGE_INCHES, PURPLE, VERMILION

from peers.comparison import compare
from peers.rows import LIBRARY, TITLES, TUNED

_MARKS = {
    TUNED: ("o", VERMILION),
    "c": ("x", "black"),
    "intel": ("s", BLUE),
    "pocl": ("^", GREEN),
    LIBRARY: ("D", PURPLE),
}


def draw_times(timings: pd.DataFrame) -> Figure:
    """A panel for each set of sizes."""
    table = compare(timings)
    kernels = pd.Index(table.kernel.unique())
    panels = table.groupby("sizes", sort=False)
    figure = Figure((PAGE_INCHES, 1 + 0.15 * len(kernels)), layout="constrained")
    (row,) = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)
    for axes, (sizes, own) in zip(row, panels, strict=True):
        lines = kernels.get_indexer(pd.Index(own.kernel))
        for contender, (marker, colour) in _MARKS.items():
            if own[contender].notna().any():
                axes.plot(
                    own[contender], lines, marker, color=colour, ms=4, label=TITLES[contender]
                )
        axes.set_yticks(range(len(kernels)), kernels)
        axes.set(xscale="log", ylim=(len(kernels) - 0.4, -0.6), title=f"At the {sizes} sizes")
        axes.set_xlabel("Least measured time (ms)")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid()
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper right", ncols=5)
    return figure
