"""The measurements of one kernel and target, in a journal for each problem, code and machine."""

import time
from collections.abc import Callable

from tilewright.pipeline.jobs.job import Job
from tilewright.records.journal import Journal
from tilewright.records.measurements import Measurement
from tilewright.records.rows import from_plain


def journal_of(job: Job, key: str = "") -> Journal[Measurement]:
    return Journal(job.folder.path / "journal" / (key or job.journal_key), Measurement)


def writer_name(job: Job, start: str = "") -> str:
    """Sorts in the order in which jobs started."""
    return f"{start or time.time_ns()}-{job.round}-{job.shard}"


def latest(journal: Journal[Measurement], writers: str = "*") -> dict[str, Measurement]:
    """A row a variant, in the order tried. A finalist that fails its last check has a later one."""
    return {row.variant: row for row in journal.read(writers)}


def earlier_rows(job: Job) -> Callable[[str], Measurement | None]:
    """Finds a row of the earlier rounds by its key, so that the same code is not run again."""
    import pyarrow.compute as pc

    from tilewright.records.tables import read_columns

    table = read_columns(job.folder.earlier_rows)

    def recall(key: str) -> Measurement | None:
        index = pc.index(table["key"], key).as_py()
        return None if index < 0 else from_plain(Measurement, table.slice(index, 1).to_pylist()[0])

    return recall
