"""The measurements of one kernel and target, in a journal for each problem, code and machine."""

import time

from tilewright.pipeline.jobs.job import Job
from tilewright.records.journal import Journal
from tilewright.records.measurements import Measurement


def journal_of(job: Job, key: str = "") -> Journal[Measurement]:
    return Journal(job.folder / "journal" / (key or job.journal_key), Measurement)


def writer_name(job: Job, start: str = "") -> str:
    """Sorts in the order in which jobs started."""
    return f"{start or time.time_ns()}-{job.round}-{job.shard}"


def latest(journal: Journal[Measurement], writers: str = "*") -> dict[str, Measurement]:
    """A row a variant, in the order tried. A finalist that fails its last check has a later one."""
    return {row.variant: row for row in journal.read(writers)}
