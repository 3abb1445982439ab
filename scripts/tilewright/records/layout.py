"""Where each public file lies in a results folder."""

from dataclasses import dataclass
from pathlib import Path

RESERVED_NAMES = ("figures", "sharing", "summary.parquet", "report.html")


def summary_path(results: Path) -> Path:
    return results / "summary.parquet"


def report_path(results: Path) -> Path:
    return results / "report.html"


def ir_path(results: Path, kernel: str, target: str = "") -> Path:
    return results / kernel / target / "ir.parquet"


def source_folder(results: Path, kernel: str) -> Path:
    """For a kernel whose text is in no file of the user's."""
    return results / kernel / "source"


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
