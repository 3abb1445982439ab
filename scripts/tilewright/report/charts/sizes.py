"""Time against size: the data of the page's chart, and the figure for a paper."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tilewright.backends import target_class
from tilewright.records.results import SummaryRow
from tilewright.report.charts.axes import LogAxis, short
from tilewright.report.charts.paper import (
    BLUE,
    COLUMN_INCHES,
    GREEN,
    PAGE_INCHES,
    figure_files,
    shorten,
)
from tilewright.report.findings import Finding
from tilewright.report.headline import YOUR_FUNCTION, baseline_name

_STYLES = {"winner": (BLUE, "o-"), "baseline": ("#58616C", "s--"), "against": (GREEN, "^:")}
_TITLE_LETTERS = 88  # that fit the width of a page


@dataclass(frozen=True)
class SizePoint:
    kernel: str
    target: str
    device: str
    series: str  # winner, baseline or against
    label: str  # what the legend calls the series
    axis: str  # the scalars that were scaled, of which `size` is the first
    size: int
    scalars: str
    is_tuned: bool
    version: str  # that a call ran; empty for the other series
    ms: float
    low_ms: float  # the quartiles
    high_ms: float


@dataclass(frozen=True)
class SizeChart:
    series: dict[str, list[SizePoint]]
    across: LogAxis
    up: LogAxis
    tuned: SizePoint


def size_points(row: SummaryRow) -> Iterator[SizePoint]:
    if not row.size_times:
        return
    first, *others = row.size_times[0].scalars
    axis = f"{first} ({', '.join(others)} in proportion)" if others else first
    labels = {"winner": "the winner", "baseline": baseline_name(row)}
    labels["against"] = YOUR_FUNCTION
    for it in row.size_times:
        scalars = ", ".join(f"{name} = {value}" for name, value in it.scalars.items())
        place = axis, it.scalars[first], scalars, it.is_tuned
        for series, version, ms, low, high in (
            ("winner", it.version, it.ms, it.low_ms, it.high_ms),
            ("baseline", "", it.baseline_ms, it.baseline_low_ms, it.baseline_high_ms),
            ("against", "", it.against_ms, it.against_low_ms, it.against_high_ms),
        ):
            if ms:
                subject = row.kernel, row.target, row.device, series, labels[series]
                yield SizePoint(*subject, *place, version, ms, low or ms, high or ms)


def size_chart(row: SummaryRow) -> SizeChart | None:
    points = list(size_points(row))
    if not (tuned := next((point for point in points if point.is_tuned), None)):
        return None
    series = {name: own for name in _STYLES if (own := [p for p in points if p.series == name])}
    times = (ms for point in points for ms in (point.low_ms, point.high_ms))
    return SizeChart(
        series, LogAxis.around(*(p.size for p in points)), LogAxis.around(*times), tuned
    )


def size_figure(findings: Sequence[Finding]) -> dict[str, bytes]:
    """Its files by name, if any kernel was timed at other sizes."""
    points = (point for finding in findings for point in size_points(finding.row))
    return figure_files("sizes", draw_sizes, SizePoint, points)


def draw_sizes(rows: pd.DataFrame) -> Figure:
    """A panel for each winner. Margins are fixed, as fitting dozens of panels takes seconds."""
    winners = rows.groupby(["kernel", "target", "device"], sort=False)
    columns = min(len(winners), 3)
    lines, devices = ceil(len(winners) / columns), rows.device.unique()
    entries = rows.label.nunique() + 1 + (rows.version == "general").any()
    across = 2 if columns == 1 else 3
    top = 0.5 + 0.16 * ceil(entries / across)
    width, height = PAGE_INCHES if columns > 1 else COLUMN_INCHES, top + 1.95 * lines - 0.15
    figure = Figure((width, height))
    figure.subplots_adjust(0.7 / width, 0.42 / height, 1 - 0.2 / width, 1 - top / height)
    grid = figure.add_gridspec(lines, columns, wspace=0.32, hspace=0.6)
    legend: dict[str, Artist] = {}
    length = _TITLE_LETTERS // max(columns, 2)
    for place, ((kernel, _, device), points) in enumerate(winners):
        axes = figure.add_subplot(grid[place])
        _draw_panel(axes, points)
        title = [kernel, device] if len(devices) > 1 else [kernel]
        axes.set_title("\n".join(shorten(str(text), length) for text in title), size=7, y=1)
        axes.set_xlabel(shorten(points.axis.iloc[0], length), size=7)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    device = shorten(devices[0], 52) if len(devices) == 1 else ""
    figure.legend(legend.values(), legend.keys(), title=device, loc="upper center", ncols=across)
    figure.supylabel("Time (ms), with quartiles", x=0.05 / width, size=8)
    return figure


def _draw_panel(axes: Axes, points: pd.DataFrame) -> None:
    axes.set(xscale="log", yscale="log")
    axes.minorticks_off()
    for (series, label), own in points.groupby(["series", "label"], sort=False):
        colour, style = _STYLES[str(series)]
        if series == "baseline" and target_class(own.target.iloc[0]).baseline != "general":
            style = "D-."  # Two targets' baselines are different things.
        layer = 3 if series == "winner" else 2
        axes.plot(own["size"], own.ms, style, color=colour, ms=3, lw=0.7, label=label, zorder=layer)
        axes.vlines(own["size"], own.low_ms, own.high_ms, color=colour, linewidth=0.8)
    if len(general := points[points.version == "general"]):
        label = "general version ran"
        axes.plot(
            general["size"], general.ms, "o", color=BLUE, mfc="w", ms=3, label=label, zorder=4
        )
    for size in points["size"][points.is_tuned].unique():
        axes.axvline(size, color="black", linestyle=":", linewidth=0.6, label="tuned size")
    across = LogAxis.around(*points["size"]).ticks
    up = LogAxis.around(points.low_ms.min(), points.high_ms.max()).ticks
    axes.set_xticks(across, [short(tick) for tick in across])
    axes.set_yticks(up, [f"{tick:g}" for tick in up])
    axes.set(xlim=(across[0], across[-1]), ylim=(up[0], up[-1]))
    axes.grid(axis="y")
