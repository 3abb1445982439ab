"""The figure of each winner's time, its share of the limit, and its speed-up."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tilewright.report.charts.axes import log_ticks
from tilewright.report.charts.paper import COLUMN_INCHES, SERIES, shorten
from tilewright.report.wording import TIMES, milliseconds, ratio

_LINE_INCHES, _LEGEND_INCHES = 0.13, 0.26


def draw_speedups(rows: pd.DataFrame) -> Figure:
    """A colour stands for a device, and for what its winners are set against."""
    places, kernels = rows.kernel.factorize()
    rows = rows.assign(line=places, share=rows.share.astype(float))
    devices = rows.groupby(["target", "device"], sort=False).ngroup()
    count = devices.max() + 1
    rows["line"] += (devices - (count - 1) / 2) * 0.8 / count
    series = rows.groupby(["target", "device", "over"], sort=False)
    height = 0.7 + len(kernels) * (0.07 + _LINE_INCHES * count) + _LEGEND_INCHES * len(series)
    figure = Figure((COLUMN_INCHES, max(height, 1.3)), layout="constrained")
    shares, speedups = figure.subplots(1, 2, sharey=True, width_ratios=(1.25, 1))
    for ((target, device, over), own), (colour, marker) in zip(series, cycle(SERIES)):
        label = f"{shorten(f'{target}: {device}', 52)}\nspeed-up over {over}"
        speedups.plot(own.speedup, own.line, marker, color=colour, ms=3, label=label)
        shares.barh(own.line, own.share.fillna(0), 0.7 / count, color=colour, alpha=0.35)
        for line, low, high in zip(own.line, own.speedup_low, own.speedup_high, strict=True):
            speedups.plot((low, high), (line, line), "|-", color=colour, lw=0.8, markersize=5)
    for line, ms, noisy in zip(rows.line, rows.ms, rows.noisy, strict=True):
        _note(shares, milliseconds(ms) + ", noisy" * noisy, 0, line)
    for line, speedup, high in zip(rows.line, rows.speedup, rows.speedup_high, strict=True):
        _note(speedups, ratio(speedup), high, line)
    shares.set_yticks(range(len(kernels)), [shorten(kernel, 14) for kernel in kernels])
    shares.set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
    shares.set(xlim=(0, max(1.05, rows.share.max())), ylim=(len(kernels) - 0.5, -0.5))
    shares.set_xlabel("Measured time, and\nshare of the limit")
    _set_speedup_axis(speedups, rows)
    figure.legend(loc="outside upper left")
    return figure


def _note(axes: Axes, text: str, x: float, line: float) -> None:
    axes.annotate(text, (x, line), (3, 0), textcoords="offset points", va="center", size=6)


def _set_speedup_axis(axes: Axes, rows: pd.DataFrame) -> None:
    left, right = min(rows.speedup_low.min(), 1) / 1.25, max(rows.speedup_high.max(), 1.5)
    right *= (right / left) ** 0.6  # room for the last label
    ticks = log_ticks(left, right)
    ticks = ticks[ticks.index(1) % 2 :: 2] if len(ticks) > 5 and 1 in ticks else ticks
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}{TIMES}" for tick in ticks])
    axes.set(xlim=(left, right), xlabel="Speed-up\n(95% interval)")
    axes.minorticks_off()
    axes.tick_params(left=False)
    axes.grid(axis="x")
    axes.axvline(1, color="black", linewidth=0.6)
