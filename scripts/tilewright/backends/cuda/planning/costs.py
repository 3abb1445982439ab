"""What each shape of a kernel costs on a GPU, and each allocation of its sections."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf, prod

from tilewright.analysis.banks import LINE_BYTES, SECTOR_BYTES, WIDEST_ACCESS_BYTES
from tilewright.analysis.survey import Candidate, Survey
from tilewright.backends.cuda.occupancy import MAX_REGISTERS_PER_THREAD, resident_blocks
from tilewright.backends.cuda.planning.groups import as_launched, group_options
from tilewright.backends.cuda.planning.own_arrays import own_allocations, promoted_registers
from tilewright.backends.cuda.planning.requests import ATOMIC, Requests
from tilewright.backends.cuda.planning.roof import (
    L1_LATENCY,
    L2_LATENCY,
    MEMORY_LATENCY,
    Effort,
    Grid,
    Roof,
)
from tilewright.backends.cuda.planning.schedule import (
    neighbours,
    sliding_runs,
    threads_of,
)
from tilewright.backends.cuda.planning.shapes import diverges, free_shapes
from tilewright.backends.cuda.target import CudaTarget
from tilewright.ir import WARP_SIZE
from tilewright.plan.footprints import Footprints, Rows
from tilewright.plan.models import Wanted
from tilewright.plan.options import Allocation, Option
from tilewright.schedule.plans import CACHE, REGISTERS, SHARED
from tilewright.schedule.shapes import Shape

MAX_REGISTER_SECTION = 64  # elements per work-item
BASE_REGISTERS = 24  # addresses and counters
HELD_REGISTERS = 8  # for one tile on its way to a rotating buffer
TRIPS_AHEAD = 4
SHUFFLE = 4  # operations, with the one that takes its value in
SHARED_ATOMIC = 4  # wavefronts, for a warp
FIRST_WITH_ASYNCHRONOUS_COPIES = 80
CONSTANT_CACHE_BYTES = 8 << 10


def cuda_options(
    survey: Survey, target: CudaTarget, wanted: Wanted = lambda _: True
) -> Iterator[Option]:
    if not survey.is_free:
        yield from (option for option in group_options(survey, target) if wanted(option.shape))
        return
    requests = Requests(Footprints(survey))
    has_asynchronous = target.capability >= FIRST_WITH_ASYNCHRONOUS_COPIES
    for shape in free_shapes(survey):
        if shape.asynchronous and not has_asynchronous:
            continue
        registers = _registers(survey, shape)
        most = max(resident_blocks(target, threads_of(shape), registers, 0), 1)
        fewer = (most // 2, most // 4, 1) if survey.nests else (most // 2,)
        for resident in sorted({most, *fewer * (not shape.spread)} - {0}, reverse=True):
            if wanted(own := replace(shape, resident=resident)):
                yield _Costs(requests, target, own, registers).option()


def general_ms(survey: Survey, target: CudaTarget) -> float:
    """The kernel as the user launches it. Specialising saves a little index arithmetic."""
    if survey.is_free:
        requests = Requests(Footprints(survey), plain=True)
        option = _Costs(requests, target, as_launched(survey, target), BASE_REGISTERS).option()
    else:
        option = next(group_options(survey, target))
    return 1.02 * (
        option.ms + sum(allocations[0].ms for allocations in option.allocations.values())
    )


def _copies_by_axis(shape: Shape) -> dict[str, int]:
    return neighbours(shape) | {shape.first.axis: shape.first.copies}


def _registers(survey: Survey, shape: Shape) -> int:
    """A thread's, before any section is placed there."""
    copies = _copies_by_axis(shape)

    def count(name: str) -> int:
        return prod(n for axis, n in copies.items() if name in survey.varying[axis])

    state = sum(count(name) for name in survey.live)
    if not survey.nests:
        loads = sum(access.kind == "load" for access in survey.accesses)
        operands = shape.copies * min(1 + loads // 3, 3)
    elif shape.sliding:
        window = min(max(sliding_runs(survey, shape).values()), 12)
        operands = (shape.run + window) * shape.second.copies + window
    else:
        operands = (
            2 * (shape.first.copies + shape.second.copies) * (shape.run if shape.spread else 1)
        )
    held = 2 * HELD_REGISTERS * (shape.rotating > shape.asynchronous * 2)
    own = BASE_REGISTERS + promoted_registers(survey, shape)
    return own + max(survey.widest_bytes // 4 * (state + operands), state + held + operands // 2)


class _Costs:
    def __init__(
        self, requests: Requests, target: CudaTarget, shape: Shape, registers: int
    ) -> None:
        self.requests, self.footprints, self.survey = requests, requests.footprints, requests.survey
        self.target, self.shape, self.registers = target, shape, registers
        self.cache_bytes = target.shared_per_multiprocessor // 2  # the two share their memory
        self.block, self.threads = shape.block(), threads_of(shape)
        self.blocks = self.footprints.count(self.block)
        grid = Grid(self.blocks, self.threads, shape.resident, shape.copies, self.in_flight())
        self.warps = grid.warps * shape.first.tiles
        self.roof = Roof(self.survey, target, grid, self.operations() * shape.first.tiles)

    def in_flight(self) -> float:
        read = {a.array: a.type.size for a in self.survey.accesses if a.kind == "load"}
        trips = 4 * (self.shape.run if self.shape.spread else 1) if self.survey.nests else 1
        return sum(read.values()) * self.shape.copies * trips

    def operations(self) -> float:
        shape, copies = self.shape, self.shape.copies
        if shape.spread:
            shared, values = self.requests.shared_operations, sum(self.requests.shuffled.values())
            repeated = self.survey.operations - shared  # by every lane
            shuffles = values * SHUFFLE * shape.lanes.bit_length()
            return copies * (shared / shape.lanes + repeated + shuffles)
        if not diverges(self.survey):
            along = _copies_by_axis(shape)
            shares = self.requests.operations.items()
            return sum(count * prod(along.get(x, 1) for x in axes) for axes, count in shares)
        # A warp runs as long as its slowest work-item, and each copy needs a flag.
        lanes = min(shape.lanes, WARP_SIZE)
        outline = lanes * shape.first.copies + WARP_SIZE // lanes * shape.second.copies
        return copies * self.survey.operations * (1 + outline / 250) * (1.3 if copies > 1 else 1)

    def option(self) -> Option:
        shape, roof = self.shape, self.roof
        ms = roof.ms
        if shape.spread and shape.lanes > WARP_SIZE:
            ms += roof.stalled(0, 1 + len(shape.spread))
        if shape.chunk:
            chunks = max(self.survey.trips(self.survey.main_loop) / shape.chunk, 1)
            hidden = roof.cycles / self.blocks / chunks * roof.active * shape.rotating
            latency = max(MEMORY_LATENCY - hidden, 0) + MEMORY_LATENCY / 20 / (1 + shape.rotating)
            ms += roof.stalled(chunks * latency, chunks * (1 if shape.rotating else 2))
        allocations = {c.name: tuple(self.allocations(c)) for c in self.survey.candidates}
        barrier_ms = (
            inf if shape.first.tiles > 1 or shape.spread else roof.stalled(MEMORY_LATENCY, 2)
        )
        return Option(shape, ms, self.capacities(), allocations, self.allocations, barrier_ms)

    def capacities(self) -> dict[str, int]:
        target, shape = self.target, self.shape
        per_thread = target.registers_per_multiprocessor // (shape.resident * self.threads) // 8 * 8
        shared = target.shared_per_multiprocessor // shape.resident - target.shared_reserved
        free = min(per_thread, MAX_REGISTERS_PER_THREAD) - self.registers
        return {SHARED: min(shared, target.shared_per_block), REGISTERS: 4 * free}

    def allocations(self, candidate: Candidate) -> Iterator[Allocation]:
        shape, roof = self.shape, self.roof
        if candidate.is_own:
            runs = sum(map(self.footprints.runs, candidate.accesses)) * self.warps
            yield from own_allocations(self.survey, candidate, shape, runs * roof.ms_per_cycle)
            return
        if self.is_broadcast(candidate):
            reads = Effort(instructions=self.requests.count(candidate, shape) * self.warps)
            yield Allocation(CACHE, roof.added_by(reads))
            return
        in_place = self.requests.in_place(candidate, shape) * self.warps
        fetched = Effort(l2_bytes=self.fetched(candidate, 0))
        yield Allocation(CACHE, roof.added_by(in_place + fetched) + self.waits(candidate))
        if shape.spread:
            return
        if candidate.is_total:
            length = self.survey.problem.sizes[candidate.array]
            effort = Effort(1, SHARED_ATOMIC) * (self.requests.count(candidate, shape) * self.warps)
            effort += Effort(3, ATOMIC) * (self.blocks * length / WARP_SIZE)
            ms = roof.added_by(effort) + roof.stalled(0, 2)
            yield Allocation(SHARED, ms, length * candidate.element_bytes)
        elif candidate.sections and self.footprints.is_bounded(candidate, shape):
            yield from self.in_shared_memory(candidate)
            yield from self.in_registers(candidate, in_place, fetched)

    def is_broadcast(self, candidate: Candidate) -> bool:
        """From constant memory, where the user put it. No copy of it would be faster."""
        sizes = {array.name: array.constant_bytes for array in self.survey.kernel.gpu_arrays}
        used = self.survey.problem.sizes.get(candidate.array, 0) * candidate.element_bytes
        fits = 0 < min(sizes.get(candidate.array, 0), used) <= CONSTANT_CACHE_BYTES
        is_uniform = not candidate.axes and all(access.is_affine for access in candidate.accesses)
        return fits and is_uniform and not self.shape.spread

    def waits(self, candidate: Candidate) -> float:
        """For loads in a loop, which the compiler starts only a few trips ahead."""
        loads = (a for a in candidate.accesses if a.kind == "load")
        trips = max(map(self.footprints.runs, loads), default=0)
        size = sum(part.bytes for part in self.footprints.of(candidate, self.block))
        stays = 0 < size * (self.roof.active if candidate.axes else 1) < self.cache_bytes
        trips /= self.shape.lanes * self.shape.run if self.shape.spread else 1
        return self.roof.waiting(trips // TRIPS_AHEAD * (L1_LATENCY if stays else L2_LATENCY))

    def fetched(self, candidate: Candidate, chunk: int) -> float:
        """Bytes from the second-level cache, for one copy of the section in every block."""
        if all(access.kind != "load" for access in candidate.accesses):
            return 0
        rows = self.footprints.of(candidate, self.block, chunk)
        size = sum(part.rounded(SECTOR_BYTES) for part in rows)
        stays = not candidate.axes and not chunk and size < self.cache_bytes // 4
        return size * (self.target.multiprocessors if stays else self.blocks)

    def in_shared_memory(self, candidate: Candidate) -> Iterator[Allocation]:
        shape, element = self.shape, candidate.element_bytes
        chunks = self.footprints.chunks(candidate, shape)
        chunk = self.footprints.chunk(candidate, shape)
        rows = self.footprints.of(candidate, self.block, chunk)
        axes = [axis for axis in neighbours(shape) if axis in candidate.axes]
        is_turned = bool(axes) and self.footprints.stride(candidate.accesses[0], axes[-1]) != 1
        size = sum(part.bytes for part in rows)
        room = sum(_padded(part, element, is_turned=is_turned) for part in rows)
        room *= 1 + shape.rotating * bool(chunk)
        held = chunk and shape.rotating and not shape.asynchronous
        if room > self.target.shared_per_block or (
            held and size > 4 * HELD_REGISTERS * self.threads
        ):
            return
        wide, narrow = size / (WARP_SIZE * WIDEST_ACCESS_BYTES), size / (WARP_SIZE * element)
        stores = narrow if is_turned else wide
        loads = 0 if chunk and shape.asynchronous else wide
        lines = sum(part.count * -(-part.length // LINE_BYTES) for part in rows)
        if is_turned and neighbours(shape)[axes[-1]] > 1:
            lines = size // SECTOR_BYTES  # as a warp takes short pieces of many rows
        copy = Effort(2 * (loads + stores), lines + size / LINE_BYTES) * self.blocks
        copy += Effort(l2_bytes=self.fetched(candidate, chunk))
        written = Effort(l2_bytes=size * self.blocks * candidate.is_written)
        reads = self.requests.in_tile(candidate, shape) * self.warps
        ms = self.roof.added_by(reads + copy * chunks + written)
        ms += self.roof.stalled(MEMORY_LATENCY / 2, 1) * (not chunk)
        yield Allocation(SHARED, ms, room, bool(chunk))

    def in_registers(
        self, candidate: Candidate, in_place: Effort, fetched: Effort
    ) -> Iterator[Allocation]:
        shape = self.shape
        size = sum(part.bytes for part in self.footprints.of(candidate, {}))
        elements = size // candidate.element_bytes
        uses = sum(map(self.footprints.runs, candidate.accesses))
        if not candidate.axes or self.footprints.chunk(candidate, shape):
            return
        if elements <= MAX_REGISTER_SECTION and uses > elements and self.survey.nests:
            copies = _copies_by_axis(shape)
            room = max(size, 4 * elements) * prod(copies.get(axis, 1) for axis in candidate.axes)
            yield Allocation(
                REGISTERS, self.roof.added_by(in_place * (elements / uses) + fetched), room
            )


def _padded(part: Rows, element: int, *, is_turned: bool) -> int:
    """Each row of a tile may grow by the widest access."""
    rows = part.length // element if is_turned and part.count > 1 else part.count
    return part.bytes + rows * WIDEST_ACCESS_BYTES
