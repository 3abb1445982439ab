"""What the winner changed in this kernel, and what that gained."""

from collections.abc import Collection

from tilewright.pipeline.jobs.job import Job
from tilewright.records.changes import Change
from tilewright.records.measurements import Measurement
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.finals import Outcome


def changes_of(
    job: Job, bench: Bench, final: Outcome, rows: Collection[Measurement]
) -> tuple[Change, ...]:
    return ()
