"""Corrects the planner's prediction by what the compiler found. No GPU has calibrated this."""

from math import sqrt

from tilewright.records.measurements import Measurement
from tilewright.targets import CudaTarget
from tilewright.targets.occupancy import occupancy

_ENOUGH_OCCUPANCY = 0.25  # More warps than this hide little more latency in tiled code.
_LOCAL_MEMORY_COST = 4.0  # of a value kept there, against one in a register


def slowdown(row: Measurement, target: CudaTarget, threads: int) -> float:
    """At least 1, and more where registers lower the occupancy or values live in local memory."""
    assert row.occupancy and row.registers and row.shared_bytes is not None
    hoped = min(occupancy(target, threads, 0, row.shared_bytes), _ENOUGH_OCCUPANCY)
    starved = max(1.0, hoped / row.occupancy)
    in_memory = max(row.spill_bytes or 0, row.stack_bytes or 0)
    spilled = in_memory / (in_memory + 4 * row.registers)
    return sqrt(starved) * (1 + _LOCAL_MEMORY_COST * spilled)
