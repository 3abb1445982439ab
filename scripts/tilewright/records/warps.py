"""The rows of warps.parquet: the steps of the best variant whose warps are specialised."""

from dataclasses import dataclass
from pathlib import Path

from tilewright.records.layout import TargetFiles


@dataclass(frozen=True)
class WarpStepRow:
    variant: str
    device: str
    items: int  # that a block takes at once
    step: int
    tasks: tuple[str, ...]  # named after what they write
    work: tuple[float, ...]  # by warp, in the model's cycles
    barrier: int | None = None  # the id of the one before the step
    waiting: tuple[int, ...] = ()  # the warps that wait there
    arriving: tuple[int, ...] = ()  # and those that only arrive


def warps_path(files: TargetFiles) -> Path:
    return files.folder / "warps.parquet"
