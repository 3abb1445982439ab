"""Gathers summary.parquet from this run and earlier ones, and clears away what is stale."""

import shutil
from dataclasses import replace

from tilewright.pipeline.caches import trim
from tilewright.pipeline.job import Job
from tilewright.pipeline.outcomes import read_outcomes
from tilewright.pipeline.workspace import CACHE, RESULTS, work_folder
from tilewright.records.layout import summary_path
from tilewright.records.results import SummaryRow
from tilewright.records.tables import write_table

_OUTDATED = (
    "Out of date: the kernel or its config changed after this, and the last run left it out."
)


def run(job: Job) -> None:
    asked = job.request("summary")
    rows = [
        replace(row, message=f"{_OUTDATED} {row.message}".strip())
        if kernel in asked["outdated"]
        else row
        for kernel in asked["kernels"]
        for row in _rows_of(kernel)
    ]
    write_table(summary_path(RESULTS), SummaryRow, rows, job.provenance)
    trim(CACHE)


def _rows_of(kernel: str) -> list[SummaryRow]:
    """A target left out when its kernel changed has a winner for the old text, which must go."""
    rows = []
    for stored in sorted(work_folder(kernel).glob("*/outcomes.json")):
        pair = Job(kernel, stored.parent.name)
        outcomes = read_outcomes(pair)
        if not outcomes:
            shutil.rmtree(pair.files.folder, ignore_errors=True)
            stored.unlink()
        rows += [outcome.row for outcome in outcomes]
    return rows
