"""Draws results/figures: each figure as PDF and SVG, with its data as Parquet."""

import warnings
from collections.abc import Callable, Sequence
from itertools import cycle, groupby
from math import ceil
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tilewright.records.files import replacing
from tilewright.records.rows import Row
from tilewright.records.tables import write_table
from tilewright.report.findings import Finding
from tilewright.report.series import (
    Speedup,
    Try,
    count_ticks,
    log_ticks,
    search,
    speedups,
    time_ticks,
)
from tilewright.report.wording import TIMES, number

COLUMN_INCHES, PAGE_INCHES = 3.4, 7.0
# Okabe and Ito's colours. Orange is kept for predictions, and shapes repeat what colours say.
BLUE, GREEN, PURPLE, SKY = "#0072B2", "#009E73", "#CC79A7", "#56B4E9"
ORANGE, VERMILION = "#E69F00", "#D55E00"
SERIES = ((BLUE, "o"), (GREEN, "s"), (PURPLE, "D"), (SKY, "^"))
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def write_figures(folder: Path, findings: Sequence[Finding]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tries = [step for finding in findings for step in search(finding)]
    write_figure(folder / "speedup", draw_speedups, speedups(findings))
    write_figure(folder / "search", draw_searches, [t for t in tries if not t.predicted])
    write_figure(folder / "search_predicted", draw_searches, [t for t in tries if t.predicted])


def write_figure(stem: Path, draw: Callable[[Sequence[Row]], Figure], rows: Sequence[Row]) -> None:
    """With no rows, removes the figure that an earlier run drew."""
    if not rows:
        for kind in ("parquet", *_UNDATED):
            stem.with_suffix(f".{kind}").unlink(missing_ok=True)
        return
    write_table(stem.with_suffix(".parquet"), type(rows[0]), rows, {"figure": stem.name})
    style = Path(__file__).with_name("paper.mplstyle")
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = draw(rows)
        for kind, metadata in _UNDATED.items():
            with replacing(stem.with_suffix(f".{kind}")) as scratch:
                figure.savefig(scratch, format=kind, metadata=metadata)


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
        label = _shorten(": ".join(device), 52)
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
    axes.set_yticks(range(len(kernels)), [_shorten(kernel, 20) for kernel in kernels])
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
        axes.set_title("\n".join(_shorten(text, length) for text in title), size=7, y=1)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    device = _shorten(rows[0].device, 52) if len(devices) == 1 else ""
    figure.legend(legend.values(), legend.keys(), title=device, loc="upper center", ncols=3)
    time = "Predicted time (ms)" if rows[0].predicted else "Measured time (ms)"
    figure.supxlabel("Variants tried", y=0.05 / height, size=8)
    figure.supylabel(time, x=0.05 / width, size=8)
    return figure


def _draw_search(axes: Axes, tries: Sequence[Try]) -> None:
    first, timed = tries[0], [step for step in tries if step.ms]
    numbers, ticks = [step.number for step in timed], time_ticks(tries)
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
    axes.set_xticks(count_ticks(len(tries)))
    axes.set(xlim=(0, len(tries) + 1), ylim=(ticks[0], ticks[-1]))


def _shorten(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}\N{HORIZONTAL ELLIPSIS}"
