"""Memory planning: what each planner's best variant costs, over the integer program's."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from tilewright.report.charts.axes import log_ticks
from tilewright.report.charts.paper import PAGE_INCHES

from figures.dots import draw_dots, set_log_ticks

_PLANNERS = {"ilp": "integer program", "greedy": "greedy", "none": "nothing staged"}


def draw_planners(rows: pd.DataFrame) -> Figure:
    figure = Figure((PAGE_INCHES, 2.3), layout="constrained")
    on_cpu, on_gpu = figure.subplots(1, 2)
    costs = rows.set_index(["planner", "case"])
    _draw_ratios(on_cpu, costs[["low_ms", "ms", "high_ms"]].dropna(), "ms")
    _draw_ratios(on_gpu, costs[["sectors"]].dropna(), "sectors")
    on_cpu.set(title="cpu", xlabel="Measured time over the integer program's\n(95% interval)")
    on_gpu.set(title="cuda, sm_90", xlabel="Counted sectors over the integer program's")
    figure.legend(*on_cpu.get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def _draw_ratios(axes: Axes, costs: pd.DataFrame, value: str) -> None:
    ratios = costs.div(costs[value].loc["ilp"], axis="index", level="case")
    draw_dots(axes, {label: ratios.loc[[name]].droplevel(0) for name, label in _PLANNERS.items()})
    set_log_ticks(axes, log_ticks(ratios.min().min(), ratios.max().max()))
