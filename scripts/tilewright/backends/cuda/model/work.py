"""The work of a launch, as a sample of its blocks shows it. No fitted constant enters it."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tilewright.analysis.banks import LINE_BYTES
from tilewright.backends.cuda.model.binary.elf import read_image
from tilewright.backends.cuda.model.binary.flow import basic_blocks
from tilewright.backends.cuda.model.binary.instructions import read_instructions
from tilewright.backends.cuda.model.call import Call
from tilewright.backends.cuda.model.counters import MOST_ARRAYS, Count, footprint_column
from tilewright.backends.cuda.model.hardware import multiprocessor_of
from tilewright.backends.cuda.model.sample.accesses import Accesses, Room
from tilewright.backends.cuda.model.sample.blocks import sampled_blocks, special_registers
from tilewright.backends.cuda.model.sample.lanes import Lanes
from tilewright.backends.cuda.model.sample.memory import Memory
from tilewright.backends.cuda.model.sample.walk import NoSample, Walk
from tilewright.backends.cuda.occupancy import resident_blocks
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.cuda.toolkit.nvrtc import Cubin

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Footprint:
    """What a block reads or writes of one array."""

    bytes: float
    unshared: float  # the part of it that the block before did not touch
    array_bytes: int  # 0 if that is not known


@dataclass(frozen=True)
class Work:
    blocks: int
    resident: int  # on a multiprocessor
    stack_bytes: int  # of a block's threads together
    shares: Numbers  # of the grid, for each sampled block
    counts: Numbers  # by sampled block, phase between barriers, warp and `Count`
    footprints: tuple[Footprint, ...]
    guessed: frozenset[str]  # opcodes whose results had to be made up

    def total(self, counter: Count) -> float:
        """Over all warps of the grid."""
        return float(self.blocks * self.shares @ self.counts[..., counter].sum((1, 2)))


def work_of(cubin: Cubin, listing: Sequence[str], call: Call, target: CudaTarget) -> Work:
    """It depends on the target's architecture alone. Raises `NoSample`."""
    try:
        return _sampled(cubin, listing, call, target)
    except (LookupError, ValueError, struct.error) as error:
        # Neither the listing nor the binary has a documented format, so a newer one may differ.
        raise NoSample(f"its machine code could not be followed: {error!r}") from error


def _sampled(cubin: Cubin, listing: Sequence[str], call: Call, target: CudaTarget) -> Work:
    image, launch = read_image(cubin.image, cubin.symbol), call.launch
    code = basic_blocks(*read_instructions(listing, image.code), image.jumps)
    sample = sampled_blocks(launch)
    specials, threads = special_registers(launch, list(sample))
    memory, size = Memory(image, call, target.capability), len(threads) // len(sample)
    lanes, room = Lanes(specials, memory.constant), _room(cubin, call, target)
    accesses = Accesses(lanes, memory, room, size)
    walk = Walk(code, lanes, accesses, size)
    by_phase = np.stack(list(walk.run(threads).values()))
    counts = by_phase.reshape(len(by_phase), len(sample), -1, by_phase.shape[-1]).swapaxes(0, 1)
    shares = np.array(list(sample.values()))
    footprints = (
        Footprint(touched, accesses.overlap.unshared(column), size if 2 * size > touched else 0)
        for first in range(MOST_ARRAYS)
        for size in [sum(it.size for it in memory.arrays[first::MOST_ARRAYS])]
        for column in (footprint_column(first, is_written=it) for it in (False, True))
        if (touched := float(shares @ counts[..., column].sum((1, 2))))
    )
    found = shares, counts[..., : len(Count)].copy(), tuple(footprints), frozenset(walk.guessed)
    return Work(launch.blocks, room.resident, room.stack * launch.threads_per_block, *found)


def _room(cubin: Cubin, call: Call, target: CudaTarget) -> Room:
    shared, threads = cubin.shared_bytes + call.launch.shared_bytes, call.launch.threads_per_block
    resident = max(resident_blocks(target, threads, cubin.registers, shared, cubin.barriers), 1)
    sm = multiprocessor_of(target)
    needed = resident * (shared + target.shared_reserved)
    carved = min((it for it in sm.shared_kib if it << 10 >= needed), default=sm.shared_kib[-1])
    return Room(
        shared, cubin.stack_bytes, sm.l1_kib - carved << 10, resident, LINE_BYTES / sm.access_bytes
    )
