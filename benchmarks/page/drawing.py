"""Draws the figure of each method that has its tables, as PDF and SVG with its data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from figures.planning import draw_planners
from figures.saving import write_figure
from figures.search import draw_searches
from figures.warps import draw_resources
from matplotlib.figure import Figure
from methods import SUITES
from peers.figure import draw_times
from peers.rows import Timing
from planner.rows import Outcome
from search.quality import Fractions
from tilewright.records.tables import read_table
from warps.rows import Resources

from page.tables import Tables

_FIGURES: dict[str, tuple[Callable[[pd.DataFrame], Figure], type[Any], list[str]]] = {
    "simd": (draw_times, Timing, [f"{suite}/times.parquet" for suite in SUITES]),
    "planning": (
        draw_planners,
        Outcome,
        [f"planners-{t}/planners.parquet" for t in ("cpu", "cuda")],
    ),
    "search": (draw_searches, Fractions, ["search/quality.parquet"]),
    "warps": (draw_resources, Resources, ["warps/resources.parquet"]),
}


def draw_figures(run: Tables, out: Path) -> list[str]:
    """Gives the names of those that were drawn."""
    drawn = []
    for name, (draw, row_type, files) in _FIGURES.items():
        paths = [run.folder / file for file in files]
        if all(map(Path.exists, paths)):
            write_figure(
                out / name, draw, [r for path in paths for r in read_table(path, row_type)]
            )
            drawn.append(name)
    return drawn
