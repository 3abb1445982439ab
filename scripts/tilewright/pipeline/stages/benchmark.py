"""Builds, checks and times one shard. Each result is in the journal before the next is known."""

import time
from collections.abc import Mapping

from tilewright.pipeline.job import Job
from tilewright.pipeline.journals import journal_of, latest, writer_name
from tilewright.pipeline.workspace import read_receipt
from tilewright.records.measurements import ORIGINAL_VARIANT, Measurement

_PROGRESS_SECONDS = 10


def run(job: Job) -> None:
    proposal = read_receipt(job.folder / f"propose-{job.round}.done").facts
    journal, writer = journal_of(job), writer_name(job)
    tried = latest(journal)
    if not (names := set(proposal["shards"][job.shard]) - tried.keys()):
        return
    # Imported here, as many shards are empty.
    from tilewright.pipeline.bench import bench_of
    from tilewright.pipeline.stored import variants_named

    last_said = time.monotonic()
    with bench_of(job) as bench:
        for row in bench.evaluate(variants_named(job, names), known=list(tried.values())):
            if row != tried.get(row.variant):
                journal.append(writer, row)
                tried[row.variant] = row
            names.discard(row.variant)
            if not names or time.monotonic() - last_said > _PROGRESS_SECONDS:
                job.say(_progress(tried, proposal["limit"]))
                last_said = time.monotonic()


def _progress(tried: Mapping[str, Measurement], limit: int) -> str:
    parts = [f"{len(tried.keys() - {ORIGINAL_VARIANT})} of {limit} variants tried"]
    if failed := sum(row.status != "ok" for row in tried.values()):
        parts.append(f"{failed} rejected")
    if times := [row.median_ms for row in tried.values() if row.median_ms is not None]:
        parts.append(f"fastest {min(times):.4g} ms")
    return ", ".join(parts)
