"""Picks a round's variants from all results so far, and deals them to its shards."""

from typing import Any

from tilewright.pipeline.job import Job
from tilewright.pipeline.journals import journal_of, latest
from tilewright.pipeline.workspace import read_receipt
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT, Measurement
from tilewright.records.results import VariantRow
from tilewright.targets import CudaTarget
from tilewright.tune.rounds import round_totals, shards_per_round

CHECKED_WITHOUT_GPU = 6  # With no times to learn from, more would not change the winner.


def run(job: Job) -> dict[str, Any]:
    tried = latest(journal_of(job))
    tried.pop(ORIGINAL_VARIANT, None)
    limit = min(job.budget, read_receipt(job.folder / "generate.done").facts["variants"])
    is_timed = not isinstance(job.machine, CudaTarget) or job.machine.present
    if not is_timed:
        limit = min(limit, CHECKED_WITHOUT_GPU)
    # The baseline comes first, also where a killed job left later rows without its own.
    names = [] if GENERAL_VARIANT in tried else [GENERAL_VARIANT]
    count = min(limit, round_totals(job.budget)[job.round]) - len(tried) - len(names)
    # Every winner is exported with the general mapping, so nothing can win once that has failed.
    if count > 0 and (names or tried[GENERAL_VARIANT].status == "ok"):
        names += _next_batch(job, tried, count, is_timed)
    shards = shards_per_round(job.budget)
    return {"limit": limit, "shards": [names[shard::shards] for shard in range(shards)]}


def _next_batch(job: Job, tried: dict[str, Measurement], count: int, is_timed: bool) -> list[str]:
    # Imported here, as many rounds have nothing left to propose.
    from tilewright.records.tables import read_table
    from tilewright.tune.search import propose
    from tilewright.tune.space import space_of

    rows = [r for r in read_table(job.files.variants, VariantRow) if r.variant != GENERAL_VARIANT]
    if not is_timed:
        return [row.variant for row in rows if row.variant not in tried][:count]
    space = space_of([row.choices for row in rows], [row.predicted_ms for row in rows])
    results = {
        i: tried[row.variant].median_ms for i, row in enumerate(rows) if row.variant in tried
    }
    return [rows[index].variant for index in propose(space, results, count, job.seed)]
