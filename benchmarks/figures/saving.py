"""Writes a figure's files outside a results folder, where there is no ledger."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from tilewright.records.files import replacing
from tilewright.records.rows import Row
from tilewright.report.charts.paper import figure_files


def write_figure(
    stem: Path,
    draw: Callable[[pd.DataFrame], Figure],
    rows: Sequence[Row],
    provenance: Mapping[str, Any] = {},
) -> None:
    files = figure_files(stem.name, draw, type(rows[0]), rows, provenance) if rows else {}
    for name, content in files.items():
        with replacing(stem.with_name(name)) as scratch:
            scratch.write_bytes(content)
