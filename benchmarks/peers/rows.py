"""The rows of the benchmark's tables."""

from dataclasses import dataclass
from typing import Literal

TUNED, LIBRARY = "tuned", "library"
PEERS = ("intel", "pocl")
TITLES = {TUNED: "Tilewright", "intel": "Intel OpenCL", "pocl": "PoCL", LIBRARY: "BLAS"}


@dataclass(frozen=True)
class Timing:
    """One contender on one kernel."""

    kernel: str
    contender: str
    status: Literal["ok", "wrong", "failed", "missing"]
    detail: str  # what ran, or else what went wrong
    ms: float | None = None  # only of a right result
    flops: int | None = None  # the kernel's least work, where arithmetic bounds it
    bytes: int | None = None  # and its least traffic, where memory does
    roof: str | None = None  # the field of `Roofline` that bounds it
    median_ms: float | None = None  # `ms` is the least


@dataclass(frozen=True)
class Roofline:
    device: str
    cores: int
    float32_gflops: float
    float64_gflops: float
    read_gb_per_s: float
    copy_gb_per_s: float  # bytes read plus bytes written
