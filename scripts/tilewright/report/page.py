"""Writes report.html, which needs no other file and no network."""

import base64
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import log
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from tilewright.records.files import write_text
from tilewright.report import wording
from tilewright.report.figures import write_figures
from tilewright.report.findings import read_findings
from tilewright.report.influence import influences
from tilewright.report.listings import listings
from tilewright.report.plans import drawings_of, line_of
from tilewright.report.series import Try, count_ticks, search, time_ticks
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
    environment.globals |= {"say": wording, "search": search, "axes_of": ChartAxes.of}
    environment.globals |= {"influences": influences, "listings": partial(listings, results)}
    environment.globals |= {"division": partial(division, results)}
    environment.globals |= {"drawings_of": drawings_of, "line_of": line_of}
    page = environment.get_template("report.html").render(
        findings=findings,
        shared=shared_groups(results),
        speedup_figure=_data_url(results / "figures" / "speedup.svg"),
    )
    write_text(results / "report.html", page)


@dataclass(frozen=True)
class ChartAxes:
    """Places a search's points on the page's own chart, as percentages of its size.

    Unlike a matplotlib figure, that chart keeps its text readable at any width, and costs no time.
    """

    count: int
    counts: Sequence[int]  # the ticks of each axis
    times: Sequence[float]

    @staticmethod
    def of(tries: Sequence[Try]) -> "ChartAxes":
        return ChartAxes(len(tries), count_ticks(len(tries)), time_ticks(tries))

    def x(self, number: int) -> str:
        return f"{100 * number / (self.count + 1):.2f}%"

    def y(self, ms: float) -> str:
        return f"{100 * log(self.times[-1] / ms) / log(self.times[-1] / self.times[0]):.2f}%"


def _prose(text: str) -> Markup:
    """Escapes a sentence, and sets what it has in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))


def _data_url(svg: Path) -> str | None:
    if not svg.exists():
        return None
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.read_bytes()).decode()}"
