"""What a shape and its placements cost on a DSP, in cycles. No hardware has calibrated this.

Each unit does one operation or one access to a scratchpad a cycle. What the plans call the cache
is main memory here, which only the scalar unit reaches, one lane at a time.
"""

from collections.abc import Iterator
from itertools import product
from math import prod

from tilewright.analysis.accesses import Access
from tilewright.analysis.survey import Candidate, Survey
from tilewright.backends.cpu.shapes import long_axis, needs_all_copies, vector_axes
from tilewright.backends.dsp.target import DspTarget
from tilewright.ir import Space
from tilewright.plan.footprints import Footprints
from tilewright.plan.options import Allocation, Option
from tilewright.schedule.plans import CACHE, SCALAR_SCRATCHPAD, VECTOR_SCRATCHPAD
from tilewright.schedule.shapes import Shape, Tiling

COPIES = (1, 2, 4)
TILES = (1, 4, 16, 64)
CHUNKS = (0, 16, 64, 256)
MAX_JAMMED_STATEMENTS = 400
TRIP, TILE, BLOCK = 1, 4, 20  # cycles of loop control
OWN_PORT = 0.9  # the scalar scratchpad serves a load without holding up the vector unit


def is_cut_by_chunks(survey: Survey, candidate: Candidate) -> bool:
    """Whether the main loop writes it piece by piece. Cut into chunks, that can't be staged."""
    main = survey.counter(survey.main_loop)
    return candidate.is_written and any(main in access.form.terms for access in candidate.accesses)


def dsp_shapes(survey: Survey, target: DspTarget) -> Iterator[Shape]:
    axes, lanes = survey.axes, target.lanes
    if not survey.is_free:
        shapes = (Shape.over(Tiling(long_axis(survey, lanes), lanes, copies)) for copies in COPIES)
        yield from (shape for shape in shapes if needs_all_copies(survey, shape))
        return
    most = target.vector_registers // (len(survey.carried) + 1)
    most = max(min(most, MAX_JAMMED_STATEMENTS // len(survey.sites)), 1)
    main = survey.trips(survey.main_loop) if survey.main_loop else 0
    chunks = [chunk for chunk in CHUNKS if 2 * chunk <= main]
    if survey.main_loop in survey.open_loops:  # A tile must have one size, whatever the loop's is.
        chunks += [chunk for chunk in CHUNKS if 2 * chunk > main][:1]

    def with_tiles(tiling: Tiling) -> list[Tiling]:
        whole = -(-axes[tiling.axis] // (tiling.lanes * tiling.copies))
        counts = sorted({-(-whole // -(-whole // tiles)) for tiles in TILES})
        return [tiling._replace(tiles=count) for count in counts]

    for axis in vector_axes(survey, lanes):
        others = [other for other in axes if other != axis] or [""]
        for second, across, down in product(others, COPIES, COPIES if others[0] else (1,)):
            tile = Shape.over(Tiling(axis, lanes, across), Tiling(second, 1, down))
            if not needs_all_copies(survey, tile) or across * down > most:
                continue
            schedules = [tile.with_loop(survey.main_loop, chunk=chunk).loops for chunk in chunks]
            for block, loops, rotating in product(
                product(*map(with_tiles, tile.axes)), schedules, (0, 1)
            ):
                yield Shape(block, loops, rotating=rotating)


class Costs:
    def __init__(
        self, survey: Survey, footprints: Footprints, target: DspTarget, shape: Shape
    ) -> None:
        self.survey, self.footprints, self.target, self.shape = survey, footprints, target, shape
        self.block = shape.block()
        self.tiles = footprints.count(shape.tile())
        self.blocks = footprints.count(self.block) if survey.is_free else survey.blocks
        self.ms_per_cycle = 1 / (1000 * target.clock_mhz)
        copies = shape.copies
        trips = survey.nests[0].trips if survey.nests else 0
        self.work = self.tiles * (survey.operations * copies + trips * TRIP + TILE)
        if shape.chunk:  # The carried values are stored and loaded again between chunks.
            chunks = -(-survey.trips(survey.main_loop) // shape.chunk)
            self.work += self.tiles * chunks * copies * 2 * len(survey.carried)

    def option(self) -> Option:
        capacities = {
            VECTOR_SCRATCHPAD: self.target.vector_scratchpad_bytes - self.own_bytes(),
            SCALAR_SCRATCHPAD: self.target.scalar_scratchpad_bytes,
        }
        allocations = {c.name: tuple(self.allocations(c)) for c in self.survey.candidates}
        ms = (self.work + self.blocks * BLOCK) * self.ms_per_cycle
        return Option(self.shape, ms, capacities, allocations)

    def own_bytes(self) -> int:
        """The kernel's own arrays, and the values that work-items keep between chunks."""
        survey = self.survey
        items = prod((self.block if survey.is_free else survey.axes).values())
        sizes = [
            (buffer.size or 0) * buffer.type.size * (items if buffer.space is Space.PRIVATE else 1)
            for buffer in survey.kernel.buffers
            if buffer.space is not Space.CONSTANT
        ]
        if self.shape.chunk:
            sizes += [survey.widest_bytes * items] * len(survey.live)
        return sum(map(self.target.room_for, sizes))

    def issues(self, access: Access) -> float:
        """How often the whole kernel makes this access, once jammed copies share it."""
        stride, along = self.footprints.stride, ((it.axis, it.copies) for it in self.shape.axes)
        copies = (n for axis, n in along if access.kind != "load" or stride(access, axis) != 0)
        return self.footprints.runs(access) * self.tiles * prod(copies)

    def lanes(self, access: Access) -> int:
        return 1 if self.footprints.stride(access, self.shape.first.axis) == 0 else self.shape.lanes

    def allocations(self, candidate: Candidate) -> Iterator[Allocation]:
        target, accesses, ms = self.target, candidate.accesses, self.ms_per_cycle
        issues = sum(map(self.issues, accesses))
        elements = sum(self.issues(access) * self.lanes(access) for access in accesses)
        length = self.survey.problem.sizes.get(candidate.array)
        yield Allocation(
            CACHE, (issues if length is None else elements * target.memory_cycles) * ms
        )
        if candidate.is_total and length:
            cycles = 2 * elements + self.blocks * length * target.memory_cycles
            size = target.room_for(length * candidate.element_bytes)
            yield Allocation(VECTOR_SCRATCHPAD, cycles * ms, size)
        elif (
            candidate.sections
            and self.footprints.is_bounded(candidate, self.shape)
            and not (self.shape.chunk and is_cut_by_chunks(self.survey, candidate))
        ):
            is_cut = bool(self.footprints.chunk(candidate, self.shape))
            chunks = self.footprints.chunks(candidate, self.shape)
            waiting, size = self.transfers(candidate, chunks, issues)
            yield Allocation(VECTOR_SCRATCHPAD, (issues + waiting) * ms, size, is_cut)
            alone = sum(other.array == candidate.array for other in self.survey.candidates) == 1
            if alone and elements == issues:
                yield Allocation(
                    SCALAR_SCRATCHPAD, (issues * OWN_PORT + waiting) * ms, size, is_cut
                )

    def transfers(self, candidate: Candidate, chunks: int, issues: float) -> tuple[float, int]:
        """The cycles spent waiting for a section, and the bytes of all its buffers."""
        target, axes = self.target, self.survey.axes
        chunk = self.footprints.chunk(candidate, self.shape)
        rows = self.footprints.of(candidate, self.block, chunk)
        once = sum(
            target.dma_start_cycles
            + part.count * target.dma_row_cycles
            + part.bytes / target.dma_bytes_per_cycle
            for part in rows
        )
        lengths = [(self.block.get(axis, 1), axes[axis]) for axis in candidate.axes]
        moves = chunk or any(self.survey.outgrows(x, self.block.get(x, 1)) for x in candidate.axes)
        directions = len({access.kind for access in candidate.accesses})
        cycles = once * directions * (self.blocks * chunks if moves else 1)
        buffers = 2 if self.shape.rotating and moves else 1
        if buffers == 2 and directions == 1:
            # The sections share one engine, so each hides behind its share of the work.
            cycles = once + max(cycles - once - issues - self.work / len(self.survey.candidates), 0)
        overhang = prod(max(block / whole, 1) for block, whole in lengths)
        return cycles, sum(target.room_for(int(p.bytes * overhang) * buffers) for p in rows)
