"""The rows of summary.parquet, plans.parquet and variants.parquet."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class SummaryRow:
    """The outcome for one kernel, target and device model."""

    kernel: str
    target: str
    device: str  # empty where the target could not be probed
    status: Literal["measured", "predicted", "failed"]
    baseline_ms: float | None = None  # this and the next four are None unless measured
    best_ms: float | None = None
    speedup: float | None = None
    speedup_low: float | None = None
    speedup_high: float | None = None
    predicted_baseline_ms: float | None = None  # these two are None unless predicted
    predicted_ms: float | None = None
    variant: str | None = None
    message: str = ""
    arguments: tuple[str, ...] = ()  # the kernel's, in order
    obstacles: tuple[str, ...] = ()  # what blocked further optimisation


@dataclass(frozen=True)
class PlacementRow:
    section: str
    array: str
    level: str
    bytes: int
    reason: str


@dataclass(frozen=True)
class PlanRow:
    rank: int
    shape: Mapping[str, int | str]
    placements: tuple[PlacementRow, ...]
    predicted_ms: float
    solver_status: str
    gap: float
    general_ms: float = 0.0  # what the same model predicts for the general mapping


@dataclass(frozen=True)
class VariantRow:
    """Rows are in the planner's order: the general mapping, then the most promising."""

    variant: str
    plan: int | None  # the rank of the plan that it came from
    recipe: str  # JSON
    steps: tuple[str, ...]  # the recipe in plain sentences
    choices: Mapping[str, int | str]
    predicted_ms: float
