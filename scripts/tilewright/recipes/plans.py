"""What the planner decides."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Placement:
    """Where one section of an array lives."""

    section: str
    array: str
    level: str
    bytes: int
    reason: str


@dataclass(frozen=True)
class Plan:
    rank: int  # 0 is the optimum
    shape: Mapping[str, int | str]
    placements: tuple[Placement, ...]
    predicted_ms: float
    solver_status: str
    gap: float
