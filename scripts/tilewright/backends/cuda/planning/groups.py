"""The ways to coarsen a group kernel on a GPU, and what each costs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from math import gcd, prod

from tilewright.analysis.accesses import Access
from tilewright.analysis.banks import LINE_BYTES, SECTOR_BYTES, WIDEST_ACCESS_BYTES
from tilewright.analysis.shared_layout import fixed_shared_bytes, shared_buffers
from tilewright.analysis.survey import Survey
from tilewright.analysis.uniformity import varies
from tilewright.analysis.work import runs_of
from tilewright.backends.cuda.occupancy import MAX_REGISTERS_PER_THREAD, resident_blocks
from tilewright.backends.cuda.planning.roof import MEMORY_LATENCY, Effort, Grid, Roof
from tilewright.backends.cuda.planning.schedule import (
    MAX_WRITTEN_STATEMENTS,
    block_axes,
    threads_of,
)
from tilewright.backends.cuda.target import CudaTarget
from tilewright.ir import WARP_SIZE, Barrier, Binding, Kernel, Space
from tilewright.plan.options import Allocation, Option
from tilewright.schedule.plans import CACHE, REGISTERS, SHARED
from tilewright.schedule.shapes import Shape, Tiling
from tilewright.transforms.errors import Illegal
from tilewright.transforms.gpu.coarsen import differing, jam_blocks, jam_threads
from tilewright.transforms.loops.reorder import bind

FACTORS = (1, 2, 4, 8)
MAX_COPIES = 64
BASE_REGISTERS = 28


def as_launched(survey: Survey, target: CudaTarget) -> Shape:
    launch, axes = survey.problem.launch, [*reversed(survey.axes), ""]
    shared = fixed_shared_bytes(survey.kernel) + launch.shared_bytes
    resident = resident_blocks(target, launch.threads_per_block, BASE_REGISTERS, shared)
    across = launch.threads_per_block // launch.block[0] if axes[1] else 1
    tilings = Tiling(axes[0], launch.block[0]), Tiling(axes[1], across)
    return Shape.over(*tilings, resident=max(resident, 1))


def group_options(survey: Survey, target: CudaTarget) -> Iterator[Option]:
    """The kernel as it is launched comes first."""
    costs = _Costs(survey, target)
    given, most = costs.given, min(MAX_WRITTEN_STATEMENTS // len(survey.sites), MAX_COPIES)
    yield costs.option(given)
    for across, down, *blocks in product(*map(costs.factors, costs.loops)):
        tilings = (
            Tiling(tiling.axis, tiling.lanes // copies, copies)
            for tiling, copies in zip(given.axes, (across, down), strict=False)
        )
        shape = Shape.over(*tilings)
        for loop, copies in zip(costs.blocks, blocks, strict=False):
            shape = shape.with_loop(loop, copies=copies)
        fills_warps = across * down == 1 or threads_of(shape) % WARP_SIZE == 0
        if 1 < shape.copies <= most and fills_warps and shape.lanes >= min(given.lanes, 8):
            yield costs.option(shape)


class _Costs:
    def __init__(self, survey: Survey, target: CudaTarget) -> None:
        self.survey, self.target = survey, target
        self.given = as_launched(survey, target)
        self.blocks = [*block_axes(survey), ""][:2]
        self.loops = [self.given.first.axis, self.given.second.axis, *self.blocks]
        self.varying = {loop: differing(survey.kernel, loop) for loop in self.blocks if loop}
        self.varying |= survey.varying
        barriers = (site for site in survey.sites if isinstance(site.statement, Barrier))
        self.barriers = sum(runs_of(site.around) for site in barriers)
        self.far = [a for a in survey.accesses if a.array in survey.problem.sizes]

    def factors(self, loop: str) -> list[int]:
        """A trial with two copies shows whether work-items agree about their barriers."""
        trips = self.survey.trips(loop) if loop else 1
        kernel = self.survey.kernel
        if loop in self.survey.axes:
            found = [factor for factor in FACTORS if trips % factor == 0]
            return found if _is_legal(jam_threads, kernel, loop) else [1]
        for axis in self.survey.axes:
            kernel = bind(kernel, axis, Binding.THREADS)
        found = [factor for factor in FACTORS if factor <= trips]
        return found if _is_legal(jam_blocks, kernel, loop) else [1]

    def option(self, shape: Shape) -> Option:
        survey, target, threads = self.survey, self.target, threads_of(shape)
        copies = {tiling.axis: tiling.copies for tiling in shape.axes}
        copies |= {loop: shape.of(loop).copies for loop in self.blocks if loop}
        of_blocks = {loop: count for loop, count in copies.items() if loop in self.blocks}
        shared = survey.problem.launch.shared_bytes + sum(
            (b.size or 0) * b.type.size * self.copies_of(b.name, of_blocks)
            for b in shared_buffers(survey.kernel)
        )
        loads = [access for access in self.far if access.kind == "load"]
        in_flight = sum(a.type.size * self.made(a, copies) for a in loads)
        state = sum(self.copies_of(name, copies) for name in survey.live)
        own = [b.size or 0 for b in survey.kernel.buffers if b.space is Space.PRIVATE]
        state += sum(own) * (shape.copies - 1)
        registers = BASE_REGISTERS + survey.widest_bytes // 4 * state + in_flight // 4
        resident = max(resident_blocks(target, threads, registers, shared), 1)
        blocks = survey.blocks
        for loop, count in of_blocks.items():
            blocks = blocks // survey.trips(loop) * -(-survey.trips(loop) // count)
        grid = Grid(blocks, threads, resident, shape.copies, in_flight)
        roof = Roof(survey, target, grid, survey.operations * shape.copies)
        effort = sum((self.effort(a, shape, copies) for a in survey.accesses), Effort())
        waits = max((runs_of(access.around) for access in loads), default=0)
        ms = roof.ms + roof.added_by(effort * grid.warps)
        ms += roof.stalled(waits * MEMORY_LATENCY, self.barriers)
        most = min(target.registers_per_multiprocessor // threads, MAX_REGISTERS_PER_THREAD)
        # Our estimate of the registers never rules out what the user launches.
        free = {SHARED: target.shared_per_block - shared, REGISTERS: 4 * (most - registers)}
        free[REGISTERS] *= shape.copies > 1
        allocations = {candidate.name: (Allocation(CACHE, 0.0),) for candidate in survey.candidates}
        return Option(replace(shape, resident=resident), ms, free, allocations)

    def copies_of(self, name: str, copies: dict[str, int]) -> int:
        return prod(count for loop, count in copies.items() if name in self.varying[loop])

    def made(self, access: Access, copies: dict[str, int]) -> int:
        """How many of a thread's copies need an access of their own."""
        return prod(
            count
            for loop, count in copies.items()
            if access.array in self.varying[loop] or varies(access.index, self.varying[loop])
        )

    def effort(self, access: Access, shape: Shape, copies: dict[str, int]) -> Effort:
        times, size = runs_of(access.around) * self.made(access, copies), access.type.size
        step = self.survey.stride(access, shape.first.axis)
        if access.array not in self.survey.problem.sizes:
            apart = (
                copies[loop] for loop in self.blocks if loop and access.array in self.varying[loop]
            )
            width = gcd(
                next((count for count in apart if count > 1), 1), WIDEST_ACCESS_BYTES // size
            )
            return Effort(1 / width, 1 if step or width == 1 else 0.5) * times
        lanes = min(shape.lanes, WARP_SIZE)
        span = WARP_SIZE * LINE_BYTES if step is None else abs(step) * size * lanes
        lines, sectors = (min(max(span / unit, 1), lanes) for unit in (LINE_BYTES, SECTOR_BYTES))
        return (
            Effort(2, lines * WARP_SIZE / lanes, sectors * SECTOR_BYTES * WARP_SIZE / lanes) * times
        )


def _is_legal(jam: Callable[[Kernel, str, int], Kernel], kernel: Kernel, loop: str) -> bool:
    try:
        jam(kernel, loop, 2)
    except Illegal:
        return False
    return True
