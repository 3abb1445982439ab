"""Times the finalists again beside the baseline, and exports the winner."""

from dataclasses import asdict, replace

from tilewright.export.winner import export_winner
from tilewright.pipeline.jobs.bench import bench_of
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.journals import journal_of, latest, writer_name
from tilewright.pipeline.jobs.outcomes import record_outcome
from tilewright.pipeline.jobs.stored import kernel_of, variants_named
from tilewright.pipeline.jobs.warps import record_warps
from tilewright.pipeline.receipts import GenerateFacts, ReferenceFacts
from tilewright.records.results import Roofline, SummaryRow
from tilewright.records.rows import columns_of
from tilewright.tune.evaluate.anchors import warning_of
from tilewright.tune.evaluate.finals import choose, shortlist


def run(job: Job) -> None:
    journal, kernel = journal_of(job), kernel_of(job)
    rows = latest(journal).values()
    with bench_of(job) as bench:
        final = choose(bench, bench.candidates(variants_named(job, shortlist(rows))), rows)
    for rejected in final.rejected:
        journal.append(writer_name(job), job.places.scrub(rejected))
    winner = final.general, final.tuned, final.variant
    export_winner(job.files.best, kernel, job.spec, job.machine, *winner, job.origin)
    record_warps(job, rows, final.variant)
    row = replace(
        SummaryRow(**{column: getattr(final, column) for column in columns_of(SummaryRow)}),
        target=job.target,
        message="; ".join(filter(None, [final.message, warning_of(rows)])),
        arguments=tuple(parameter.name for parameter in kernel.parameters),
        obstacles=job.folder.read(GenerateFacts).obstacles,
        roofline=_roofline(job),
    )
    record_outcome(job, row)
    job.say(f"done, {row.speedup:.2f}x" if row.speedup else "done, checked but not timed")


def _roofline(job: Job) -> Roofline | None:
    """Sets what the kernel asks for against what its device gives."""
    work, roofs = job.ir_folder.read(ReferenceFacts).work, job.probed and job.probed.roofs
    if not (work and roofs):
        return None
    return Roofline(
        **asdict(work),
        peak_gflops=roofs.float64_gflops if work.precision == "float64" else roofs.float32_gflops,
        memory_gb_per_s=max(roofs.read_gb_per_s, roofs.copy_gb_per_s),
        roofs_measured=roofs.measured,
    )
