"""A winner's times at other sizes than those that it was tuned for."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class SizeTime:
    """Each time is a median with its quartiles. A rival has none where it would take too long."""

    scalars: Mapping[str, int]  # those that were scaled, the largest first
    version: str  # the variant that a call runs at this size
    ms: float
    low_ms: float
    high_ms: float
    is_tuned: bool = False  # these are the configured scalars
    baseline_ms: float | None = None
    baseline_low_ms: float | None = None
    baseline_high_ms: float | None = None
    against_ms: float | None = None  # of the user's own function
    against_low_ms: float | None = None
    against_high_ms: float | None = None
