"""Gathers summary.parquet from this run and earlier ones, and marks what is out of date."""

from tilewright.export.staleness import mark
from tilewright.pipeline.caches import trim
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.outcomes import known_pairs, mark_measurements, read_outcomes
from tilewright.pipeline.jobs.outdated import causes_of, summary_rows
from tilewright.pipeline.requests import SummaryRequest
from tilewright.records.layout import kernel_behind, summary_path
from tilewright.records.results import SummaryRow


def run(job: Job) -> None:
    asked, workspace = job.folder.read(SummaryRequest), job.workspace
    order = {kernel: place for place, kernel in enumerate(asked.kernels)}
    pairs = sorted(known_pairs(workspace), key=lambda pair: order.get(pair[0], len(order)))
    pairs = [pair for pair in pairs if kernel_behind(pair[0]) == pair[0]]
    rows = [row for pair in pairs for row in _rows_of(Job(workspace, *pair), asked)]
    trim(workspace.cache)
    job.publish(summary_path(job.results), SummaryRow, rows)


def _rows_of(pair: Job, asked: SummaryRequest) -> list[SummaryRow]:
    """To have a result forgotten, the user deletes its folder."""
    outcomes, is_configured = read_outcomes(pair.folder), pair.kernel in asked.kernels
    outcomes = [outcome for outcome in outcomes if is_configured or not outcome.has_failed]
    if not (outcomes and pair.files.folder.exists()):
        return []
    causes = asked.outdated.get(f"{pair.kernel}/{pair.target}") or causes_of(pair.files, outcomes)
    causes = pair.places.scrub(causes)
    mark(pair.files.best, causes)
    mark_measurements(pair, causes)
    return summary_rows(outcomes, causes)
