"""The rows of the tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Picks:
    """Each speed is a share of that of the workflow's winner, timed in turns with it."""

    kernel: str
    first_call_s: float  # from `import tilewright` on, with an empty cache
    first_pick_speed: float
    tune_s: float
    tuned_speed: float
    found_s: float  # a new process's first call after the tuning, from `import tilewright` on


@dataclass(frozen=True)
class Overhead:
    call: str
    microseconds: float


@dataclass(frozen=True)
class Sweep:
    kernel: str
    variants: int
    speed: float  # of the winner, over that of the released commit's
