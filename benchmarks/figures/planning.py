"""Memory planning: what each planner's best variant costs, over the integer program's."""

from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from planner.rows import Outcome
from tilewright.report.axes import log_ticks
from tilewright.report.paper import PAGE_INCHES

from figures.dots import Spread, draw_dots, exactly, set_log_ticks

_PLANNERS = {"ilp": "integer program", "greedy": "greedy", "none": "nothing staged"}


def draw_planners(rows: Sequence[Outcome]) -> Figure:
    figure = Figure((PAGE_INCHES, 2.3), layout="constrained")
    on_cpu, on_gpu = figure.subplots(1, 2)
    timed, counted = [row for row in rows if row.ms], [row for row in rows if row.sectors]
    _draw_ratios(on_cpu, timed, lambda row: (row.low_ms or 0, row.ms or 0, row.high_ms or 0))
    _draw_ratios(on_gpu, counted, lambda row: exactly(row.sectors or 0))
    on_cpu.set(title="cpu", xlabel="Measured time over the program's (95% interval)")
    on_gpu.set(title="cuda, sm_90", xlabel="Counted sectors over the program's")
    figure.legend(*on_cpu.get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def _draw_ratios(axes: Axes, rows: Sequence[Outcome], cost: Callable[[Outcome], Spread]) -> None:
    units = {row.case: cost(row)[1] for row in rows if row.planner == "ilp"}
    series: dict[str, dict[str, Spread]] = {label: {} for label in _PLANNERS.values()}
    for row in rows:
        low, middle, high = (value / units[row.case] for value in cost(row))
        series[_PLANNERS[row.planner]][row.case] = low, middle, high
    draw_dots(axes, series)
    ends = [end for values in series.values() for spread in values.values() for end in spread]
    set_log_ticks(axes, log_ticks(min(ends), max(ends)))
