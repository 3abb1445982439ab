"""Where each public file lies in a results folder."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

RESERVED_NAMES = ("figures", "sharing", "summary.parquet", "report.html")
_LONGEST_SIZE = 64


def size_name(kernel: str, scalars: Mapping[str, int | float]) -> str:
    """The name under which a kernel is tuned at one of its `sizes`. No user's name has an @."""
    text = ".".join(f"{name}_{value}" for name, value in scalars.items())
    if len(text) > _LONGEST_SIZE:
        text = hashlib.sha256(text.encode()).hexdigest()[:16]
    return f"{kernel}@{text}"


def kernel_behind(name: str) -> str:
    """The config's kernel, for its own name or a `size_name`."""
    return name.partition("@")[0]


def summary_path(results: Path) -> Path:
    return results / "summary.parquet"


def report_path(results: Path) -> Path:
    return results / "report.html"


def ir_path(results: Path, kernel: str, target: str = "") -> Path:
    return results / kernel / target / "ir.parquet"


def source_folder(results: Path, kernel: str) -> Path:
    """For a kernel whose text is in no file of the user's."""
    return results / kernel / "source"


def captured_folder(results: Path, kernel: str) -> Path:
    """The source and the arrays of a call that was made in Python."""
    return results / kernel / "inputs"


def original_path(results: Path, kernel: str, target: str = "") -> Path:
    """The user's kernel as self-contained CUDA `text`, with its `entry`, `spec` and `seed`."""
    return results / kernel / target / "original.json"


@dataclass(frozen=True)
class TargetFiles:
    """The files of one kernel on one target. Where the kernel failed, some are absent or empty."""

    results: Path
    kernel: str
    target: str  # as in the config, such as "cuda:sm_80"

    @property
    def folder(self) -> Path:
        return self.results / self.kernel / self.target

    @property
    def ir(self) -> Path:
        """A target has its own where the kernel tests the GPU's architecture."""
        own = ir_path(self.results, self.kernel, self.target)
        return own if own.exists() else ir_path(self.results, self.kernel)

    @property
    def plans(self) -> Path:
        return self.folder / "plans.parquet"

    @property
    def variants(self) -> Path:
        return self.folder / "variants.parquet"

    @property
    def measurements(self) -> Path:
        return self.folder / "measurements.parquet"

    @property
    def best(self) -> Path:
        return self.folder / "best"
