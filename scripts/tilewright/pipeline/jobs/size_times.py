"""Times the winner at smaller and larger sizes."""

from tilewright.pipeline.jobs.job import Job
from tilewright.records.size_times import SizeTime
from tilewright.tune.evaluate.bench import Bench
from tilewright.tune.evaluate.finals import Outcome


def size_times_of(job: Job, bench: Bench, final: Outcome) -> tuple[SizeTime, ...]:
    return ()
