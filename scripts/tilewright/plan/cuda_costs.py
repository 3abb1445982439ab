"""The tile shapes of a GPU, and what each costs in cycles of one multiprocessor.

The constants come from published descriptions of the hardware. None is calibrated on a GPU.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from tilewright.analysis.accesses import Access
from tilewright.analysis.survey import Candidate, Survey
from tilewright.ir import Space
from tilewright.plan.footprints import Footprints
from tilewright.plan.options import Home, Option
from tilewright.recipes.cuda import LONGEST_RUN, second_run
from tilewright.recipes.plans import CACHE, REGISTERS, SHARED, Shape
from tilewright.targets import CudaTarget
from tilewright.targets.occupancy import (
    MAX_REGISTERS_PER_THREAD,
    STATIC_SHARED_BYTES,
    WARP,
    resident_blocks,
)

THREADS_ON_ONE_AXIS = (64, 128, 256)
THREADS_ON_TWO_AXES = ((16, 16), (32, 8), (16, 8), (32, 4), (64, 4))
COPIES = (1, 2, 4, 8)
CHUNKS = (0, 8, 16, 32, 256)
RESIDENT = (1, 2, 4, 8, 16)
MAX_JAMMED_STATEMENTS = 1500
MAX_REGISTER_SECTION = 64  # elements per work-item

SCHEDULERS = 4
SECTOR, REQUEST = 32, 128  # bytes
L1_BYTES = 128 << 10
L2_BYTES_PER_CYCLE = 40
GLOBAL_WAVEFRONT, SHARED_WAVEFRONT = 1.0, 0.5  # part of each hides behind arithmetic
ATOMIC, SHARED_ATOMIC = 64, 4  # a warp's
BARRIER = 4  # a warp's
BASE_REGISTERS = 28  # addresses, counters and values in flight
LAUNCH_MS = 0.003


def cuda_options(survey: Survey, target: CudaTarget) -> Iterator[Option]:
    footprints = Footprints(survey)
    if not survey.is_free:
        yield _Costs(survey, footprints, target, _as_launched(survey, target)).option()
        return
    for shape in _shapes(survey):
        most = resident_blocks(target, shape.lanes * shape.second_lanes, BASE_REGISTERS, 0)
        for resident in (count for count in RESIDENT if count <= most):
            option = _Costs(survey, footprints, target, replace(shape, resident=resident)).option()
            if option.capacities[REGISTERS] >= 0:
                yield option


def general_ms(survey: Survey, target: CudaTarget) -> float:
    """The kernel as the user launches it. Specialising saves a little index arithmetic."""
    option = _Costs(survey, Footprints(survey), target, _as_launched(survey, target)).option()
    return 1.02 * (option.ms + sum(homes[0].ms for homes in option.homes.values()))


def _as_launched(survey: Survey, target: CudaTarget) -> Shape:
    launch, axes = survey.problem.launch, [*reversed(survey.axes), ""]
    shared = sum(
        (b.size or 0) * b.type.size for b in survey.kernel.buffers if b.space is Space.SHARED
    )
    resident = resident_blocks(
        target, launch.threads_per_block, BASE_REGISTERS, shared + launch.shared_bytes
    )
    across = launch.threads_per_block // launch.block[0] if axes[1] else 1
    return Shape(
        axes[0], launch.block[0], second=axes[1], second_lanes=across, resident=max(resident, 1)
    )


def _shapes(survey: Survey) -> Iterator[Shape]:
    most = max(MAX_JAMMED_STATEMENTS // len(survey.sites), 1) if survey.hot else 8
    main = survey.trips(survey.main_loop) if survey.main_loop else 0
    chunks = [chunk for chunk in CHUNKS if 2 * chunk <= main]
    walks = (1, 16, 64) if any(candidate.is_total for candidate in survey.candidates) else (1,)
    contiguous = [x for x in survey.axes if any(survey.stride(a, x) == 1 for a in survey.accesses)]
    for axis in contiguous or [next(reversed(survey.axes))]:
        for second in [other for other in survey.axes if other != axis] or [""]:
            for tile, chunk, tiles in product(_tiles(survey, axis, second), chunks, walks):
                if tile.copies * tile.second_copies <= most and (tiles == 1 or not chunk):
                    runs = (1, LONGEST_RUN) if tile.copies >= LONGEST_RUN else (1,)
                    yield from (replace(tile, tiles=tiles, chunk=chunk, run=run) for run in runs)


def _tiles(survey: Survey, axis: str, second: str) -> Iterator[Shape]:
    """Threads and their copies, where half as many copies would not cover the axis."""
    threads = THREADS_ON_TWO_AXES if second else [(n, 1) for n in THREADS_ON_ONE_AXIS]
    across = COPIES if second else (1,)
    length, second_length = survey.axes[axis], survey.axes.get(second, 1)
    for (lanes, second_lanes), copies, second_copies in product(threads, COPIES, across):
        if copies // 2 * lanes < length and second_copies // 2 * second_lanes < second_length:
            yield Shape(axis, lanes, copies, 1, second, second_lanes, second_copies)


class _Costs:
    def __init__(
        self, survey: Survey, footprints: Footprints, target: CudaTarget, shape: Shape
    ) -> None:
        self.survey, self.footprints, self.target, self.shape = survey, footprints, target, shape
        self.block = shape.block()
        self.blocks = footprints.count(self.block) if survey.is_free else survey.blocks
        self.threads = shape.lanes * shape.second_lanes
        self.warps = self.blocks * shape.tiles * -(-self.threads // WARP)
        self.copies = shape.copies * shape.second_copies
        turns = -(-self.blocks // target.multiprocessors)
        # Warps and their independent instructions hide latency together.
        warps = min(shape.resident, turns) * self.threads / WARP
        exposure = 1 + 12 / (warps * min(self.copies, 8)) + 0.1 / min(shape.resident, turns)
        self.ms_per_cycle = turns / self.blocks * exposure / (target.clock_ghz * 1e6)

    def option(self) -> Option:
        survey, target, shape = self.survey, self.target, self.shape
        lanes = target.float64_lanes if survey.widest_bytes == 8 else target.float32_lanes
        cycles = self.warps * (survey.operations * self.copies * WARP / lanes + 20 / SCHEDULERS)
        if shape.chunk:
            cycles += self.warps * 2 * BARRIER * survey.trips(survey.main_loop) / shape.chunk
        touched = {access.array: access.type.size for access in survey.accesses}
        compulsory = sum(
            survey.problem.sizes.get(array, 0) * size for array, size in touched.items()
        )
        ms = LAUNCH_MS + cycles * self.ms_per_cycle + compulsory / (target.memory_gb_per_s * 1e6)
        homes = {candidate.name: tuple(self.homes(candidate)) for candidate in survey.candidates}
        return Option(shape, ms, self.capacities(), homes)

    def capacities(self) -> dict[str, int]:
        target, shape = self.target, self.shape
        per_thread = target.registers_per_multiprocessor // (shape.resident * self.threads) // 8 * 8
        words = self.survey.widest_bytes // 4
        state = max(sum(map(len, self.survey.state)), 1)
        taken = BASE_REGISTERS + words * (state * self.copies + shape.copies + shape.second_copies)
        shared = target.shared_per_multiprocessor // shape.resident - target.shared_reserved
        free = min(per_thread, MAX_REGISTERS_PER_THREAD) - taken if self.survey.is_free else 0
        return {SHARED: min(shared, STATIC_SHARED_BYTES), REGISTERS: 4 * free}

    def requests(self, access: Access) -> float:
        """A warp's accesses of one element a thread, once jammed copies share theirs."""
        shape, stride = self.shape, self.footprints.stride
        count = self.footprints.runs(access) * self.warps
        inner = [
            stride(access, loop.counter.name)
            for loop in access.loops
            if not loop.binding.is_parallel
        ]
        for axis, copies, run in (
            (shape.axis, shape.copies, shape.run),
            (shape.second, shape.second_copies, second_run(shape)),
        ):
            along = stride(access, axis)
            if along != 0:
                count *= copies / run * 1.4 if along in inner and along and run > 1 else copies
        return count

    def in_place(self, candidate: Candidate) -> float:
        shape, cycles = self.shape, 0.0
        for access in candidate.accesses:
            along = self.footprints.stride(access, shape.axis)
            across = (
                max(WARP // shape.lanes, 1)
                if self.footprints.stride(access, shape.second) != 0
                else 1
            )
            spread = (
                WARP
                if along is None
                else min(abs(along) * access.type.size * WARP / REQUEST, min(shape.lanes, WARP))
            )
            if along == 1 and shape.run > 1 and not _is_aligned(access, shape):
                spread *= shape.run
            if access.kind == "atomic":
                each: float = ATOMIC
            elif candidate.array not in self.survey.problem.sizes:
                each = SHARED_WAVEFRONT
            else:
                each = max(spread * across, 1) * GLOBAL_WAVEFRONT
            cycles += self.requests(access) * (each + 1 / SCHEDULERS)
        return cycles + self.traffic(candidate, 0)

    def traffic(self, candidate: Candidate, chunk: int) -> float:
        """From the second-level cache, for one copy of the section in every block."""
        rows = self.footprints.of(candidate, self.block, chunk)
        size = sum(part.rounded(SECTOR) for part in rows)
        if not candidate.axes and size < L1_BYTES:
            return size / L2_BYTES_PER_CYCLE * self.target.multiprocessors
        return self.blocks * size / L2_BYTES_PER_CYCLE * 0.5

    def homes(self, candidate: Candidate) -> Iterator[Home]:
        in_place = self.in_place(candidate)
        yield Home(CACHE, in_place * self.ms_per_cycle)
        requests = sum(map(self.requests, candidate.accesses))
        barriers = self.warps / self.shape.tiles * BARRIER
        if candidate.is_total:
            length = self.survey.problem.sizes[candidate.array]
            cycles = requests * SHARED_ATOMIC + self.blocks * length / WARP * ATOMIC + 2 * barriers
            yield Home(SHARED, cycles * self.ms_per_cycle, length * candidate.element_bytes)
        elif candidate.sections:
            yield from self.in_shared_memory(candidate, requests, barriers)
            yield from self.in_registers(candidate, in_place)

    def in_shared_memory(
        self, candidate: Candidate, requests: float, barriers: float
    ) -> Iterator[Home]:
        shape = self.shape
        chunks = self.footprints.chunks(candidate, shape)
        chunk = shape.chunk * (chunks > 1)
        rows = self.footprints.of(candidate, self.block, chunk)
        size = sum(part.bytes for part in rows)
        padding = sum(min(part.count, part.length // candidate.element_bytes) for part in rows) * 16
        if size + padding > STATIC_SHARED_BYTES:
            return
        wide = shape.run == LONGEST_RUN or shape.axis not in candidate.axes
        reads = requests * (SHARED_WAVEFRONT + 1 / SCHEDULERS) * (0.35 if wide else 1)
        sectors = sum(part.count * -(-part.length // REQUEST) for part in rows)
        copy = self.blocks * (
            sectors * GLOBAL_WAVEFRONT + size / REQUEST * (SHARED_WAVEFRONT + 0.5)
        )
        cycles = reads + chunks * (copy + self.traffic(candidate, chunk)) + barriers * (chunks == 1)
        yield Home(SHARED, cycles * self.ms_per_cycle, size + padding, chunks > 1)

    def in_registers(self, candidate: Candidate, in_place: float) -> Iterator[Home]:
        size = sum(part.bytes for part in self.footprints.of(candidate, {}))
        elements = size // candidate.element_bytes
        uses = sum(map(self.footprints.runs, candidate.accesses))
        chunked = self.footprints.chunks(candidate, self.shape) > 1
        if (
            candidate.axes
            and not chunked
            and 1 < elements <= MAX_REGISTER_SECTION
            and uses > elements
        ):
            traffic = self.traffic(candidate, 0)
            cycles = (in_place - traffic) * elements / uses + traffic
            yield Home(REGISTERS, cycles * self.ms_per_cycle, size * self.copies)


def _is_aligned(access: Access, shape: Shape) -> bool:
    """Whether a thread's run of neighbours can be one wide access."""
    others = (c for atom, c in access.form.terms.items() if getattr(atom, "name", "") != shape.axis)
    return all(step % shape.run == 0 for step in (access.form.constant, *others))
