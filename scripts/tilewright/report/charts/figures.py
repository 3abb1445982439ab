"""Draws results/figures: each figure as PDF and SVG, with its data as Parquet."""

from collections.abc import Sequence
from math import ceil

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tilewright.report.charts.axes import CountAxis
from tilewright.report.charts.paper import (
    BLUE,
    COLUMN_INCHES,
    ORANGE,
    PAGE_INCHES,
    VERMILION,
    figure_files,
    shorten,
)
from tilewright.report.charts.roofline import RooflinePoint, chart_of, draw_rooflines
from tilewright.report.charts.series import SearchStep, Speedup, search_steps, speedups, time_axis
from tilewright.report.charts.sizes import size_figure
from tilewright.report.charts.speedups import draw_speedups
from tilewright.report.findings import Finding


def figures_of(findings: Sequence[Finding]) -> dict[str, bytes]:
    """By file name. A figure is shown far from the page, so it has no outdated result."""
    findings = [finding for finding in findings if not finding.row.outdated]
    points = [chart.point for f in findings if (chart := chart_of(f.row)) and chart.point]
    measured, predicted = search_steps(findings, False), search_steps(findings, True)
    return (
        figure_files("speedup", draw_speedups, Speedup, speedups(findings))
        | figure_files("roofline", draw_rooflines, RooflinePoint, points)
        | size_figure(findings)
        | figure_files("search", draw_searches, SearchStep, measured)
        | figure_files("search_predicted", draw_searches, SearchStep, predicted)
    )


def draw_searches(rows: pd.DataFrame) -> Figure:
    """A panel for each search. Margins are fixed, as fitting dozens of panels takes seconds."""
    searches = rows.groupby(["kernel", "target", "device"], sort=False)
    columns = min(len(searches), 4)
    lines = ceil(len(searches) / columns)
    width, height = PAGE_INCHES if columns > 1 else COLUMN_INCHES, 0.55 + 1.5 * lines
    figure = Figure((width, height))
    figure.subplots_adjust(0.65 / width, 0.42 / height, 1 - 0.1 / width, 1 - 0.65 / height)
    grid = figure.add_gridspec(lines, columns, wspace=0.35, hspace=0.6)
    legend: dict[str, Artist] = {}
    devices, predicted = rows.device.unique(), rows.predicted.iloc[0]
    for place, ((kernel, _, device), steps) in enumerate(searches):
        axes = figure.add_subplot(grid[place])
        _draw_search(axes, steps, predicted)
        title = [kernel, device] if len(devices) > 1 else [kernel]
        length = 88 // max(columns, 2)
        axes.set_title("\n".join(shorten(str(text), length) for text in title), size=7, y=1)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    device = shorten(devices[0], 52) if len(devices) == 1 else ""
    figure.legend(legend.values(), legend.keys(), title=device, loc="upper center", ncols=3)
    time = "Predicted time (ms)" if predicted else "Measured time (ms)"
    figure.supxlabel("Variants tried", y=0.05 / height, size=8)
    figure.supylabel(time, x=0.05 / width, size=8)
    return figure


def _draw_search(axes: Axes, steps: pd.DataFrame, predicted: bool) -> None:
    timed, ticks = steps.dropna(subset="ms"), time_axis(steps).ticks
    numbers, times = timed.number, timed.ms
    axes.set_yscale("log")
    axes.minorticks_off()
    if predicted:
        axes.plot(numbers, times, "D", color=ORANGE, mfc="none", ms=2.5, label="not measured")
    else:
        axes.plot(numbers, times, "o", color=BLUE, ms=2, label="median, quartiles")
        axes.vlines(numbers, timed.low_ms, timed.high_ms, color=BLUE, linewidth=0.6)
    line, bests = "k--" if predicted else "k-", [*timed.best_ms, times.min()]
    axes.step([*numbers, len(steps)], bests, line, where="post", lw=0.7, label="best")
    if failed := steps.number[steps.status != "ok"].tolist():
        top = [ticks[-1]] * len(failed)
        axes.plot(failed, top, "x", color=VERMILION, ms=3, clip_on=False, label="did not pass")
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xticks(CountAxis(len(steps)).ticks)
    axes.set(xlim=(0, len(steps) + 1), ylim=(ticks[0], ticks[-1]))
