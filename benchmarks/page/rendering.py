"""Fills the templates, and wraps their paragraphs."""

import re
import textwrap
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from statistics import geometric_mean

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from methods import SUITES
from peers.rows import ROUNDS, TURN_SECONDS
from printing import cell_of
from tilewright.diagnostics import ConfigError

from page import summaries
from page.suites import suite_of
from page.tables import Tables

START, END = "<!-- benchmarks/page writes from here -->", "<!-- to here -->"

_WIDTH = 100
_VERBATIM = "|", "#", "    ", "![", "<!--"


def render(template: str, run: Tables, figures: Collection[str]) -> str:
    """In a template, a paragraph may have any line breaks."""
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    jinja = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=False)
    jinja.filters |= {"table": _table, "listed": _listed, "mean": geometric_mean}
    jinja.filters |= {"f": format, "digits": _digits}
    jinja.globals |= {"run": run, "summaries": summaries, "jobs": run.read("jobs/*.parquet")}
    jinja.globals |= {"suites": {name: suite_of(run, name) for name in SUITES}}
    jinja.globals |= {"figures": figures, "rounds": ROUNDS, "turn_seconds": TURN_SECONDS}
    blocks = re.split(r"\n\s*\n", jinja.get_template(template).render())
    return "\n\n".join(_wrapped(block.strip("\n")) for block in blocks if block.strip()) + "\n"


def with_section(readme: str, section: str) -> str:
    before, _, rest = readme.partition(START)
    _, found, after = rest.partition(END)
    if not found:
        raise ConfigError(f"the README lacks the lines `{START}` and `{END}`")
    return f"{before}{START}\n\n{section}\n{END}{after}"


def _wrapped(block: str) -> str:
    if block.startswith(_VERBATIM):
        return block
    items = [" ".join(item.split()) for item in re.split(r"\n(?=- )", block)]
    indent = "  " * block.startswith("- ")
    wrapper = textwrap.TextWrapper(
        _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(map(wrapper.fill, items))


def _table(rows: pd.DataFrame, formats: Mapping[str, str]) -> str:
    """`formats` gives each heading's cell. A column with nothing in it is left out."""
    records = rows.to_dict("records")
    columns = {title: [cell_of(text, row) for row in records] for title, text in formats.items()}
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    rules = ["--:" if max(cells)[0].isdigit() else "---" for cells in columns.values()]
    head, *body = (
        f"| {' | '.join(line)} |" for line in (columns, *zip(*columns.values(), strict=True))
    )
    return "\n".join([head, f"|{'|'.join(rules)}|", *body])


def _listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def _digits(value: float, count: int = 2) -> str:
    """That many significant digits, or all those before the point."""
    return f"{value:,.0f}" if value >= 10 ** (count - 1) else f"{value:#.{count}g}".rstrip(".")
