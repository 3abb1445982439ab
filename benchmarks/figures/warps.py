"""Warp specialisation: the registers and spills of chemistry kernels, by the compiler."""

import pandas as pd
from matplotlib.figure import Figure
from tilewright.report.charts.paper import PAGE_INCHES
from warps.rows import meet_the_goals

from figures.dots import draw_dots


def draw_resources(rows: pd.DataFrame) -> Figure:
    """Of a kernel's specialised variants, the first that meets the goals is shown."""
    rows = rows.set_index(rows.mechanism + ", " + rows.quantity.str.replace("_", " "))
    kinds = {"specialised warps": meet_the_goals(rows), "one thread a point": rows.warps == 0}
    shown = {label: rows[kept].groupby(level=0).head(1) for label, kept in kinds.items()}
    figure = Figure((PAGE_INCHES, 2.0), layout="constrained")
    registers, spills = figure.subplots(1, 2, sharey=True)
    for axes, field in (registers, "registers"), (spills, "spill_bytes"):
        draw_dots(axes, {label: own[[field]] for label, own in shown.items()})
        axes.set_xlim(left=0)
    registers.set_xlabel("Registers per thread on sm_90")
    spills.set_xlabel("Spills per thread (bytes)")
    figure.legend(*spills.get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure
