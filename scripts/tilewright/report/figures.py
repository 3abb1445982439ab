"""Draws results/figures: each figure as PDF and SVG, with its data as Parquet."""

from collections.abc import Sequence
from itertools import cycle, groupby
from math import ceil

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tilewright.report.axes import CountAxis, log_ticks
from tilewright.report.findings import Finding
from tilewright.report.paper import (
    BLUE,
    COLUMN_INCHES,
    ORANGE,
    PAGE_INCHES,
    SERIES,
    VERMILION,
    figure_files,
    shorten,
)
from tilewright.report.roofline import draw_rooflines, standing_of
from tilewright.report.series import Speedup, Try, search, speedups, time_axis
from tilewright.report.wording import TIMES, number


def figures_of(findings: Sequence[Finding]) -> dict[str, bytes]:
    """By file name. A figure is shown far from the page, so it has no outdated result."""
    findings = [finding for finding in findings if not finding.row.outdated]
    tries = [step for finding in findings for step in search(finding)]
    standings = [standing for finding in findings if (standing := standing_of(finding.row))]
    return (
        figure_files("speedup", draw_speedups, speedups(findings))
        | figure_files("roofline", draw_rooflines, standings)
        | figure_files("search", draw_searches, [t for t in tries if not t.predicted])
        | figure_files("search_predicted", draw_searches, [t for t in tries if t.predicted])
    )


def draw_speedups(rows: Sequence[Speedup]) -> Figure:
    """A line for each kernel, and on it a point with its interval for each device."""
    kernels = list(dict.fromkeys(row.kernel for row in rows))
    devices = list(dict.fromkeys((row.target, row.device) for row in rows))
    height = 0.6 + len(kernels) * (0.07 + 0.13 * len(devices)) + 0.16 * len(devices)
    figure = Figure((COLUMN_INCHES, max(height, 1.3)), layout="constrained")
    axes = figure.subplots()
    for order, (device, (colour, marker)) in enumerate(zip(devices, cycle(SERIES))):
        points = [row for row in rows if (row.target, row.device) == device]
        shift = (order - (len(devices) - 1) / 2) * 0.8 / len(devices)
        lines = [kernels.index(point.kernel) + shift for point in points]
        label = shorten(": ".join(device), 52)
        axes.plot([p.speedup for p in points], lines, marker, color=colour, ms=3, label=label)
        for point, line in zip(points, lines, strict=True):
            ends = point.speedup_low, point.speedup_high
            axes.plot(ends, (line, line), "|-", color=colour, linewidth=0.8, markersize=5)
            text, end = number(point.speedup) + TIMES, (point.speedup_high, line)
            axes.annotate(text, end, (4, 0), textcoords="offset points", va="center", size=7)
    low, high = min(row.speedup_low for row in rows), max(row.speedup_high for row in rows)
    left, right = min(low, 1) / 1.25, max(high, 1.5)
    right *= (right / left) ** 0.25  # room for the last label
    ticks = log_ticks(left, right)
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}{TIMES}" for tick in ticks])
    axes.set_yticks(range(len(kernels)), [shorten(kernel, 20) for kernel in kernels])
    axes.set(xlim=(left, right), ylim=(len(kernels) - 0.5, -0.5))
    axes.set_xlabel("Measured speed-up (95% interval)")
    axes.minorticks_off()
    axes.grid(axis="x")
    axes.axvline(1, color="black", linewidth=0.6)
    figure.legend(loc="outside upper left")
    return figure


def draw_searches(rows: Sequence[Try]) -> Figure:
    """A panel for each search. Margins are fixed, as fitting dozens of panels takes seconds."""
    searches = [list(tries) for _, tries in groupby(rows, lambda t: (t.kernel, t.target, t.device))]
    columns = min(len(searches), 4)
    lines = ceil(len(searches) / columns)
    width, height = PAGE_INCHES if columns > 1 else COLUMN_INCHES, 0.55 + 1.5 * lines
    figure = Figure((width, height))
    figure.subplots_adjust(0.65 / width, 0.42 / height, 1 - 0.1 / width, 1 - 0.65 / height)
    grid = figure.add_gridspec(lines, columns, wspace=0.35, hspace=0.6)
    legend: dict[str, Artist] = {}
    devices = {step.device for step in rows}
    for place, tries in enumerate(searches):
        axes = figure.add_subplot(grid[place])
        _draw_search(axes, tries)
        title = [tries[0].kernel] + [tries[0].device] * (len(devices) > 1)
        length = 88 // max(columns, 2)
        axes.set_title("\n".join(shorten(text, length) for text in title), size=7, y=1)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    device = shorten(rows[0].device, 52) if len(devices) == 1 else ""
    figure.legend(legend.values(), legend.keys(), title=device, loc="upper center", ncols=3)
    time = "Predicted time (ms)" if rows[0].predicted else "Measured time (ms)"
    figure.supxlabel("Variants tried", y=0.05 / height, size=8)
    figure.supylabel(time, x=0.05 / width, size=8)
    return figure


def _draw_search(axes: Axes, tries: Sequence[Try]) -> None:
    first, timed = tries[0], [step for step in tries if step.ms]
    numbers, ticks = [step.number for step in timed], time_axis(tries).ticks
    times, lows, highs, bests = (
        [getattr(step, name) for step in timed] for name in ("ms", "low_ms", "high_ms", "best_ms")
    )
    axes.set_yscale("log")
    axes.minorticks_off()
    if first.predicted:
        axes.plot(numbers, times, "D", color=ORANGE, mfc="none", ms=2.5, label="not measured")
    else:
        axes.plot(numbers, times, "o", color=BLUE, ms=2, label="median, quartiles")
        axes.vlines(numbers, lows, highs, color=BLUE, linewidth=0.6)
    line = "k--" if first.predicted else "k-"
    axes.step([*numbers, len(tries)], [*bests, bests[-1]], line, where="post", lw=0.7, label="best")
    if failed := [step.number for step in tries if step.status != "ok"]:
        top = [ticks[-1]] * len(failed)
        axes.plot(failed, top, "x", color=VERMILION, ms=3, clip_on=False, label="did not pass")
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xticks(CountAxis(len(tries)).ticks)
    axes.set(xlim=(0, len(tries) + 1), ylim=(ticks[0], ticks[-1]))
