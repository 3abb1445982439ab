"""The search: how near the optimum it gets."""

import pandas as pd
from matplotlib.figure import Figure
from search.quality import BUDGETS
from tilewright.report.charts.paper import COLUMN_INCHES

from figures.dots import draw_dots


def draw_searches(rows: pd.DataFrame) -> Figure:
    """At the largest budget. Of Kernel Tuner's strategies, the best over all spaces is shown."""
    runs = rows[rows.budget == BUDGETS[-1]].explode("by_seed").astype({"by_seed": float})
    spreads = {
        str(strategy): own.groupby("space", sort=False).by_seed.describe()[["25%", "50%", "75%"]]
        for strategy, own in runs.groupby("strategy", sort=False)
    }
    series = {"Tilewright": spreads["tilewright surrogate"], "random": spreads["tilewright random"]}
    if theirs := [own for name, own in spreads.items() if name.startswith("kernel_tuner")]:
        series["Kernel Tuner's best"] = max(theirs, key=lambda own: own["50%"].sum())
    figure = Figure((COLUMN_INCHES, 2.6), layout="constrained")
    axes = figure.subplots()
    draw_dots(axes, series)
    axes.set_xlabel(
        f"Optimal over best time found in\n{BUDGETS[-1]} evaluations (median, quartiles)"
    )
    figure.legend(loc="outside upper right", ncols=3)
    return figure
