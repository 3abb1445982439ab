"""A receipt is the last thing that a job writes: what it found, or why the kernel failed.

So a failed kernel is not a failed job, and Snakemake goes on to the report.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tilewright.frontend.adapter import Adapter
from tilewright.records.measurements import ORIGINAL_VARIANT, Measurement


@dataclass(frozen=True)
class Failure:
    message: str
    in_config: bool = False  # the config is wrong, not the kernel


@dataclass(frozen=True)
class Receipt:
    facts: Any  # the stage's record in `FACTS`, if it has one
    failure: Failure | None
    time: float  # Snakemake overlooks a newer input whose checksum is unchanged.


@dataclass(frozen=True)
class ProbeFacts:
    target: Mapping[str, Any]  # the fields of its backend's `Target`
    toolchain: str
    compiler: str
    relaxed_flags: Sequence[str]
    strict_flags: Sequence[str]


@dataclass(frozen=True)
class ParseNotes:
    scalars: Mapping[str, int] | None = None  # this and the next are a mechanism's
    species: Sequence[str] | None = None
    refusal: str | None = None  # why only the kernel's arguments could be parsed


@dataclass(frozen=True)
class ParseFacts:
    entry: str
    language: Literal["cuda", "opencl", "generated"]
    files: Mapping[Path, str]  # a hash of each that was read or looked for
    adapter: Adapter
    notes: ParseNotes
    architectures: Mapping[str, list[str]] = field(default_factory=dict)  # as in `Origin`


@dataclass(frozen=True)
class GenerateFacts:
    variants: int
    obstacles: tuple[str, ...]  # of the first plan, or of the kernel where it has none
    obstacles_by_plan: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class Progress:
    limit: int
    tried: int = 0
    rejected: int = 0
    best_ms: float | None = None

    def after(self, row: Measurement) -> "Progress":
        times = [ms for ms in (self.best_ms, row.median_ms) if ms is not None]
        tried = self.tried + (row.variant != ORIGINAL_VARIANT)
        rejected = self.rejected + (row.status != "ok")
        return Progress(self.limit, tried, rejected, min(times, default=None))

    def __str__(self) -> str:
        parts = [f"{self.tried} of {self.limit} variants tried"]
        parts += [f"{self.rejected} rejected"] if self.rejected else []
        parts += [f"fastest {self.best_ms:.4g} ms"] if self.best_ms is not None else []
        return ", ".join(parts)


@dataclass(frozen=True)
class Proposal:
    """What a round's shards are told, so that none has to read the whole journal or space."""

    shards: Sequence[Sequence[str]]  # each one's variants, the most promising first
    seconds: float | None  # what each may take
    progress: Progress  # before this round
    baselines_and_best: Sequence[Measurement]
    stopped: str = ""  # why the search ends here, if it has budget left


@dataclass(frozen=True)
class LadderFacts:
    slots: tuple[int, ...]  # the size of each
    obstacle: str  # why the device can't be divided, if so


FACTS: Mapping[str, type] = {
    "probe": ProbeFacts,
    "parse": ParseFacts,
    "generate": GenerateFacts,
    "propose": Proposal,
    "ladder": LadderFacts,
}
