"""What makes a figure fit for a paper: its widths, colours and style, and its three files."""

import base64
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from tilewright.records.files import replacing
from tilewright.records.rows import Row
from tilewright.records.tables import write_table

COLUMN_INCHES, PAGE_INCHES = 3.4, 7.0
# Okabe and Ito's colours. Orange is kept for predictions, and shapes repeat what colours say.
BLUE, GREEN, PURPLE, SKY = "#0072B2", "#009E73", "#CC79A7", "#56B4E9"
ORANGE, VERMILION = "#E69F00", "#D55E00"
SERIES = ((BLUE, "o"), (GREEN, "s"), (PURPLE, "D"), (SKY, "^"))
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def write_figure(
    stem: Path,
    draw: Callable[[Sequence[Row]], Figure],
    rows: Sequence[Row],
    provenance: Mapping[str, Any] = {},
) -> None:
    """As PDF, SVG and Parquet. With no rows, removes the figure that an earlier run drew."""
    if not rows:
        for kind in ("parquet", *_UNDATED):
            stem.with_suffix(f".{kind}").unlink(missing_ok=True)
        return
    origin = {**provenance, "figure": stem.name, "matplotlib": matplotlib.__version__}
    write_table(stem.with_suffix(".parquet"), type(rows[0]), rows, origin)
    style = Path(__file__).with_name("paper.mplstyle")
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = draw(rows)
        for kind, metadata in _UNDATED.items():
            with replacing(stem.with_suffix(f".{kind}")) as scratch:
                figure.savefig(scratch, format=kind, metadata=metadata)


def data_url(stem: Path) -> str | None:
    """For a page that holds the figure. None where there was nothing to draw."""
    svg = stem.with_suffix(".svg")
    if not svg.exists():
        return None
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.read_bytes()).decode()}"


def shorten(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length - 1]}\N{HORIZONTAL ELLIPSIS}"
