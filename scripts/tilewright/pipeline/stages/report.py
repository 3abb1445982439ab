"""Draws report.html and the figures."""

from tilewright.pipeline.job import Job
from tilewright.pipeline.workspace import RESULTS
from tilewright.records.files import remove_scratch
from tilewright.report.page import write_report


def run(_: Job) -> None:
    write_report(RESULTS.absolute())
    remove_scratch(RESULTS)  # This is the last job, so no other is writing.
