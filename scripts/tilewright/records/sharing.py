"""The tables of kernels that share a device, and where they lie."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tilewright.records.layout import TargetFiles
from tilewright.records.tables import read_provenance

IN_TURN = "in turn"
TOGETHER = "together"  # the solo winners, unrestricted
BASELINES = (IN_TURN, TOGETHER)
OUT_OF_DATE = "Out of date:"  # starts the message of such a plan


@dataclass(frozen=True)
class ShareRow:
    """One variant, alone on one share."""

    variant: str
    device: str
    slots: int  # the device is cut into slots, and a share is some of them
    share: int  # cores or multiprocessors
    median_ms: float | None = None  # None where it failed, or there is no GPU
    predicted_ms: float | None = None
    bandwidth: float = 0.0  # the estimated part of the device's memory bandwidth that it takes
    tuned_share: int | None = None  # what it won on; None for a variant that is not stored
    is_solo_winner: bool = False
    message: str = ""

    @property
    def ms(self) -> float | None:
        return self.predicted_ms if self.median_ms is None else self.median_ms


@dataclass(frozen=True, kw_only=True)
class MemberRow:
    """One kernel in one arrangement. A throughput is relative to the solo winner running alone."""

    kernel: str
    variant: str | None = None
    share: int | None = None
    target: str
    device: str = ""
    status: Literal["measured", "predicted", "failed"]
    arrangement: str = ""  # a baseline, or "plan 1" and so on
    chosen: bool = False
    slots: tuple[int, ...] = ()
    tuned_share: int | None = None
    weight: float = 1.0
    throughput: float | None = None  # this and the next three are None unless measured
    total: float | None = None  # the arrangement's weighted sum
    total_low: float | None = None
    total_high: float | None = None
    predicted_throughput: float | None = None
    predicted_total: float | None = None
    message: str = ""


def ladder_path(files: TargetFiles) -> Path:
    return files.folder / "shares.parquet"


def stored_variants(files: TargetFiles) -> Path:
    """Holds a folder like `best/` for each variant that won on a share."""
    return files.folder / "shares"


def plan_path(results: Path, group: str) -> Path:
    """The chosen arrangement on every target."""
    return results / "sharing" / group / "plan.parquet"


def arrangements_path(results: Path, group: str, target: str) -> Path:
    return results / "sharing" / group / target / "arrangements.parquet"


def problem_of(table: Path) -> list[object]:
    """What a kernel's table was made from."""
    provenance = read_provenance(table) if table.exists() else {}
    return [provenance.get(key) for key in ("sources", "spec")]


def outdated_kernels(results: Path, group: str, target: str) -> list[str]:
    """Those that have changed, and been tuned again, since the group was planned."""
    # Format 1 has the seed as a third item, though a new seed outdates nothing.
    planned = read_provenance(arrangements_path(results, group, target)).get("problems", {})
    return [
        kernel
        for kernel, problem in planned.items()
        if problem[:2] != problem_of(TargetFiles(results, kernel, target).measurements)
    ]
