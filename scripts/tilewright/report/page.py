"""Writes report.html, which needs no other file and no network."""

import re
import shlex
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from tilewright.backends import target_class
from tilewright.records.layout import report_path
from tilewright.records.ledger import Ledger
from tilewright.report import headline, wording
from tilewright.report.charts.axes import CountAxis, short
from tilewright.report.charts.figures import figures_of
from tilewright.report.charts.paper import data_url
from tilewright.report.charts.roofline import chart_of
from tilewright.report.charts.series import search, time_axis
from tilewright.report.charts.sizes import size_chart
from tilewright.report.findings import provenance_of, read_findings
from tilewright.report.influence import influences
from tilewright.report.listings import listings
from tilewright.report.plans import drawings_of, line_of
from tilewright.report.programs import program_drawings
from tilewright.report.sharing import shared_groups
from tilewright.report.warps import division


def write_report(results: Path) -> list[str]:
    """Returns a note on each figure that was left out, as a file of the user's has its name."""
    findings, shared, ledger = read_findings(results), shared_groups(results), Ledger(results)
    figures = figures_of(findings)
    for group in shared:
        figures |= group.figure_files
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shell": shlex.quote, "prose": _prose}
    of_rows = CountAxis, chart_of, influences, line_of, search, time_axis
    drawings = drawings_of, program_drawings
    of_files = division, listings, provenance_of
    environment.globals |= {"say": wording, "headline": headline} | {
        it.__name__: it for it in (*of_rows, *drawings, target_class)
    }
    environment.globals |= {"short": short, "size_chart": size_chart}
    environment.globals |= {reader.__name__: partial(reader, results) for reader in of_files}
    page = environment.get_template("report.html").render(
        findings=findings, shared=shared, speedup_figure=data_url(figures, "speedup")
    )
    files = {f"figures/{name}": content for name, content in figures.items()}
    taken = [name for name in files if ledger.state(name) == "foreign"]
    files = {name: content for name, content in files.items() if name not in taken}
    drawn_before = [name for name in ledger.names if name.startswith("figures/")]
    ledger.write(files | {report_path(results).name: page.encode()}, drop=drawn_before)
    (results / "figures").mkdir(exist_ok=True)
    return [f"note: {name} is your own file, so that figure was not saved" for name in taken]


def _prose(text: str) -> Markup:
    """Escapes a sentence, and sets what it has in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
