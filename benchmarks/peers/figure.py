"""Draws every contender's time on every kernel, with the machine's limit."""

import pandas as pd
from matplotlib.figure import Figure
from tilewright.report.paper import BLUE, GREEN, PAGE_INCHES, PURPLE, VERMILION

from peers.comparison import compare
from peers.rows import LIBRARY, TITLES, TUNED, Roofline

_MARKS = {
    TUNED: ("o", VERMILION),
    "intel": ("s", BLUE),
    "pocl": ("^", GREEN),
    LIBRARY: ("D", PURPLE),
}


def draw_times(timings: pd.DataFrame, roof: Roofline) -> Figure:
    ranked = compare(timings, roof).sort_values("over_peer", kind="stable", na_position="first")
    ranked["line"] = range(len(ranked))
    timed = timings.dropna(subset="ms").join(ranked.line, on="kernel")
    figure = Figure((PAGE_INCHES, 1 + 0.17 * len(ranked)), layout="constrained")
    axes = figure.subplots()
    for contender, (marker, colour) in _MARKS.items():
        if len(own := timed[timed.contender == contender]):
            axes.plot(own.ms, own.line, marker, color=colour, ms=4, label=TITLES[contender])
            axes.hlines(own.line, own.ms, own.median_ms.fillna(own.ms), color=colour, linewidth=0.8)
    if len(bounded := ranked.dropna(subset="limit_ms")):
        axes.plot(bounded.limit_ms, bounded.line, "k|", ms=6, label="The machine's limit")
    labels = [f"{name} ({x:.1f}x)" if x > 0 else str(name) for name, x in ranked.over_peer.items()]
    axes.set_yticks(range(len(ranked)), labels)
    axes.set(xscale="log", ylim=(-0.6, len(ranked) - 0.4))
    axes.set_xlabel("Measured time (ms): the least, with a line to the median")
    axes.set_title(f"{roof.device}, {roof.cores} core(s). In brackets: speed over the faster peer.")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid()
    figure.legend(loc="outside upper right", ncols=5)
    return figure
