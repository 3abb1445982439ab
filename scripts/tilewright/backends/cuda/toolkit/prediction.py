"""Corrects the planner's prediction by the compiled code and its counts. No GPU calibrated this."""

from math import sqrt

from tilewright.backends.cuda.occupancy import occupancy
from tilewright.backends.cuda.target import CudaTarget
from tilewright.records.measurements import Measurement

_ENOUGH_OCCUPANCY = 0.25  # More warps than this hide little more latency in tiled code.
_LOCAL_MEMORY_COST = 4.0  # of a value kept there, against one in a register
_SECTORS_PER_CYCLE = 4
_EXPOSED = 0.25  # of wasted memory cycles; the rest hide behind other work


def corrected_ms(planned_ms: float, row: Measurement, target: CudaTarget, threads: int) -> float:
    """No less than the first-level cache and shared memory need for what the host run counted."""
    ms_per_cycle = 1 / (target.multiprocessors * target.clock_ghz * 1e6)
    sectors, needed = row.sectors or 0, row.ideal_sectors or 0
    wasted = (sectors - needed) / _SECTORS_PER_CYCLE + (row.bank_conflicts or 0)
    busy = sectors / _SECTORS_PER_CYCLE + (row.shared_wavefronts or 0)
    ms = planned_ms * slowdown(row, target, threads) * _overhead(row)
    return max(ms + _EXPOSED * wasted * ms_per_cycle, busy * ms_per_cycle)


def _overhead(row: Measurement) -> float:
    """Index arithmetic and branches in the main loop count as far as arithmetic bounds it."""
    if not row.loop_instructions:
        return 1.0
    arithmetic = (row.loop_arithmetic or 0) / row.loop_instructions
    return 1 + arithmetic * (1 - arithmetic - (row.loop_memory or 0) / row.loop_instructions)


def slowdown(row: Measurement, target: CudaTarget, threads: int) -> float:
    """At least 1, and more where registers lower the occupancy or values live in local memory."""
    assert row.occupancy and row.registers and row.shared_bytes is not None
    hoped = min(occupancy(target, threads, 0, row.shared_bytes), _ENOUGH_OCCUPANCY)
    starved = max(1.0, hoped / row.occupancy)
    in_memory = max(row.spill_bytes or 0, row.stack_bytes or 0)
    spilled = in_memory / (in_memory + 4 * row.registers)
    return sqrt(starved) * (1 + _LOCAL_MEMORY_COST * spilled)
