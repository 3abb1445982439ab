"""A benchmark's table, for the terminal."""

from collections.abc import Mapping
from string import Formatter
from typing import Any

import pandas as pd
from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table


def print_table(rows: pd.DataFrame, formats: Mapping[str, str]) -> None:
    """`formats` gives each heading's cell, such as `{ms:.2f}`. A cell with a null is left empty."""
    first, *others = formats
    columns = (Column(heading, justify="right") for heading in others)
    table = Table(first, *columns, box=SIMPLE_HEAD, pad_edge=False)
    for row in rows.to_dict("records"):
        table.add_row(*(cell_of(text, row) for text in formats.values()))
    Console(width=160, markup=False).print(table)


def cell_of(text: str, row: Mapping[Any, Any]) -> str:
    is_null = (pd.isna(row[name]) for _, name, _, _ in Formatter().parse(text) if name)
    return "" if any(is_null) else text.format_map(row)
