"""The rows that the GPU benchmark appends as it goes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tilewright.records.journal import Journal
from tilewright.records.measurements import Measurement


@dataclass(frozen=True)
class Tried:
    kernel: str
    measurement: Measurement


@dataclass(frozen=True)
class KernelResult:
    kernel: str
    device: str
    status: Literal["measured", "failed"]
    variant: str = ""
    original_ms: float | None = None
    best_block_ms: float | None = None  # the original at the best block size tried, in the sweep
    best_ms: float | None = None
    speedup: float | None = None
    speedup_low: float | None = None
    speedup_high: float | None = None
    tried: int = 0
    rejected: int = 0  # those that were wrong, crashed, hung or did not compile
    message: str = ""


@dataclass(frozen=True)
class Yardstick:
    name: str
    device: str
    unit: str
    value: float | None = None
    message: str = ""  # why there is no value


@dataclass(frozen=True)
class BenchmarkFiles:
    folder: Path

    @property
    def measurements(self) -> Journal[Tried]:
        return Journal(self.folder / "measurements", Tried)

    @property
    def kernels(self) -> Journal[KernelResult]:
        return Journal(self.folder / "kernels", KernelResult)

    @property
    def yardsticks(self) -> Journal[Yardstick]:
        return Journal(self.folder / "yardsticks", Yardstick)
