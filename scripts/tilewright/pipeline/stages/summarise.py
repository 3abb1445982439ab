"""Gathers summary.parquet from this run and earlier ones, and marks what is out of date."""

from tilewright.export.staleness import mark
from tilewright.pipeline.caches import trim
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.outcomes import known_pairs, mark_measurements, read_outcomes
from tilewright.pipeline.jobs.outdated import causes_of, summary_rows
from tilewright.pipeline.workspace import CACHE, RESULTS
from tilewright.records.layout import summary_path
from tilewright.records.results import SummaryRow


def run(job: Job) -> None:
    asked = job.request("summary")
    order = {kernel: place for place, kernel in enumerate(asked["kernels"])}
    rows = [
        row
        for kernel, target in sorted(known_pairs(), key=lambda p: order.get(p[0], len(order)))
        for row in _rows_of(Job(kernel, target), asked["outdated"], is_configured=kernel in order)
    ]
    trim(CACHE)
    job.publish(summary_path(RESULTS), SummaryRow, rows)


def _rows_of(
    pair: Job, left_out: dict[str, dict[str, str]], *, is_configured: bool
) -> list[SummaryRow]:
    """To have a result forgotten, the user deletes its folder."""
    outcomes = read_outcomes(pair.kernel, pair.target)
    outcomes = [outcome for outcome in outcomes if is_configured or not outcome.has_failed]
    if not (outcomes and pair.files.folder.exists()):
        return []
    causes = left_out.get(f"{pair.kernel}/{pair.target}") or causes_of(pair.files, outcomes)
    causes = pair.places.scrub(causes)
    mark(pair.files.best, causes)
    mark_measurements(pair, causes)
    return summary_rows(outcomes, causes)
