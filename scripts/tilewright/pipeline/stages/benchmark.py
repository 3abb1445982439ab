"""Builds, checks and times one shard. Each result is in the journal before more work starts."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

from tilewright.pipeline.jobs.job import GRACE_SECONDS, Job
from tilewright.pipeline.jobs.journals import earlier_rows, journal_of, latest, writer_name
from tilewright.pipeline.receipts import Progress, Proposal
from tilewright.records.measurements import Measurement
from tilewright.shortages import no_room_in
from tilewright.workers.devices import node_name

_PROGRESS_SECONDS = 10


def run(job: Job) -> None:
    last_row = last_said = time.monotonic()
    proposal = job.folder.read(Proposal, job.round)
    journal, writer = journal_of(job), writer_name(job)
    dealt = proposal.shards[job.shard]
    own = latest(journal, writer_name(job, start="*"))  # A killed job's rows are among them.
    done = [own[name] for name in dealt if name in own]
    names = [name for name in dealt if name not in own]
    if not names:
        return
    if job.against and job.round == job.shard == 0:
        _check_against(job)
        last_row = last_said = time.monotonic()  # The budget's seconds are for variants.
    seconds = math.inf if proposal.seconds is None else proposal.seconds
    deadline = last_row + seconds - sum(row.elapsed_s or 0 for row in done)
    start = proposal.progress if len(proposal.shards) == 1 else Progress(len(dealt))
    progress = reduce(Progress.after, done, start)
    known = [*proposal.baselines_and_best, *own.values()]
    recorded, node = {row.variant for row in known}, node_name()
    for row in _sweep(job, names, known, deadline):
        if row.variant in recorded:  # The original comes with the general mapping.
            continue
        if row.status == "crash" or "signal" in row.message:
            time.sleep(GRACE_SECONDS)
        now = time.monotonic()
        if row.status != "ok" and no_room_in(row.message):  # It says nothing of the variant.
            raise OSError(row.message)
        place = f"{node} {row.place}".strip()
        journal.append(
            writer, job.places.scrub(replace(row, place=place, elapsed_s=now - last_row))
        )
        progress, last_row = progress.after(row), now
        if now - last_said > _PROGRESS_SECONDS:
            job.say(str(progress))
            last_said = now
    if last_said != last_row:
        job.say(str(progress))


def _check_against(job: Job) -> None:
    """The finals do so too, but the user should not wait for a whole search to hear of a slip."""
    from tilewright.pipeline.jobs.bench import bench_of

    with bench_of(job) as bench:
        bench.check_against()


def _sweep(
    job: Job, names: Sequence[str], known: list[Measurement], deadline: float
) -> Iterator[Measurement]:
    # Imported here, as many shards are empty.
    from tilewright.pipeline.jobs.bench import anchor_of, bench_of, candidates_named
    from tilewright.tune.evaluate.bench import Shard

    with bench_of(job) as bench:
        shard = Shard(earlier_rows(job), anchor_of(job, bench), deadline)
        for _, row in bench.sweep(candidates_named(job, bench, names), known, shard):
            yield row
