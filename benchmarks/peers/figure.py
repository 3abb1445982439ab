"""Draws every contender's time on every kernel, with the machine's limit."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from tilewright.report.paper import BLUE, GREEN, PAGE_INCHES, PURPLE, VERMILION

from peers.rows import LIBRARY, TITLES, TUNED, Lap, Roofline
from peers.standings import standings_of

_MARKS = {
    TUNED: ("o", VERMILION),
    "intel": ("s", BLUE),
    "pocl": ("^", GREEN),
    LIBRARY: ("D", PURPLE),
}


def draw_race(laps: Sequence[Lap], roof: Roofline) -> Figure:
    ranked = sorted(standings_of(laps, roof), key=lambda standing: standing.lead or 0)
    lines = {standing.kernel: line for line, standing in enumerate(ranked)}
    figure = Figure((PAGE_INCHES, 1 + 0.17 * len(ranked)), layout="constrained")
    axes = figure.subplots()
    for contender, (marker, colour) in _MARKS.items():
        times = {
            lines[lap.kernel]: (lap.ms, lap.median_ms or lap.ms)
            for lap in laps
            if lap.contender == contender and lap.ms
        }
        if times:
            least, medians = zip(*times.values(), strict=True)
            axes.plot(least, list(times), marker, color=colour, ms=4, label=TITLES[contender])
            axes.hlines(list(times), least, medians, color=colour, linewidth=0.8)
    if limits := {lines[each.kernel]: each.limit_ms for each in ranked if each.limit_ms}:
        axes.plot(list(limits.values()), list(limits), "k|", ms=6, label="The machine's limit")
    labels = [f"{s.kernel} ({s.lead:.1f}x)" if s.lead else s.kernel for s in ranked]
    axes.set_yticks(range(len(ranked)), labels)
    axes.set(xscale="log", ylim=(-0.6, len(ranked) - 0.4))
    axes.set_xlabel("Measured time (ms): the least, with a line to the median")
    axes.set_title(f"{roof.device}, {roof.cores} core(s). In brackets: speed over the faster peer.")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid()
    figure.legend(loc="outside upper right", ncols=5)
    return figure
