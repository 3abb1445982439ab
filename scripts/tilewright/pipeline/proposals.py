"""What a round's shards are told, so that none has to read the whole journal or space."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.workspace import read_receipt
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT, Measurement
from tilewright.records.rows import from_plain


@dataclass(frozen=True)
class Tally:
    """A sweep's progress."""

    limit: int
    tried: int = 0
    rejected: int = 0
    best_ms: float | None = None

    def after(self, row: Measurement) -> "Tally":
        times = [ms for ms in (self.best_ms, row.median_ms) if ms is not None]
        tried = self.tried + (row.variant != ORIGINAL_VARIANT)
        rejected = self.rejected + (row.status != "ok")
        return Tally(self.limit, tried, rejected, min(times, default=None))

    def __str__(self) -> str:
        parts = [f"{self.tried} of {self.limit} variants tried"]
        parts += [f"{self.rejected} rejected"] if self.rejected else []
        parts += [f"fastest {self.best_ms:.4g} ms"] if self.best_ms is not None else []
        return ", ".join(parts)


@dataclass(frozen=True)
class Proposal:
    """The facts of `propose`'s receipt."""

    shards: Sequence[Sequence[str]]  # each one's variants, the most promising first
    seconds: float | None  # what each may take
    tally: Tally  # before this round
    landmarks: Sequence[Measurement]  # the rows of the baselines and of the fastest variant


def read_proposal(job: Job) -> Proposal:
    facts = read_receipt(job.folder / f"propose-{job.round}.done").facts
    landmarks = [from_plain(Measurement, row) for row in facts["landmarks"]]
    return Proposal(facts["shards"], facts["seconds"], Tally(**facts["tally"]), landmarks)


def landmarks_of(rows: Collection[Measurement]) -> list[Measurement]:
    timed = sorted((row for row in rows if row.median_ms), key=lambda row: row.median_ms or 0)
    return [row for row in rows if row.variant in (GENERAL_VARIANT, ORIGINAL_VARIANT)] + timed[:1]


def write_earlier_rows(job: Job, rows: Collection[Measurement]) -> None:
    from tilewright.records.tables import write_table

    write_table(_earlier_path(job), Measurement, rows, {})


def earlier_rows(job: Job) -> Callable[[str], Measurement | None]:
    """Finds a row of the earlier rounds by its key, so that the same code is not run again."""
    import pyarrow.compute as pc

    from tilewright.records.tables import read_columns

    table = read_columns(_earlier_path(job))

    def recall(key: str) -> Measurement | None:
        index = pc.index(table["key"], key).as_py()
        return None if index < 0 else from_plain(Measurement, table.slice(index, 1).to_pylist()[0])

    return recall


def _earlier_path(job: Job) -> Path:
    return job.folder / "earlier.parquet"
