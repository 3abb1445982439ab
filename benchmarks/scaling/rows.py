"""The rows of the tables."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    name: str
    seconds: float  # of the wall clock; work on one of N cores counts 1/N
    fraction: float
    is_overhead: bool


@dataclass(frozen=True)
class DryRun:
    where: str
    variants: int
    jobs: int
    seconds: float


@dataclass(frozen=True)
class Growth:
    of: str  # kernels or variants
    count: int
    seconds: float
    peak_mb: Mapping[str, float]  # of one process, by stage
