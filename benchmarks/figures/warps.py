"""Warp specialisation: the registers and spills of combustion kernels, by the compiler."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from tilewright.report.paper import PAGE_INCHES
from warps.rows import Needs

from figures.dots import draw_dots, exactly


def draw_needs(rows: Sequence[Needs]) -> Figure:
    """Of a kernel's specialised variants, the first that meets the goals is shown."""
    shown: dict[str, dict[str, Needs]] = {"specialised warps": {}, "one thread a point": {}}
    for row in rows:
        if row.meets_the_goals or not row.warps:
            own = shown["specialised warps" if row.warps else "one thread a point"]
            own.setdefault(f"{row.mechanism}, {row.quantity.replace('_', ' ')}", row)
    figure = Figure((PAGE_INCHES, 2.0), layout="constrained")
    registers, spills = figure.subplots(1, 2, sharey=True)
    for axes, field in (registers, "registers"), (spills, "spill_bytes"):
        series = {
            label: {kernel: exactly(getattr(row, field)) for kernel, row in own.items()}
            for label, own in shown.items()
        }
        draw_dots(axes, series)
        axes.set_xlim(left=0)
    registers.set_xlabel("Registers per thread on sm_90")
    spills.set_xlabel("Spills per thread (bytes)")
    figure.legend(*spills.get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure
