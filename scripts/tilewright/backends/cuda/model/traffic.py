"""How much of the traffic between L1 and L2 goes on to the device's memory."""

from math import inf
from typing import NamedTuple

from tilewright.analysis.banks import LINE_BYTES, SECTOR_BYTES
from tilewright.backends.cuda.model.counters import Count
from tilewright.backends.cuda.model.work import Work
from tilewright.backends.cuda.target import CudaTarget


class MemoryBytes(NamedTuple):
    streamed: float  # as the blocks first touch it
    scattered: float  # fetched again or spilled, a few sectors at a time


def memory_bytes(work: Work, target: CudaTarget) -> MemoryBytes:
    """A wave is the blocks that run at once. They share what L2 holds, which starts empty."""
    wave = max(min(work.blocks, work.resident * target.multiprocessors), 1)

    def lost(held: float) -> float:
        return max(1 - target.l2_bytes / max(held, 1), 0)

    once = in_a_wave = in_a_block = 0.0
    by_waves = []
    for it in work.footprints:
        size = it.array_bytes or inf
        own = min(it.bytes * (1 + (wave - 1) * it.unshared), size)
        every_wave = own * work.blocks / wave
        least = min(it.bytes * work.blocks, size) if it.array_bytes else every_wave
        once, in_a_wave, in_a_block = once + least, in_a_wave + own, in_a_block + it.bytes
        by_waves.append(max(every_wave - least, 0))
    scattered = work.total(Count.LOCAL_TRAFFIC) * lost(wave * work.stack_bytes)
    if (refetched := work.total(Count.REFETCHED)) and in_a_block:
        age = LINE_BYTES * work.total(Count.REFETCH_AGE) / refetched
        unshared = in_a_wave / (wave * in_a_block)
        scattered += refetched * unshared * lost(in_a_wave * min(age / in_a_block, 1))
    return MemoryBytes(once + sum(by_waves) * lost(in_a_wave), SECTOR_BYTES * scattered)
