"""Where a kernel stands under its device's roofs, for the page and as a figure."""

from dataclasses import dataclass
from math import ceil

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from tilewright.records.results import Roofline, SummaryRow
from tilewright.report.charts.axes import LogAxis
from tilewright.report.charts.paper import BLUE, COLUMN_INCHES, PAGE_INCHES, shorten
from tilewright.report.headline import baseline_name

_ROOM = 3  # a factor, on both sides of the ridge
_RATES = ["baseline_rate", "rate_low", "rate", "rate_high"]
# In points from a winner, with the text's alignment. The first that covers nothing is taken.
_LABEL_PLACES = [
    (x, y, "left" if x > 0 else "right")
    for y in (0, -4, 4, -8, 8, -12, 12, -16, 16, -20)
    for x in (4, -4)
]


@dataclass(frozen=True)
class RooflinePoint:
    """A measured kernel that does arithmetic. Rates are in GFLOP/s."""

    kernel: str
    target: str
    device: str
    precision: str
    intensity: float  # operations per byte
    baseline_rate: float
    rate: float
    rate_low: float  # by the speed-up's interval
    rate_high: float
    peak_gflops: float
    memory_gb_per_s: float
    roofs_measured: bool
    level: str  # of `memory_gb_per_s`
    roof_rate: float  # the most that this winner could reach
    baseline: str  # what the baseline is


@dataclass(frozen=True)
class Chart:
    """One kernel's roofline. `point` is None where nothing was timed."""

    roofline: Roofline
    point: RooflinePoint | None

    @property
    def intensity(self) -> float:
        return self.roofline.operations / self.roofline.bytes

    @property
    def ridge(self) -> float:
        return self.roofline.peak_gflops / self.roofline.memory_gb_per_s

    @property
    def intensities(self) -> LogAxis:
        return LogAxis.around(self.intensity, self.ridge / _ROOM, self.ridge * _ROOM)

    @property
    def rates(self) -> LogAxis:
        roof = self.roof_at(self.intensities.ticks[0]), self.roofline.peak_gflops
        return LogAxis.around(*roof, *(getattr(self.point, name) for name in _RATES if self.point))

    def roof_at(self, intensity: float) -> float:
        return min(self.roofline.peak_gflops, intensity * self.roofline.memory_gb_per_s)


def chart_of(row: SummaryRow) -> Chart | None:
    roofline = row.roofline
    if not (roofline and roofline.operations and roofline.bytes and roofline.least_ms):
        return None
    return Chart(roofline, _point_of(row, roofline))


def _point_of(row: SummaryRow, roofline: Roofline) -> RooflinePoint | None:
    if not (row.status == "measured" and row.baseline_ms and row.best_ms and row.speedup):
        return None
    rate = roofline.operations / row.best_ms / 1e6
    return RooflinePoint(
        kernel=row.kernel,
        target=row.target,
        device=row.device,
        precision=roofline.precision,
        intensity=roofline.operations / roofline.bytes,
        baseline_rate=roofline.operations / row.baseline_ms / 1e6,
        rate=rate,
        rate_low=rate * (row.speedup_low or row.speedup) / row.speedup,
        rate_high=rate * (row.speedup_high or row.speedup) / row.speedup,
        peak_gflops=roofline.peak_gflops,
        memory_gb_per_s=roofline.memory_gb_per_s,
        roofs_measured=roofline.roofs_measured,
        level=roofline.level,
        roof_rate=roofline.operations / roofline.least_ms / 1e6,
        baseline=baseline_name(row),
    )


def draw_rooflines(rows: pd.DataFrame) -> Figure:
    """A panel for each device and precision."""
    panels = [own for _, own in rows.groupby(["target", "device", "precision"], sort=False)]
    columns = min(len(panels), 2)
    lines = ceil(len(panels) / columns)
    width = PAGE_INCHES if columns > 1 else COLUMN_INCHES
    figure = Figure((width, 0.5 + 2.5 * lines), layout="constrained")
    drawn = [figure.add_subplot(lines, columns, place + 1) for place in range(len(panels))]
    for axes, own in zip(drawn, panels, strict=True):
        _draw_panel(axes, own)
    baselines = shorten(", or ".join(rows.baseline.unique()), round(14 * width))
    keys = {"winner, 95% interval": (BLUE, "o", BLUE), "its own roof": ("black", "_", "black")}
    keys[baselines] = BLUE, "o", "white"
    marks = [
        Line2D([], [], ls="", color=c, marker=m, mfc=face, ms=4) for c, m, face in keys.values()
    ]
    figure.legend(marks, list(keys), loc="outside upper left", ncols=2 * columns - 1)
    figure.draw_without_rendering()
    for axes, own in zip(drawn, panels, strict=True):
        _label_winners(axes, own)
    return figure


def _draw_panel(axes: Axes, rows: pd.DataFrame) -> None:
    first, intensities = rows.iloc[0], rows.intensity
    # Each winner has roofs of its own, so a line is the highest of its kind.
    peak, levels = rows.peak_gflops.max(), rows.groupby("level").memory_gb_per_s.max()
    ridges = peak / levels
    across = LogAxis.around(
        *intensities, _ROOM * max(intensities), ridges.min() / _ROOM, ridges.max() * _ROOM
    )
    left, right = across.ticks[0], across.ticks[-1]
    up = LogAxis.around(left * levels.min(), peak, *rows[_RATES].to_numpy().flat)
    for rate in levels:
        axes.loglog([left, peak / rate, right], [left * rate, peak, peak], "k-", linewidth=0.6)
    axes.plot(intensities, rows.roof_rate, "k_", ms=6)
    axes.vlines(intensities, rows.baseline_rate, rows.rate, "0.7", ":", linewidth=0.5)
    axes.plot(intensities, rows.baseline_rate, "o", color=BLUE, mfc="white", ms=3)
    axes.plot(intensities, rows.rate, "o", color=BLUE, ms=3)
    for intensity, *ends in zip(intensities, rows.rate_low, rows.rate_high, strict=True):
        axes.plot([intensity] * 2, ends, "_-", color=BLUE, linewidth=0.6, ms=4, mew=0.6)
    axes.set_xticks(across.ticks, [f"{tick:g}" for tick in across.ticks])
    axes.set_yticks(up.ticks, [f"{tick:g}" for tick in up.ticks])
    axes.minorticks_off()
    axes.set(xlim=(left, right), ylim=(up.ticks[0], up.ticks[-1]))
    axes.set(xlabel="Arithmetic intensity (FLOP/byte)", ylabel="Measured rate (GFLOP/s)")
    roofs = "Measured" if first.roofs_measured else "Nominal"
    rates = (f"{level} {rate:,.0f}" for level, rate in levels.sort_values(ascending=False).items())
    limits = f"{roofs} roofs: {peak:,.0f} GFLOP/s in {first.precision};\n{', '.join(rates)} GB/s"
    axes.set_title(f"{shorten(first.device, 52)}\n{limits}", size=7)


def _label_winners(axes: Axes, rows: pd.DataFrame) -> None:
    """A name with no free place beside its point is left to the figure's table."""
    points = list(zip(rows.intensity, rows.rate, strict=True))
    centres = axes.transData.transform(points)
    lines = axes.lines[: rows.level.nunique()]
    roofs = [line.get_path().transformed(axes.transData) for line in lines]
    taken = [Bbox([centre - 2, centre + 2]) for centre in centres]
    for kernel, point in zip(rows.kernel, points, strict=True):
        for x, y, side in _LABEL_PLACES:
            label = axes.annotate(
                shorten(kernel, 14),
                point,
                (x, y),
                textcoords="offset points",
                ha=side,
                va="center",
                size=6,
                in_layout=False,
            )
            box = label.get_window_extent()
            covers = box.count_overlaps(taken) or any(
                it.intersects_bbox(box, False) for it in roofs
            )
            if box.x0 >= axes.bbox.x0 and not covers:
                taken.append(box)
                break
            label.remove()
