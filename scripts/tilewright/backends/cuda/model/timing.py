"""Turns work into time. It takes many launches at once, as fitting asks again and again.

A phase between barriers lasts as long as its slowest warp or its busiest unit, and a lone block
as long as its phases together. Resident blocks then fill each other's gaps.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from tilewright.analysis.banks import SECTOR_BYTES
from tilewright.backends.cuda.model.constants import Constants
from tilewright.backends.cuda.model.counters import ACCESS_CYCLES, SPECIAL_CYCLES, Count
from tilewright.backends.cuda.model.sample.issue import FAR_CYCLES
from tilewright.backends.cuda.model.traffic import memory_bytes
from tilewright.backends.cuda.model.work import Numbers, Work
from tilewright.backends.cuda.target import CudaTarget
from tilewright.ir import WARP_SIZE

_SCHEDULERS = 4
# A multiprocessor's cycles for a warp's instruction, from the throughputs that NVIDIA gives.
_LOGIC, _TENSOR, _TEXTURE, _CONSTANT = 0.5, 4.0, 8.0, 2.0
_UNCACHED_CODE, _DISTANT_CODE = 0.1, 0.5
_BARRIER_CYCLES = 30
_SHARP, _IN_A_PHASE = 6.0, 3.0  # exponents of the smooth maximum: among units, and with latency


class Launches:
    """Arrays with an element for each phase, for each sampled block, or for each launch."""

    def __init__(self, works: Sequence[Work], target: CudaTarget) -> None:
        self._target = target
        blocks = [(n, counts) for n, work in enumerate(works) for counts in work.counts]
        self._launch_of = np.array([n for n, _ in blocks])
        self._block_of = np.arange(len(blocks)).repeat([len(counts) for _, counts in blocks])
        self._shares = np.concatenate([work.shares for work in works])
        self._totals = np.concatenate([counts.sum(1) for _, counts in blocks]).T
        self._slowest = np.concatenate([_of_slowest_warps(counts) for _, counts in blocks]).T
        issued = [counts[..., Count.ISSUED].sum(0) for _, counts in blocks]
        self._busy_warps = np.array([it.sum() / it.max() for it in issued])
        self._resident = np.array([work.resident for work in works])[self._launch_of]
        turns = [-(-work.blocks // target.multiprocessors) for work in works]
        self._turns = np.array(turns)[self._launch_of]
        parts = np.array([_past_l2(work, target) for work in works])
        self._streamed, self._scattered = parts[self._launch_of[self._block_of]].T

    def ms(self, constants: Constants) -> Numbers:
        arithmetic, memory = self._arithmetic(), self._memory(constants)
        uneven = _unevenness(self._busy_warps)[self._block_of]
        busiest = _contended([_most(arithmetic, _SHARP) * uneven, *memory], constants)
        alone = self._by_block(_most([self._latency(constants), busiest], _IN_A_PHASE))
        alone += constants.block_start_cycles
        computing = _most(map(self._by_block, arithmetic), _SHARP)
        moving = list(map(self._by_block, memory))

        def together(count: Numbers) -> Numbers:
            blocks = np.maximum(count, 1)
            each = _contended(
                [computing * _unevenness(self._busy_warps * blocks), *moving], constants
            )
            power = constants.overlap * blocks**constants.overlap_growth
            others = each * (blocks**power - 1) ** (1 / power)
            return _most([alone, others], power) * (count > 0)

        waves, rest = np.divmod(self._turns, self._resident)
        cycles = waves * together(self._resident) + together(rest)
        total = np.bincount(self._launch_of, self._shares * cycles)
        return total / (self._target.clock_ghz * 1e6) + constants.launch_ms

    def _by_block(self, phases: Numbers) -> Numbers:
        return np.bincount(self._block_of, phases).astype(float)

    def _arithmetic(self) -> list[Numbers]:
        """The busy cycles of the units that each scheduler has for itself."""
        counts, target = self._totals, self._target
        fused = counts[Count.FLOAT32] + counts[Count.MULTIPLIES]
        return [
            counts[Count.ISSUED] / _SCHEDULERS,
            fused * WARP_SIZE / target.float32_lanes,
            counts[Count.FLOAT64] * WARP_SIZE / target.float64_lanes,
            counts[Count.LOGIC] * _LOGIC,
            counts[Count.SPECIAL] * SPECIAL_CYCLES,
            counts[Count.TENSOR] * _TENSOR,
        ]

    def _memory(self, constants: Constants) -> list[Numbers]:
        counts, target = self._totals, self._target
        reads, writes = counts[Count.L2_READS], counts[Count.L2_WRITES] + counts[Count.L2_ATOMICS]
        accessing = ACCESS_CYCLES * counts[Count.ACCESSES] + counts[Count.REPLAYS]
        bytes_per_cycle = target.memory_gb_per_s / target.clock_ghz / target.multiprocessors
        past_l2 = self._streamed + constants.scattered_cost * self._scattered
        return [
            accessing + constants.fill_cycles * reads + _TEXTURE * counts[Count.TEXTURE],
            SECTOR_BYTES * (reads + constants.write_cost * writes) / constants.l2_bytes_per_cycle,
            SECTOR_BYTES
            * (reads + writes)
            * past_l2
            / bytes_per_cycle
            / constants.memory_efficiency,
            _CONSTANT * counts[Count.CONSTANT_READS],
            _UNCACHED_CODE * counts[Count.UNCACHED_CODE]
            + _DISTANT_CODE * counts[Count.DISTANT_CODE],
        ]

    def _latency(self, constants: Constants) -> Numbers:
        counts, misses = self._slowest, np.minimum(self._streamed + self._scattered, 1)
        far = constants.l2_latency_cycles + misses * constants.memory_latency_cycles
        near = counts[Count.STALLS] + counts[Count.NEAR_WAITS]
        barriers = _BARRIER_CYCLES * counts[Count.BARRIERS]
        cycles: Numbers = near + far * counts[Count.FAR_WAITS] + barriers
        return cycles


def _of_slowest_warps(counts: Numbers) -> Numbers:
    near = counts[..., Count.STALLS] + counts[..., Count.NEAR_WAITS]
    slowest = (near + FAR_CYCLES * counts[..., Count.FAR_WAITS]).argmax(1)
    found: Numbers = counts[np.arange(len(counts)), slowest]
    return found


def _past_l2(work: Work, target: CudaTarget) -> list[float]:
    """Each kind of the memory's traffic, as a part of L2's."""
    sectors = sum(map(work.total, (Count.L2_READS, Count.L2_WRITES, Count.L2_ATOMICS)))
    return [min(it / max(SECTOR_BYTES * sectors, 1), 1) for it in memory_bytes(work, target)]


def _unevenness(warps: Numbers) -> Numbers:
    """A warp stays with one scheduler, so five warps take as long as eight."""
    found: Numbers = np.ceil(warps / _SCHEDULERS - 0.05).clip(1) * _SCHEDULERS / warps
    return found


def _contended(units: list[Numbers], constants: Constants) -> Numbers:
    """The busiest unit sets the pace, but requests come in bursts, so the others show too."""
    return (1 - constants.interference) * _most(units, _SHARP) + constants.interference * sum(units)


def _most(terms: Iterable[Numbers], power: float | Numbers) -> Numbers:
    """A smooth maximum: the sum where `power` is 1, and the largest term where it is high."""
    terms = list(terms)
    largest = reduce(np.maximum, terms) + 1e-9
    found: Numbers = largest * sum((it / largest) ** power for it in terms) ** (1 / power)
    return found
