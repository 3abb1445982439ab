"""The rows of the benchmark's tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    """The winner of one planner's variants, on one case and target."""

    case: str
    target: str
    planner: str
    variant: str
    staged: str  # each section that leaves the cache, with its level
    predicted_ms: float
    rejected: int = 0  # variants within the budget that were refused or wrong
    ms: float | None = None  # measured, on `cpu`
    low_ms: float | None = None  # a 95% interval of that median
    high_ms: float | None = None
    sectors: float | None = None  # this and the rest are counted, on `cuda`
    shared_wavefronts: float | None = None
    barriers: float | None = None


@dataclass(frozen=True)
class Planning:
    kernel: str
    target: str
    seconds: float  # of processor time
    plans: int
    status: str  # of the first plan
    proven: int  # how many plans are optimal among those that the cuts leave
    greedy_over_ilp: float  # of their first plans' predicted times


@dataclass(frozen=True)
class ProgramOutcome:
    """One planner's first plan for a program, with the first recipe for each of its kernels."""

    case: str
    target: str
    planner: str
    variant: str
    groups: str  # each one's sites, depth in time and level
    predicted_ms: float
    predicted_bytes: int  # to and from memory
    ms: float | None = None  # measured, on `cpu`
    low_ms: float | None = None  # a 95% interval of that median
    high_ms: float | None = None
