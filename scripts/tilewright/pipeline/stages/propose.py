"""Picks a round's variants from all results so far, and deals them to its shards."""

from dataclasses import asdict
from functools import reduce
from pathlib import Path
from typing import Any

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.journals import journal_of, latest
from tilewright.pipeline.proposals import Proposal, Tally, landmarks_of, write_earlier_rows
from tilewright.pipeline.workspace import read_receipt
from tilewright.problem.spec import Strategy
from tilewright.records.measurements import GENERAL_VARIANT, Measurement

CHECKED_WITHOUT_GPU = 6  # With no times to learn from, more would not change the winner.


def run(job: Job) -> dict[str, Any]:
    tried, budget, shards = latest(journal_of(job)), job.limits, job.search["shards"]
    limit = min(budget.variants, read_receipt(job.folder / "generate.done").facts["variants"])
    if not job.machine.runs_binaries:
        limit = min(limit, CHECKED_WITHOUT_GPU)
    tally = reduce(Tally.after, tried.values(), Tally(limit))
    spent = sum(row.elapsed_s or 0 for row in tried.values())
    count = min(limit - tally.tried, budget.batch(job.round, tally.tried, spent, shards))
    # The baseline comes first, also where a killed job left later rows without its own.
    names = [] if GENERAL_VARIANT in tried else [GENERAL_VARIANT]
    # Every winner is exported with the general mapping, so nothing can win once that has failed.
    if count > len(names) and (names or tried[GENERAL_VARIANT].status == "ok"):
        names += _next_batch(job, tried, count - len(names))
    seconds = budget.seconds_left(job.round, spent)
    if names:
        write_earlier_rows(job, tried.values())
        seconds = seconds and seconds / min(shards, len(names))
    if names and tried and shards > 1:
        job.say(str(tally))
    dealt = [names[shard::shards] for shard in range(shards)]
    return asdict(Proposal(dealt, seconds, tally, landmarks_of(tried.values())))


def _next_batch(job: Job, tried: dict[str, Measurement], count: int) -> list[str]:
    # Imported here, as many rounds have nothing left to propose.
    from tilewright.tune.search.proposals import next_variants

    results = {name: row.median_ms for name, row in tried.items()}
    strategy: Strategy = job.search["strategy"] if job.machine.has_device else "exhaustive"
    priors = [Path(folder) for folder in job.search["priors"]]
    return next_variants(job.files, results, count, job.seed, strategy, priors)
