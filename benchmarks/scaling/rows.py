"""The rows of the tables."""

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
