"""Writes report.html, which needs no other file and no network."""

import re
import shlex
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from tilewright.recipes.recipe import purposes
from tilewright.records.files import write_text
from tilewright.report import wording
from tilewright.report.axes import CountAxis
from tilewright.report.figures import write_figures
from tilewright.report.findings import read_findings
from tilewright.report.influence import influences
from tilewright.report.listings import listings
from tilewright.report.paper import data_url
from tilewright.report.plans import drawings_of, line_of
from tilewright.report.provenance import provenance_of
from tilewright.report.roofline import chart_of
from tilewright.report.series import search, time_axis
from tilewright.report.sharing import shared_groups
from tilewright.report.warps import division


def write_report(results: Path) -> None:
    findings = read_findings(results)
    write_figures(results / "figures", findings)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shell": shlex.quote, "prose": _prose}
    of_rows = CountAxis, chart_of, drawings_of, influences, line_of, purposes, search, time_axis
    of_files = division, listings, provenance_of
    environment.globals |= {"say": wording} | {helper.__name__: helper for helper in of_rows}
    environment.globals |= {reader.__name__: partial(reader, results) for reader in of_files}
    page = environment.get_template("report.html").render(
        findings=findings,
        shared=shared_groups(results),
        speedup_figure=data_url(results / "figures" / "speedup"),
    )
    write_text(results / "report.html", page)


def _prose(text: str) -> Markup:
    """Escapes a sentence, and sets what it has in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))
