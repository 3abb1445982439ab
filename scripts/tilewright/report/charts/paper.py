"""What makes a figure fit for a paper: its widths, colours and style, and its three files."""

import base64
import warnings
from collections.abc import Callable, Iterable, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.style
import pandas as pd
import pyarrow.parquet as pq
from matplotlib.figure import Figure

from tilewright.records.rows import Row
from tilewright.records.tables import table_bytes

COLUMN_INCHES, PAGE_INCHES = 3.4, 7.0
# Okabe and Ito's colours. Orange is kept for predictions, and shapes repeat what colours say.
BLUE, GREEN, PURPLE, SKY = "#0072B2", "#009E73", "#CC79A7", "#56B4E9"
ORANGE, VERMILION = "#E69F00", "#D55E00"
SERIES = ((BLUE, "o"), (GREEN, "s"), (PURPLE, "D"), (SKY, "^"))
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def figure_files(
    name: str,
    draw: Callable[[pd.DataFrame], Figure],
    row_type: type[Row],
    rows: Iterable[Row],
    provenance: Mapping[str, Any] = {},
) -> dict[str, bytes]:
    """Its PDF, SVG and Parquet by file name, if there are rows. It is drawn from the Parquet."""
    origin = {**provenance, "figure": name, "matplotlib": matplotlib.__version__}
    data = table_bytes(row_type, rows, origin)
    table = pq.ParquetFile(BytesIO(data)).read(use_threads=False).to_pandas(use_threads=False)
    if table.empty:
        return {}
    files = {f"{name}.parquet": data}
    style = Path(__file__).with_name("paper.mplstyle")
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = draw(table)
        for kind, metadata in _UNDATED.items():
            figure.savefig(drawing := BytesIO(), format=kind, metadata=metadata)
            files[f"{name}.{kind}"] = drawing.getvalue()
    return files


def data_url(files: Mapping[str, bytes], name: str) -> str | None:
    """For a page that holds the figure. None where there was nothing to draw."""
    svg = files.get(f"{name}.svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}" if svg else None


def shorten(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}\N{HORIZONTAL ELLIPSIS}"
