"""Draws report.html and the figures."""

from tilewright.pipeline.job import Job
from tilewright.pipeline.workspace import RESULTS
from tilewright.report.page import write_report


def run(_: Job) -> None:
    write_report(RESULTS.absolute())
