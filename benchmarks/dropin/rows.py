"""The rows of the tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Picks:
    """Each speed is a share of that of the workflow's winner, timed in turns with it."""

    kernel: str
    first_call_s: float  # from `import tilewright` on, with an empty cache
    first_pick_speed: float
    found_s: float  # a later process's first call, from `import tilewright` on
    tune_s: float | None = None
    tuned_speed: float | None = None


@dataclass(frozen=True)
class Overhead:
    call: str
    microseconds: float
