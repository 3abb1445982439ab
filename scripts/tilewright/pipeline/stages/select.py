"""Times the finalists again beside the baseline, and exports the winner."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from tilewright.emit.emitted import Tuned
from tilewright.export.interface import notes_on_pointers
from tilewright.export.winner import export_winner, stored_versions
from tilewright.pipeline.jobs.bench import bench_of
from tilewright.pipeline.jobs.changes import changes_of
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.journals import journal_of, latest, writer_name
from tilewright.pipeline.jobs.obstacles import obstacles_of
from tilewright.pipeline.jobs.other_sizes import other_sizes, tuned_at
from tilewright.pipeline.jobs.outcomes import read_outcomes, record_outcome
from tilewright.pipeline.jobs.roofline import roofline_of, start_gauge
from tilewright.pipeline.jobs.size_times import size_times_of
from tilewright.pipeline.jobs.stored import kernel_of, variants_named
from tilewright.pipeline.jobs.warps import record_warps
from tilewright.records.layout import kernel_behind
from tilewright.records.measurements import Measurement
from tilewright.records.results import SummaryRow, VersionRow
from tilewright.records.rows import columns_of
from tilewright.tune.evaluate.anchors import warning_of
from tilewright.tune.evaluate.finals import Outcome, choose, shortlist
from tilewright.tune.search.proposals import for_any_size


def run(job: Job) -> None:
    journal, kernel = journal_of(job), kernel_of(job)
    rows = latest(journal).values()
    if kernel_behind(job.kernel) != job.kernel:  # An entry of `sizes` has no row in the report.
        job = replace(job, with_report=False)
    with bench_of(job) as bench:
        bench.check_against()
        names = shortlist(rows, for_any_size(job.files))
        candidates = bench.candidates(variants_named(job, names))
        final = choose(bench, candidates, rows, partial(start_gauge, job, bench))
        if job.with_report:
            final = replace(
                final,
                roofline=roofline_of(job, bench, final),
                changes=changes_of(job, bench, final, rows),
                size_times=size_times_of(job, bench, final),
            )
    for rejected in final.rejected:
        journal.append(writer_name(job), job.places.scrub(rejected))
    versions, described = zip(*_versions(job, final), strict=True)
    export_winner(
        job.files.best, kernel, job.spec, job.machine, final.general, versions, job.origin
    )
    record_warps(job, rows, final.variant)
    row = replace(
        SummaryRow(**{column: getattr(final, column) for column in columns_of(SummaryRow)}),
        target=job.target,
        subject="mechanism" if job.spec.mechanism else "program" if kernel.is_program else "kernel",
        message="; ".join(filter(None, [final.message, warning_of(rows)])),
        noise=_noise(job, final, rows),
        arguments=tuple(p.name for p in kernel.parameters if not p.is_implied),
        pointers=tuple(notes_on_pointers(job.spec)),
        obstacles=obstacles_of(job, final.variant),
        versions=described,
    )
    record_outcome(job, row)
    job.say(f"done, {row.best_ms:.4g} ms" if row.best_ms else "done, checked but not timed")


def _noise(job: Job, final: Outcome, rows: Iterable[Measurement]) -> str:
    """What was seen, and what to do. A run repeats only what is missing, so it says how."""
    timed = [row.noisy for row in rows if row.median_ms is not None]
    if 2 * sum(timed) > len(timed) > 1:
        finals = f", and in the finals {final.disturbance}" if final.disturbance else ""
        return (
            f"The machine was busy while {sum(timed)} of {len(timed)} variants were timed{finals}, "
            "so tune again into a new results folder when it is idle."
        )
    best = job.files.best.relative_to(job.results)
    return final.disturbance and (
        f"In the finals {final.disturbance}, so delete {best} from the results and run again "
        "when the machine is idle."
    )


def _versions(job: Job, final: Outcome) -> Iterator[tuple[Tuned, VersionRow]]:
    """The kernel's own, and then those that were tuned for its other sizes."""
    others = other_sizes(job)
    scalars = partial(tuned_at, others=others)
    for version, row in zip(final.tuned, final.versions, strict=True):
        yield replace(version, tuned_at=scalars(job)), replace(row, tuned_at=scalars(job))
    for other in others:
        rows = next(o.row for o in read_outcomes(other.folder) if o.row.device == final.device)
        stored = stored_versions(other.files.best, final.device)
        for version, row in zip(stored, rows.versions, strict=True):
            yield replace(version, tuned_at=scalars(other)), replace(row, tuned_at=scalars(other))
