"""What a shape and its placements cost on a CPU, in cycles of one core.

The constants are those of recent x86 servers, roughly. They only need to rank plans well enough
that the best is among those measured.
"""

from collections.abc import Iterator
from functools import cached_property
from math import gcd, inf, prod

from tilewright.analysis.accesses import Access
from tilewright.analysis.survey import Candidate, Survey
from tilewright.analysis.work import Site, runs_of
from tilewright.backends.cpu.shapes import keeps_phase
from tilewright.backends.cpu.target import CpuTarget
from tilewright.ir import For
from tilewright.plan.footprints import Footprints, Rows
from tilewright.plan.options import Allocation, Option
from tilewright.schedule.plans import CACHE, L1, L2, Shape
from tilewright.schedule.tiling import walks_second_first

CYCLES_PER_MS = 3.0e6
OPERATION = 0.5  # two vector pipes
LATENCY = 4
LINE, PAGE = 64, 4096
LOAD, SPLIT_LOAD = 0.35, 0.9  # a vector of the user's array usually straddles two lines
PER_LANE, ATOMIC, OWN_ATOMIC = 1.0, 30.0, 1.5
INTERLEAVED = (2, 3, 4)  # strides that whole vectors and permutations serve
FROM_L2, FROM_MEMORY = 1.5, 6.0  # a line
NEW_ROW = 30  # the prefetcher has to find its way again
COPY, TRANSPOSE = 2.5, 5  # a line; no arithmetic hides a copy
LOST_ROW = 150  # among more rows than the prefetcher can follow
FOLLOWED_ROWS = 16
# What is left of a fetch when a little arithmetic goes on meanwhile, and when a lot does.
OVERLAPPED, HIDDEN = 0.6, 0.1
RESTART = 40  # a loop that is entered again
BLOCK, TILE = 40, 4
USABLE = 0.7  # of a cache, for our buffers


class Costs:
    def __init__(
        self, survey: Survey, footprints: Footprints, target: CpuTarget, shape: Shape
    ) -> None:
        self.survey, self.footprints, self.target, self.shape = survey, footprints, target, shape
        self.tile, self.block = shape.tile(), shape.block()
        self.tiles = footprints.count(self.tile) * (
            1 + bool(shape.aligned) * shape.lanes / survey.axes[shape.axis]
        )
        self.blocks = footprints.count(self.block) if survey.is_free else survey.blocks
        self.copies = shape.copies * shape.second_copies
        self.vector_loop = shape.summed or shape.axis
        # Cores take blocks as they come free, so the last ones leave some idle.
        turns = -(-self.blocks // target.cores) + 0.25
        if any(survey.loops[name].binding.is_parallel for name in survey.open_loops):
            turns = self.blocks / target.cores + 0.75  # They won't divide evenly at other sizes.
        self.ms_per_cycle = turns / self.blocks / CYCLES_PER_MS

    def option(self) -> Option:
        block_items = prod(self.block.values())
        kept = (
            self.survey.widest_bytes * len(self.survey.state[0]) * block_items
            if self.shape.chunk or self.shape.lockstep
            else 0
        )
        capacities = {
            L1: int(self.target.l1_bytes * USABLE),
            L2: int(self.target.l2_bytes * USABLE) - kept,
        }
        allocations = {
            candidate.name: tuple(self.allocations(candidate))
            for candidate in self.survey.candidates
        }
        cycles = self.arithmetic + self.tiles * TILE + self.blocks * BLOCK
        if kept:
            loop = self.survey.loops[self.survey.outer_loop]
            chunks = runs_of((loop,)) / max(self.shape.chunk, 1)
            cycles += chunks * (self.blocks * kept / LINE * 2 * FROM_L2 + self.tiles * RESTART)
        ms = cycles * self.ms_per_cycle
        return Option(self.shape, ms, capacities, allocations, self.allocations, self.barrier_ms())

    def barrier_ms(self) -> float:
        """Between two nests, every tile of a block puts its variables away and fetches them."""
        shape, survey = self.shape, self.survey
        if shape.slide or shape.lockstep or (shape.summed and shape.chunk) or not survey.is_free:
            return inf
        kept = survey.widest_bytes * max(len(survey.state[0]), 1) * prod(self.block.values())
        return (self.blocks * kept / LINE * 2 * FROM_L2 + self.tiles * RESTART) * self.ms_per_cycle

    @cached_property
    def arithmetic(self) -> float:
        survey, hot = self.survey, self.survey.hot
        cycles = survey.operations * self.copies * OPERATION
        if hot:
            cycles += self.stalls(hot, *survey.state)
            if self.shape.summed:
                cycles -= (cycles - (survey.operations - hot.operations) * self.copies) * (
                    1 - 1 / self.shape.lanes
                )
                cycles += runs_of(hot.around) * self.copies * 6
        for loop, state in zip(survey.busy_loops[1:], survey.states[1:], strict=True):
            cycles += self.stalls(loop, *state)
        return cycles * self.tiles

    def stalls(self, loop: Site, carried: set[str], steady: set[str]) -> float:
        """What a tile loses in a loop: to its control, to chains of dependence and to spills."""
        trips = runs_of((*loop.around, loop.statement))
        per_trip = loop.operations / trips
        sums = isinstance(loop.statement, For) and self.survey.is_plain_sum(
            loop.statement.counter.name
        )
        chain = LATENCY * (1 if sums else per_trip * 0.6) * bool(carried)
        spilled = max(self.registers(carried | steady) - self.target.vector_registers, 0)
        busy = per_trip * self.copies * OPERATION
        return trips * (max(chain - busy, 0) + 0.5 + 0.7 * spilled)

    def registers(self, variables: set[str]) -> int:
        shape, varying = self.shape, self.survey.varying

        def instances(name: str) -> int:
            along = ((shape.axis, shape.copies), (shape.second, shape.second_copies))
            return prod(copies for axis, copies in along if axis and name in varying[axis])

        window = self.copies if shape.slide else min(shape.copies, shape.second_copies)
        return sum(map(instances, variables)) + window + 2

    def instructions(self, access: Access) -> float:
        """How often the whole kernel makes this access, once jammed copies share it."""
        shape, stride = self.shape, self.footprints.stride
        count = self.footprints.runs(access) * self.tiles
        if shape.summed and any(loop.counter.name == shape.summed for loop in access.loops):
            count /= shape.lanes
        slides = stride(access, shape.slide)
        for axis, copies in ((shape.axis, shape.copies), (shape.second, shape.second_copies)):
            along = stride(access, axis)
            if slides and along and abs(slides) == abs(along):
                window = self.survey.trips(shape.slide) / (shape.lanes if axis == shape.axis else 1)
                count *= (copies - 1) / max(window, 1) + 1
            elif along != 0:
                count *= copies
        return count

    def issue(self, access: Access, *, staged: bool) -> float:
        stride = self.footprints.stride(access, self.vector_loop)
        if access.kind == "atomic":
            each = (OWN_ATOMIC if staged else ATOMIC) * (self.shape.lanes if stride != 0 else 1)
        elif staged and stride == 1 and self.is_shifted(access):
            each = SPLIT_LOAD
        elif (
            staged
            or stride == 0
            or self.shape.lanes == 1
            or access.array not in self.survey.problem.sizes
        ):
            each = LOAD
        elif stride == 1:
            each = LOAD if self.is_aligned(access) else SPLIT_LOAD * (1 + (access.kind == "store"))
        elif stride in INTERLEAVED and (access.kind == "load" or self.target.vector_bytes == 64):
            each = min((stride or 0) * (SPLIT_LOAD + OPERATION), PER_LANE * self.shape.lanes)
        else:
            each = PER_LANE * self.shape.lanes
        return each * self.instructions(access)

    def is_shifted(self, access: Access) -> bool:
        """Whether the access is a neighbour of others, so that no layout can align them all."""
        if sum(abs(step) == 1 for step in access.form.terms.values()) > 1:
            return True
        first = next(a for a in self.survey.accesses if a.array == access.array)
        return 0 < abs(access.form.constant - first.form.constant) < self.shape.lanes

    def is_aligned(self, access: Access) -> bool:
        """Large arrays that one allocator gave tend to start at the same place in a line."""
        shape = self.shape
        if not shape.aligned or not keeps_phase(self.survey, access, shape):
            return False
        anchor = next(a for a in reversed(self.survey.accesses) if a.array == shape.aligned)
        return (access.form.constant - anchor.form.constant) % shape.lanes == 0

    def allocations(self, candidate: Candidate) -> Iterator[Allocation]:
        yield Allocation(CACHE, self.in_place(candidate) * self.ms_per_cycle)
        if self.shape.aligned and (candidate.is_written or not self.is_turned(candidate)):
            return
        issue = sum(self.issue(access, staged=True) for access in candidate.accesses)
        if candidate.is_total:
            length = self.survey.problem.sizes[candidate.array]
            cycles = issue + self.blocks * length * ATOMIC
            for level, penalty in ((L1, 1), (L2, 2)):
                yield Allocation(
                    level, cycles * penalty * self.ms_per_cycle, length * candidate.element_bytes
                )
        elif candidate.sections and not self.is_already_packed(candidate):
            chunks = self.footprints.chunks(candidate, self.shape)
            rows = self.footprints.of(candidate, self.block, self.shape.chunk * (chunks > 1))
            size = sum(part.bytes for part in rows)
            if size <= self.target.l2_bytes:
                cycles = issue + self.blocks * chunks * self.copy(candidate, rows)
                yield Allocation(L1, cycles * self.ms_per_cycle, size, chunks > 1)
                cycles += self.refills(candidate, packed=True) * FROM_L2 * HIDDEN
                yield Allocation(L2, cycles * 1.01 * self.ms_per_cycle, size, chunks > 1)

    def is_already_packed(self, candidate: Candidate) -> bool:
        """A copy of one run that no vector straddles twice would only be the same run again."""
        rows = self.footprints.of(candidate, self.block)
        strides = {self.footprints.stride(a, self.vector_loop) for a in candidate.accesses}
        if candidate.is_written or any(part.count > 1 for part in rows) or not strides <= {0, 1}:
            return False
        vectors = sum(map(self.instructions, candidate.accesses)) / self.blocks
        return strides == {0} or vectors * self.target.vector_bytes < 3 * sum(
            part.bytes for part in rows
        )

    def is_turned(self, candidate: Candidate) -> bool:
        """Whether the lanes of a vector are not neighbours in the array."""
        strides = {self.footprints.stride(a, self.vector_loop) for a in candidate.accesses}
        return not strides <= {0, 1}

    def copy(self, candidate: Candidate, rows: list[Rows]) -> float:
        per_line = COPY + TRANSPOSE * self.is_turned(candidate)
        moves = sum(part.rounded(LINE) for part in rows) / LINE * per_line
        # A copy has many rows under way at once, which hides part of each start.
        return self.fetch(candidate, rows, NEW_ROW * 0.5) + moves

    def fetch(self, candidate: Candidate, rows: list[Rows], per_row: float) -> float:
        size = self.survey.problem.sizes[candidate.array] * candidate.element_bytes
        lines = sum(part.rounded(LINE) for part in rows) / LINE
        if size <= self.target.l2_bytes * USABLE:
            return lines * FROM_L2 * (size > self.target.l1_bytes * USABLE)
        return lines * FROM_MEMORY + sum(part.count for part in rows) * per_row

    def in_place(self, candidate: Candidate) -> float:
        cycles = sum(self.issue(access, staged=False) for access in candidate.accesses)
        if not candidate.sections:
            outside = candidate.array in self.survey.problem.sizes
            return cycles + outside * sum(map(self.unplanned_misses, candidate.accesses))
        tile, block = (self.footprints.of(candidate, items) for items in (self.tile, self.block))
        chunks = self.footprints.chunks(candidate, self.shape)
        at_once = max(part.count for part in tile) / (chunks if self.shape.lockstep else 1)
        room = self.target.l2_bytes * USABLE
        # Only a loop takes a tile across rows that its neighbours have not just brought in.
        walks = any(self.footprints.runs(access) > 1 for access in candidate.accesses)
        if candidate.array == self.shape.aligned and all(
            a.kind == "store" for a in candidate.accesses
        ):
            return cycles + self.blocks * self.fetch(candidate, block, 0) * OVERLAPPED  # streamed
        if not walks and not self.is_turned(candidate):
            return cycles + self.blocks * self.fetch(candidate, block, NEW_ROW) * OVERLAPPED
        if at_once <= FOLLOWED_ROWS or (_room(block) <= room and self.overlaps(candidate)):
            fetches = self.blocks * self.fetch(candidate, block, NEW_ROW * chunks)
            cycles += max(fetches * HIDDEN, fetches * OVERLAPPED - self.arithmetic * HIDDEN)
        elif _room(tile) <= room and not self.moves_fastest(candidate):
            cycles += self.tiles / self.inner_tiles() * self.fetch(candidate, tile, NEW_ROW)
        else:
            cycles += self.tiles * self.fetch(candidate, tile, NEW_ROW)
        return cycles + self.refills(candidate, packed=False) * FROM_L2

    def overlaps(self, candidate: Candidate) -> bool:
        """Whether tiles along the second axis share most of their rows, as in a stencil."""
        second = self.shape.second
        if second not in candidate.axes:
            return False
        one, two = (self.footprints.of(candidate, {second: n}) for n in (1, 2))
        return sum(part.count for part in two) < 1.5 * sum(part.count for part in one)

    def unplanned_misses(self, access: Access) -> float:
        """For an access whose footprint is unknown."""
        cycles = self.instructions(access) * FROM_L2
        loop, stride = self.survey.outer_loop, self.footprints.stride
        if stride(access, self.shape.axis) == 1 and abs(stride(access, loop) or 0) > PAGE // 4:
            rows = self.blocks if self.shape.lockstep else self.tiles
            cycles += self.footprints.runs(access) * rows * LOST_ROW
        return cycles

    def refills(self, candidate: Candidate, *, packed: bool) -> float:
        """Lines that come into the first cache."""
        tile = self.footprints.of(
            candidate,
            self.tile,
            self.shape.chunk * (self.footprints.chunks(candidate, self.shape) > 1),
        )
        chunks = self.footprints.chunks(candidate, self.shape)
        size = sum(part.bytes if packed else part.rounded(LINE) for part in tile)
        if (size if packed else _room(tile)) <= self.target.l1_bytes * USABLE:
            visits = (
                self.tiles if self.moves_fastest(candidate) else self.tiles / self.inner_tiles()
            )
            return visits * chunks * size / LINE
        vectors = (a for a in candidate.accesses if self.footprints.stride(a, self.vector_loop))
        return max(
            self.tiles * chunks * size / LINE,
            sum(map(self.instructions, vectors)) * (not self.shape.slide),
        )

    def moves_fastest(self, candidate: Candidate) -> bool:
        """Whether the next tile of a block needs other elements."""
        return (
            self.shape.second if walks_second_first(self.survey, self.shape) else self.shape.axis
        ) in candidate.axes

    def inner_tiles(self) -> int:
        return (
            self.shape.second_tiles
            if walks_second_first(self.survey, self.shape)
            else self.shape.tiles
        )


def _room(rows: list[Rows]) -> int:
    """Rows a large power of two apart compete for the same sets, and so seem larger."""
    return sum(part.count * max(part.length, LINE, gcd(part.pitch, PAGE)) for part in rows)
