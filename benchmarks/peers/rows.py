"""The rows of the benchmark's table."""

from dataclasses import dataclass
from typing import Literal

TUNED, LIBRARY = "tuned", "library"
PEERS = ("c", "intel", "pocl")
TITLES = {TUNED: "Tilewright", "c": "C", "intel": "Intel", "pocl": "PoCL", LIBRARY: "BLAS"}

# Short turns, as a virtual machine may lose half its speed for seconds.
ROUNDS, TURN_SECONDS = 5, 0.06

Sizes = Literal["tuned", "other"]
Status = Literal["ok", "wrong", "failed", "missing"]


@dataclass(frozen=True)
class Timing:
    """One contender on one kernel at one set of sizes. C has a row for each of its builds."""

    kernel: str
    sizes: Sizes
    contender: str
    status: Status
    detail: str  # what ran, or else what went wrong
    ms: float | None = None  # the least, and only of a right result
    median_ms: float | None = None
