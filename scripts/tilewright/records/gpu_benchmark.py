"""The rows that the GPU benchmark appends as it goes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tilewright.diagnostics import ConfigError
from tilewright.records.journal import Journal
from tilewright.records.measurements import Measurement

WRITER = "rows"
COPY, PRODUCT = "device copy", "cuBLAS float32 product"  # the yardsticks


@dataclass(frozen=True)
class Tried:
    kernel: str
    measurement: Measurement
    recipe: str = ""  # this and the next as in `variants.parquet`; empty for the user's text
    choices: Mapping[str, int | str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class PackedMeasurement(Measurement):
    """A row of the one `measurements.parquet` that holds all of a pack's kernels."""

    kernel: str
    recipe: str
    choices: Mapping[str, int | str]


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
    of_product: float | None = None  # the winner's float32 operations a second, over cuBLAS's
    of_copy: float | None = None  # the bytes that it must move in a second, over a copy's
    warps_speedup: float | None = None  # the best with specialised warps, over the best without
    warps_low: float | None = None
    warps_high: float | None = None
    key: str = ""  # a hash of all that had been tried
    variant_key: str = ""  # that of the winner's measurement


@dataclass(frozen=True)
class SharingResult:
    """One arrangement of a group, or with no `arrangement`, why the group has none."""

    group: str
    device: str
    key: str  # a hash of the group and of its kernels' results
    arrangement: str = ""
    chosen: bool = False
    variants: tuple[str, ...] = ()  # this and the next two for each kernel
    shares: tuple[int, ...] = ()
    throughputs: tuple[float, ...] = ()
    predicted_total: float | None = None
    total: float | None = None
    total_low: float | None = None
    total_high: float | None = None
    over_in_turn: float | None = None
    message: str = ""


@dataclass(frozen=True)
class Sanitized:
    kernel: str
    variant: str
    variant_key: str
    tool: str
    sizes: tuple[str, ...]
    is_clean: bool = False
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

    @property
    def sharing(self) -> Journal[SharingResult]:
        return Journal(self.folder / "sharing", SharingResult)

    @property
    def sanitized(self) -> Journal[Sanitized]:
        return Journal(self.folder / "sanitizer", Sanitized)

    @property
    def table(self) -> Path:
        return self.folder / "measurements.parquet"

    def take_over(self, earlier: "BenchmarkFiles") -> None:
        """Appends the rows of an earlier command that this folder lacks."""
        if not any(journal.folder.is_dir() for journal in earlier._journals):
            raise ConfigError(f"{earlier.folder} is not the output of a GPU benchmark")
        for theirs, ours in zip(earlier._journals, self._journals, strict=True):
            known = set(map(repr, ours.read()))
            if rows := [row for row in theirs.read() if repr(row) not in known]:
                ours.extend(WRITER, rows)

    @property
    def _journals(self) -> list[Journal[Any]]:
        return [self.measurements, self.kernels, self.yardsticks, self.sharing, self.sanitized]
