"""Picks a round's variants from all results so far, and deals them to its shards."""

from functools import reduce

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.journals import journal_of, latest
from tilewright.pipeline.receipts import GenerateFacts, Progress, Proposal
from tilewright.problem.spec import Strategy
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT, Measurement

CHECKED_WITHOUT_GPU = 6  # With no times to learn from, more would not change the winner.


def run(job: Job) -> Proposal:
    tried, budget, shards = latest(journal_of(job)), job.search.budget, job.search.shards
    limit = min(budget.variants, job.folder.read(GenerateFacts).variants)
    if not job.machine.runs_binaries:
        limit = min(limit, CHECKED_WITHOUT_GPU)
    progress = reduce(Progress.after, tried.values(), Progress(limit))
    spent = sum(row.elapsed_s or 0 for row in tried.values())
    count = min(limit - progress.tried, budget.batch(job.round, progress.tried, spent, shards))
    # The baseline comes first, also where a killed job left later rows without its own.
    names = [] if GENERAL_VARIANT in tried else [GENERAL_VARIANT]
    stopped = _why_stop(job, tried, progress) if count > 0 and not names else ""
    count = 0 if stopped else count
    # Every winner is exported with the general mapping, so nothing can win once that has failed.
    if count > len(names) and (names or tried[GENERAL_VARIANT].status == "ok"):
        names += _next_batch(job, tried, count - len(names))
    seconds = budget.seconds_left(job.round, spent)
    if names:
        from tilewright.records.tables import write_table

        write_table(job.folder.earlier_rows, Measurement, tried.values(), {})
        seconds = seconds and seconds / min(shards, len(names))
    if names and tried and shards > 1:
        job.say(str(progress))
    dealt = [names[shard::shards] for shard in range(shards)]
    rows = tried.values()
    baselines = [row for row in rows if row.variant in (GENERAL_VARIANT, ORIGINAL_VARIANT)]
    timed = sorted((row for row in rows if row.median_ms), key=lambda row: row.median_ms or 0)
    return Proposal(dealt, seconds, progress, baselines + timed[:1], stopped)


def _why_stop(job: Job, tried: dict[str, Measurement], progress: Progress) -> str:
    """Nothing predicts which setting of a kernel's own macros is fast, so they get the budget."""
    budget = job.search.budget
    if not (budget.learns and job.machine.has_device) or job.spec.macros:
        return ""
    if job.round and (earlier := job.folder.read(Proposal, job.round - 1).stopped):
        return earlier
    from tilewright.tune.search.patience import why_stop
    from tilewright.tune.search.proposals import for_any_size

    wide = for_any_size(job.files)
    tries = [
        (row.median_ms, name in wide) for name, row in tried.items() if name != ORIGINAL_VARIANT
    ]
    if cause := why_stop(tries, budget.variants):
        job.say(f"stopped after {progress.tried} variants, as {cause}; a larger budget searches on")
    return cause


def _next_batch(job: Job, tried: dict[str, Measurement], count: int) -> list[str]:
    # Imported here, as many rounds have nothing left to propose.
    from tilewright.tune.search.proposals import next_variants

    results = {name: row.median_ms for name, row in tried.items()}
    strategy: Strategy = job.search.strategy if job.machine.has_device else "exhaustive"
    return next_variants(job.files, results, count, job.inputs.seed, strategy, job.search.priors)
