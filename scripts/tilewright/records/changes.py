"""What a winner's recipe did to this kernel."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Gain:
    """The winner beside a variant that differs from it in one choice."""

    choice: str
    value: str  # the other variant's; empty if it lacks the choice
    ratio: float  # the other's time over the winner's
    is_measured: bool  # if not, both times are the model's
    is_joint: bool = False  # the choice alters other changes too


@dataclass(frozen=True)
class Ablation:
    """The winner beside its own recipe without one kind of step, timed in turns."""

    ratio: float  # the other's time over the winner's
    low: float  # its 95% interval
    high: float
    changes: int = 1  # how many changes are of that kind


@dataclass(frozen=True)
class Change:
    text: str  # with the user's names in backticks, and their lines
    count: str = ""  # what it saved, counted in the code
    gain: Gain | None = None
    without: Ablation | None = None
