"""The cycles that a shape spends on loads, stores and copies, for each place of each section."""

from collections.abc import Iterator
from functools import cached_property
from math import gcd, inf, prod

from tilewright.analysis.accesses import Access
from tilewright.analysis.survey import Candidate
from tilewright.analysis.work import runs_of
from tilewright.backends.cpu.costs.arithmetic import OPERATION
from tilewright.backends.cpu.costs.tiles import TiledGrid
from tilewright.backends.cpu.shapes import keeps_phase
from tilewright.plan.footprints import Rows
from tilewright.plan.options import Allocation
from tilewright.schedule.plans import CACHE, L1, L2
from tilewright.schedule.tiling import walks_second_first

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
MASKED = 2.0  # more for an access, with its share of the tests
UNALIGNED, ZIGZAG, WRITE_BACK = 1.5, 0.5, 0.5  # more for a fetch
SELDOM = 0.25
RESTART = 40  # a loop that is entered again
USABLE = 0.7  # of a cache, for our buffers


class MemoryCosts:
    def __init__(self, grid: TiledGrid, arithmetic: float) -> None:
        """`arithmetic` is the cycles of work behind which fetches may hide."""
        self.survey, self.footprints, self.target = grid.survey, grid.footprints, grid.target
        self.shape, self.tile, self.block = grid.shape, grid.tile, grid.block
        self.tiles, self.blocks, self.ms_per_cycle = grid.tiles, grid.blocks, grid.ms_per_cycle
        self.arithmetic = arithmetic
        # The bytes of the variables that a block puts away between chunks.
        self.kept = self.block_bytes(len(self.survey.carried)) if self.is_cut() else 0

    def lane_stride(self, access: Access) -> int | None:
        """From lane to lane. Where loops are spread, an access outside them is scalar."""
        shape = self.shape
        around = (loop.counter.name for loop in access.loops if loop.counter.name in shape.spread)
        return self.footprints.stride(
            access, next(around, "") if shape.spread else shape.first.axis
        )

    def is_cut(self) -> bool:
        return bool(self.shape.chunk or self.shape.lockstep)

    def block_bytes(self, variables: int) -> int:
        return self.survey.widest_bytes * variables * prod(self.block.values())

    def capacities(self) -> dict[str, int]:
        cpu = self.target
        return {L1: int(cpu.l1_bytes * USABLE), L2: int(cpu.l2_bytes * USABLE) - self.kept}

    def stop(self, kept: int) -> float:
        """Every tile of a block puts its variables away and fetches them again."""
        return self.blocks * kept / LINE * 2 * FROM_L2 + self.tiles * RESTART

    def between_chunks(self) -> float:
        if not self.kept and not self.shape.lockstep:
            return 0
        loops = self.shape.lockstep or (self.survey.outer_loop,)
        trips = sum(runs_of((self.survey.loops[loop],)) for loop in loops)
        return trips / max(self.shape.chunk, 1) * self.stop(self.kept)

    def barrier_ms(self) -> float:
        """Of a stop between two nests."""
        shape, survey = self.shape, self.survey
        if shape.sliding or shape.lockstep or (shape.spread and shape.chunk) or not survey.is_free:
            return inf
        return self.stop(self.block_bytes(max(len(survey.carried), 1))) * self.ms_per_cycle

    def instructions(self, access: Access) -> float:
        """How often the whole kernel makes this access, once jammed copies share it."""
        shape, stride = self.shape, self.footprints.stride
        count = self.footprints.runs(access) * self.tiles
        if shape.spread and any(loop.counter.name in shape.spread for loop in access.loops):
            count /= shape.lanes
        for tiling in shape.axes:
            along = stride(access, tiling.axis)
            for loop in shape.sliding if along else ():
                if stride(access, loop) in (along, -(along or 0)):
                    window = self.survey.trips(loop) / tiling.lanes
                    count *= (tiling.copies - 1) / max(window, 1) + 1
                    break
            else:
                count *= tiling.copies if along != 0 else 1
        return count

    def issue(self, access: Access, *, staged: bool) -> float:
        stride = self.lane_stride(access)
        if access.kind == "atomic":
            each = (OWN_ATOMIC if staged else ATOMIC) * (self.shape.lanes if stride != 0 else 1)
        elif staged and stride == 1 and self.is_shifted(access):
            each = SPLIT_LOAD
        elif staged or stride == 0 or self.shape.lanes == 1 or self.is_interleaved(access):
            each = LOAD
        elif stride == 1:
            each = LOAD if self.is_aligned(access) else SPLIT_LOAD * (1 + (access.kind == "store"))
        elif stride in INTERLEAVED and (access.kind == "load" or self.target.vector_bytes == 64):
            each = min((stride or 0) * (SPLIT_LOAD + OPERATION), PER_LANE * self.shape.lanes)
        else:
            each = PER_LANE * self.shape.lanes
        return (each + self.at_row_ends()) * self.instructions(access)

    def is_interleaved(self, access: Access) -> bool:
        """Whether it is to an array of the kernel's own, whose lanes lie side by side."""
        if access.array in self.survey.problem.sizes:
            return False
        stride = self.lane_stride(access)
        is_regular = stride is not None or not self.survey.is_free
        return stride == 1 or (is_regular and not self.shape.spread)

    @cached_property
    def goes_by_rows(self) -> bool:
        """Whether tiles pass along the rows of all arrays, with no loop of their own."""
        survey = self.survey
        is_turned = any(self.is_turned(it) for it in survey.candidates if it.sections)
        return survey.is_free and not survey.nests and not is_turned

    def at_row_ends(self) -> float:
        """An access's share of the tiles under masks that end a row, and begin an aligned one."""
        first = self.shape.first
        if not self.goes_by_rows:
            return 0
        ends = 2 if first.aligned else first.axis in self.survey.open_loops
        return MASKED * ends * first.lanes * first.copies / self.survey.axes[first.axis]

    def is_shifted(self, access: Access) -> bool:
        """Whether the access is a neighbour of others, so that no layout can align them all."""
        if sum(abs(step) == 1 for step in access.form.terms.values()) > 1:
            return True
        first = next(a for a in self.survey.accesses if a.array == access.array)
        return 0 < abs(access.form.constant - first.form.constant) < self.shape.lanes

    def is_aligned(self, access: Access) -> bool:
        """Large arrays that one allocator gave tend to start at the same place in a line."""
        shape = self.shape
        if not shape.first.aligned or not keeps_phase(self.survey, access, shape):
            return False
        anchor = next(a for a in reversed(self.survey.accesses) if a.array == shape.first.aligned)
        return (access.form.constant - anchor.form.constant) % shape.lanes == 0

    def allocations(self, candidate: Candidate) -> Iterator[Allocation]:
        yield Allocation(CACHE, self.in_place(candidate) * self.ms_per_cycle)
        is_in_line = bool(candidate.axes) and not self.is_turned(candidate)
        if self.shape.first.aligned and (candidate.is_written or is_in_line):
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
        strides = set(map(self.lane_stride, candidate.accesses))
        if candidate.is_written or any(part.count > 1 for part in rows) or not strides <= {0, 1}:
            return False
        vectors = sum(map(self.instructions, candidate.accesses)) / self.blocks
        return strides == {0} or vectors * self.target.vector_bytes < 3 * sum(
            part.bytes for part in rows
        )

    def is_turned(self, candidate: Candidate) -> bool:
        """Whether the lanes of a vector are not neighbours in the array."""
        strides = set(map(self.lane_stride, candidate.accesses))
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
        # What only a few work-items touch, such as a first plane, is seldom fetched.
        share = max(map(self.footprints.runs, candidate.accesses))
        return cycles + self.misses(candidate) * (share if share < SELDOM else 1)

    def misses(self, candidate: Candidate) -> float:
        tile, block = (self.footprints.of(candidate, items) for items in (self.tile, self.block))
        chunks = self.footprints.chunks(candidate, self.shape)
        at_once = max(part.count for part in tile)
        if self.is_paced(candidate) and at_once * self.pace() <= FOLLOWED_ROWS:
            return self.paced_walks(candidate, block)
        room = self.target.l2_bytes * USABLE
        # Only a loop takes a tile across rows that its neighbours have not just brought in.
        walks = any(self.footprints.runs(access) > 1 for access in candidate.accesses)
        if candidate.array == self.shape.first.aligned and all(
            a.kind == "store" for a in candidate.accesses
        ):
            # At other lengths of row, only the first of those that are jammed is streamed.
            is_open = self.goes_by_rows and self.shape.first.axis in self.survey.open_loops
            share = OVERLAPPED * (1 + UNALIGNED * is_open * (self.shape.second.copies > 1))
            return self.blocks * self.fetch(candidate, block, 0) * share
        if not walks and not self.is_turned(candidate):
            size = self.survey.problem.sizes[candidate.array] * candidate.element_bytes
            is_evicted = candidate.is_written and 2 * size > self.target.l3_bytes
            share = OVERLAPPED * (1 + ZIGZAG * self.zigzags(candidate) + WRITE_BACK * is_evicted)
            return self.blocks * self.fetch(candidate, block, NEW_ROW) * share
        if at_once <= FOLLOWED_ROWS or (_room(block) <= room and self.overlaps(candidate)):
            fetches = self.blocks * self.fetch(candidate, block, NEW_ROW * chunks)
            cycles = max(fetches * HIDDEN, fetches * OVERLAPPED - self.arithmetic * HIDDEN)
        elif _room(tile) <= room and not self.moves_fastest(candidate):
            cycles = self.tiles / self.inner_tiles() * self.fetch(candidate, tile, NEW_ROW)
        else:
            cycles = self.tiles * self.fetch(candidate, tile, NEW_ROW)
        return cycles + self.refills(candidate, packed=False) * FROM_L2

    def zigzags(self, candidate: Candidate) -> bool:
        """Whether jammed rows share a page, in which the prefetcher can follow only one of them."""
        second = self.shape.second
        pitch = self.footprints.stride(candidate.accesses[0], second.axis) or 0
        return second.copies > 1 and LINE < abs(pitch) * candidate.element_bytes < PAGE

    def is_paced(self, candidate: Candidate) -> bool:
        """Whether the block takes all its rows in lockstep, and so reads each of them in order."""
        walks = (a for a in candidate.accesses if self.footprints.runs(a) > 1)
        loops = [{loop.counter.name for loop in access.loops} for access in walks]
        is_along = self.shape.first.axis in candidate.axes and not self.is_turned(candidate)
        return is_along and bool(loops) and all(own & {*self.shape.lockstep} for own in loops)

    def pace(self) -> float:
        """The part of a loop's trips that a tile takes at a time."""
        return max(self.shape.chunk, 1) / runs_of((self.survey.loops[self.shape.lockstep[0]],))

    def paced_walks(self, candidate: Candidate, block: list[Rows]) -> float:
        loops = {loop.counter.name for access in candidate.accesses for loop in access.loops}
        walks = len(loops.intersection(self.shape.lockstep))
        fetches = self.blocks * walks * self.fetch(candidate, block, NEW_ROW)
        return max(fetches * HIDDEN, fetches * OVERLAPPED - self.arithmetic * HIDDEN)

    def overlaps(self, candidate: Candidate) -> bool:
        """Whether tiles along the second axis share most of their rows, as in a stencil."""
        second = self.shape.second.axis
        if second not in candidate.axes:
            return False
        one, two = (self.footprints.of(candidate, {second: n}) for n in (1, 2))
        return sum(part.count for part in two) < 1.5 * sum(part.count for part in one)

    def unplanned_misses(self, access: Access) -> float:
        """For an access whose footprint is unknown."""
        cycles = self.instructions(access) * FROM_L2
        loop, stride = self.survey.outer_loop, self.footprints.stride
        if (
            stride(access, self.shape.first.axis) == 1
            and abs(stride(access, loop) or 0) > PAGE // 4
        ):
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
        vectors = filter(self.lane_stride, candidate.accesses)
        return max(
            self.tiles * chunks * size / LINE,
            sum(map(self.instructions, vectors)) * (not self.shape.sliding),
        )

    def moves_fastest(self, candidate: Candidate) -> bool:
        """Whether the next tile of a block needs other elements."""
        return (
            self.shape.second.axis
            if walks_second_first(self.survey, self.shape)
            else self.shape.first.axis
        ) in candidate.axes

    def inner_tiles(self) -> int:
        return (
            self.shape.second.tiles
            if walks_second_first(self.survey, self.shape)
            else self.shape.first.tiles
        )


def _room(rows: list[Rows]) -> int:
    """Rows a large power of two apart compete for the same sets, and so seem larger."""
    return sum(part.count * max(part.length, LINE, gcd(part.pitch, PAGE)) for part in rows)
