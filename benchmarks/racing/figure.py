"""Draws every contender's time on every kernel, with the machine's limit."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from racing.rows import LIBRARY, TITLES, TUNED
from racing.standings import Standing

_MARKS = {
    TUNED: ("o", "#D55E00"),
    "intel": ("s", "#0072B2"),
    "pocl": ("^", "#009E73"),
    LIBRARY: ("x", "0.3"),
}


def draw_standings(standings: Sequence[Standing], path: Path) -> None:
    ranked = sorted(standings, key=lambda standing: standing.lead or 0)
    roof = ranked[0].roofline
    with matplotlib.style.context(["default", str(files("tilewright.report") / "paper.mplstyle")]):
        figure = Figure(figsize=(6.5, 1.2 + 0.22 * len(ranked)), layout="constrained")
        axes = figure.subplots()
        for contender, (marker, colour) in _MARKS.items():
            _mark(axes, [each.ms(contender) for each in ranked], marker, colour, TITLES[contender])
        _mark(axes, [each.limit_ms for each in ranked], "|", "black", "Measured limit")
        labels = [f"{s.kernel} ({s.lead:.1f}x)" if s.lead else s.kernel for s in ranked]
        axes.set_yticks(range(len(ranked)), labels)
        axes.set(xscale="log", xlabel="Time (ms)", ylim=(-0.6, len(ranked) - 0.4))
        axes.set_title(
            f"{roof.device}, {roof.cores} core(s). In brackets: speed over the faster peer."
        )
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid()
        figure.legend(loc="outside lower center", ncols=5)
        figure.savefig(path)


def _mark(axes: Axes, times: Sequence[float | None], marker: str, colour: str, label: str) -> None:
    if points := {row: ms for row, ms in enumerate(times) if ms}:
        axes.plot(list(points.values()), list(points), marker, color=colour, ms=5, label=label)
