"""Counts the arithmetic that a kernel's text asks for, and the least memory that it must move."""

from dataclasses import dataclass, replace
from math import gcd, sqrt

import numpy as np

from tilewright.emit.cuda import cuda_source
from tilewright.emulator.executor import Mark, Schedule, compile_kernel
from tilewright.emulator.faults import Fault
from tilewright.emulator.memory import Array, allocate
from tilewright.emulator.traffic import SECTOR_BYTES
from tilewright.transforms.normalise.jumps import remove_jumps
from tilewright.transforms.tally import PRECISIONS, with_tally
from tilewright.verify.inputs import arguments_of, constant_arrays
from tilewright.verify.original.reference import Reference
from tilewright.workers.errors import CompileError

_WORK = 20_000_000  # accesses; two blocks run in any case
_BLOCKS, _BLOCKS_IF_HUGE = 4096, 64  # each block of a huge grid costs megabytes of touched pages
_GOLDEN_RATIO = (sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Footprint:
    """The bytes of the arrays that a call touches, by what it does to them."""

    read: int
    written: int
    updated: int  # both read and written

    @property
    def size(self) -> int:
        return self.read + self.written + self.updated

    @property
    def moved(self) -> int:
        return self.size + self.updated


@dataclass(frozen=True)
class Demand:
    """Of one launch."""

    float32_operations: int
    float64_operations: int
    footprint: Footprint  # in whole sectors
    counted: float  # the fraction of the blocks that ran; the rest is scaled from them


def count_demand(reference: Reference) -> Demand | None:
    """None for a kernel that the host can't run or can't sample, and for a program."""
    problem = reference.problem
    if problem.kernel.is_program or not (reference.runs_on_host and problem.launch.blocks):
        return None
    kernel = remove_jumps(with_tally(problem.kernel))
    tally, counts = kernel.parameters[-1].name, allocate((len(PRECISIONS),), np.uint64)
    case = reference.full_case()
    arrays = case.inputs if case else reference.inputs.arrays(repeating=True)
    arguments = arguments_of(replace(problem, kernel=kernel), {**arrays, tally: counts})
    blocks = _evenly_spread(problem.launch.blocks, _BLOCKS if case else _BLOCKS_IF_HUGE)
    source = cuda_source(kernel, "tallied", [], launch=None, alignment=1)
    try:
        compiled = compile_kernel(source, "tallied", reference.cache, watched=True)
        schedule = Schedule(blocks, _WORK, counted=True, trusted=True)
        trace = compiled.launch(problem.launch, arguments, schedule, constant_arrays(problem))
    except (CompileError, Fault):
        return None
    assert trace.traffic
    marks = dict.fromkeys(arrays, Mark.READ_FIRST) | dict(trace.all_marks)
    read = written = updated = 0
    for name in arrays:
        loaded, stored = trace.traffic.loads[name].compulsory, trace.traffic.stores[name].compulsory
        loaded = max(loaded, stored) if Mark.ATOMIC in marks[name] else loaded
        loaded *= Mark.READ_FIRST in marks[name]
        both = min(loaded, stored)
        read, written, updated = read + loaded - both, written + stored - both, updated + both
    footprint = Footprint(*(sectors * SECTOR_BYTES for sectors in (read, written, updated)))
    single, double = (int(count) * problem.launch.blocks // trace.blocks_run for count in counts)
    return Demand(single, double, footprint, trace.blocks_run / problem.launch.blocks)


def _evenly_spread(blocks: int, most: int) -> Array:
    """Block numbers, of which any first few sample the grid more fairly than a random draw."""
    stride = next(n for n in range(int(blocks * _GOLDEN_RATIO), blocks + 1) if gcd(n, blocks) == 1)
    return np.array([(blocks // 2 + n * stride) % blocks for n in range(min(blocks, most))], "u8")
