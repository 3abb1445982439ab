"""The cycles that a shape spends on fetches and copies, for each place of each section."""

from collections.abc import Iterator
from math import gcd, inf, prod

from tilewright.analysis.accesses import Access
from tilewright.analysis.survey import Candidate
from tilewright.analysis.work import runs_of
from tilewright.backends.cpu.costs.arithmetic import TILE
from tilewright.backends.cpu.costs.issue import ATOMIC, IssueCosts
from tilewright.backends.cpu.costs.tiles import LINE, PAGE, TiledGrid
from tilewright.plan.footprints import Rows
from tilewright.plan.options import Allocation
from tilewright.schedule.plans import CACHE, L1, L2
from tilewright.schedule.tiling import walks_second_first

FROM_L2, FROM_MEMORY = 1.5, 6.0  # a line
NEW_ROW = 30  # the prefetcher has to find its way again
BARE_ROW, LIGHT = 150, 100  # the same, where a work-item has so few operations to do meanwhile
CONTESTED = 120  # an atomic addition to a line that other cores add to as well
COPY, TRANSPOSE = 4, 5  # a line; no arithmetic hides a copy
COPIED_ROW = 60  # nor the wait for the start of each of its rows
STREAMED_ROW = 8  # memory takes neighbouring lines more quickly than scattered ones
L2_PACE = 2  # cycles from line to line, when the second cache delivers all that it can
LOST_ROW = 150  # among more rows than the prefetcher can follow
FOLLOWED_ROWS = 16
# What is left of a fetch when a little arithmetic goes on meanwhile, and when a lot does.
OVERLAPPED, HIDDEN = 0.6, 0.1
UNALIGNED, ZIGZAG, WRITE_BACK = 1.5, 0.5, 0.5  # more for a fetch
SELDOM = 0.25
RESTART = 40  # a loop that is entered again
USABLE = 0.7  # of a cache, for our buffers
SAFE = 0.25  # of the second cache, for a buffer that is to stay in it


class MemoryCosts:
    def __init__(self, grid: TiledGrid, issue: IssueCosts, arithmetic: float) -> None:
        """`arithmetic` is the cycles of work behind which fetches may hide."""
        self.survey, self.footprints, self.target = grid.survey, grid.footprints, grid.target
        self.shape, self.tile, self.block = grid.shape, grid.tile, grid.block
        self.tiles, self.blocks, self.ms_per_cycle = grid.tiles, grid.blocks, grid.ms_per_cycle
        self.issue, self.arithmetic = issue, arithmetic
        self.walks_second_first = walks_second_first(self.survey, self.shape)
        # The bytes of the variables that a block puts away between chunks.
        self.kept = self.block_bytes(len(self.survey.carried)) if self.is_cut() else 0

    def is_cut(self) -> bool:
        return bool(self.shape.chunk or self.shape.lockstep)

    def block_bytes(self, variables: int) -> int:
        return self.survey.widest_bytes * variables * prod(self.block.values())

    def capacities(self) -> dict[str, int]:
        cpu = self.target
        return {L1: int(cpu.l1_bytes * USABLE), L2: int(cpu.l2_bytes * USABLE) - self.kept}

    def stop(self, kept: int) -> float:
        """Every tile of a block puts its variables away and fetches them again."""
        restart = RESTART if self.shape.chunk or not self.shape.lockstep else TILE
        return self.blocks * kept / LINE * 2 * FROM_L2 + self.tiles * restart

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

    def allocations(self, candidate: Candidate) -> Iterator[Allocation]:
        in_place = self.in_place(candidate)
        yield Allocation(CACHE, in_place * self.ms_per_cycle)
        is_in_line = bool(candidate.axes) and not self.issue.of(candidate).is_turned
        if self.shape.first.aligned and (candidate.is_written or is_in_line):
            return
        issue = self.issue.of(candidate).staged
        if candidate.is_total:
            length = self.survey.problem.sizes[candidate.array]
            cycles = issue + self.blocks * length * (CONTESTED if self.target.cores > 1 else ATOMIC)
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
                if is_in_line and not self.is_revisited(candidate):
                    # A pass along the rows waits for memory, and a copy can't shorten that wait.
                    cycles = max(cycles, in_place + self.blocks * chunks * size / LINE * COPY)
                yield Allocation(L1, cycles * self.ms_per_cycle, size, chunks > 1)
                cycles += self.beyond_arithmetic(self.refills(candidate, packed=True) * L2_PACE)
                yield Allocation(L2, cycles * 1.01 * self.ms_per_cycle, size, chunks > 1)

    def is_revisited(self, candidate: Candidate) -> bool:
        """Whether a loop goes over the section, or work-items along some axis all share it."""
        walks = any(self.footprints.runs(access) > 1 for access in candidate.accesses)
        return walks or len(candidate.axes) < len(self.survey.axes)

    def is_already_packed(self, candidate: Candidate) -> bool:
        """A copy of one run that no vector straddles twice would only be the same run again."""
        rows = self.footprints.of(candidate, self.block)
        strides = self.issue.of(candidate).strides
        if candidate.is_written or any(part.count > 1 for part in rows) or not strides <= {0, 1}:
            return False
        vectors = self.issue.of(candidate).instructions / self.blocks
        return strides == {0} or vectors * self.target.vector_bytes < 3 * sum(
            part.bytes for part in rows
        )

    def copy(self, candidate: Candidate, rows: list[Rows]) -> float:
        per_line = COPY + TRANSPOSE * self.issue.of(candidate).is_turned
        moves = sum(part.rounded(LINE) for part in rows) / LINE * per_line
        # What passes through the second cache pushes parts of a large buffer out of it.
        crowding = max(sum(part.bytes for part in rows) / (SAFE * self.target.l2_bytes), 1)
        return self.fetch(candidate, rows, COPIED_ROW) + moves * crowding

    def beyond_arithmetic(self, cycles: float) -> float:
        """What a unit that works beside the vector pipes adds. The busier one sets the pace."""
        return float((cycles**4 + self.arithmetic**4) ** 0.25 - self.arithmetic)

    def fetch(self, candidate: Candidate, rows: list[Rows], per_row: float) -> float:
        size = self.survey.problem.sizes[candidate.array] * candidate.element_bytes
        lines = sum(part.rounded(LINE) for part in rows) / LINE
        if size <= self.target.l2_bytes * USABLE:
            return lines * FROM_L2 * (size > self.target.l1_bytes * USABLE)
        return lines * FROM_MEMORY + sum(part.count for part in rows) * per_row

    def in_place(self, candidate: Candidate) -> float:
        cycles = self.issue.of(candidate).in_place
        if not candidate.sections:
            outside = candidate.array in self.survey.problem.sizes
            return cycles + outside * sum(map(self.unplanned_misses, candidate.accesses))
        # What only a few work-items touch, such as a first plane, is seldom fetched.
        share = max(map(self.footprints.runs, candidate.accesses))
        return cycles + self.misses(candidate) * (share if share < SELDOM else 1)

    def misses(self, candidate: Candidate) -> float:
        tile, block = (self.footprints.of(candidate, items) for items in (self.tile, self.block))
        chunks, chunk = self.footprints.chunks(candidate, self.shape), self.shape.chunk
        at_once = max(part.count for part in tile)
        if self.is_paced(candidate) and at_once * self.pace() <= FOLLOWED_ROWS:
            return self.paced_walks(candidate, block)
        room = self.target.l2_bytes * USABLE
        new_row = NEW_ROW if self.survey.nests and self.survey.operations > LIGHT else BARE_ROW
        # Only a loop takes a tile across rows that its neighbours have not just brought in.
        walks = any(self.footprints.runs(access) > 1 for access in candidate.accesses)
        if candidate.array == self.shape.first.aligned and all(
            a.kind == "store" for a in candidate.accesses
        ):
            # At other lengths of row, only the first of those that are jammed is streamed.
            is_open = self.issue.goes_by_rows and self.shape.first.axis in self.survey.open_loops
            share = OVERLAPPED * (1 + UNALIGNED * is_open * (self.shape.second.copies > 1))
            return self.blocks * self.fetch(candidate, block, STREAMED_ROW) * share
        if not walks and not self.issue.of(candidate).is_turned:
            size = self.survey.problem.sizes[candidate.array] * candidate.element_bytes
            is_evicted = candidate.is_written and 2 * size > self.target.l3_bytes
            share = OVERLAPPED * (1 + ZIGZAG * self.zigzags(candidate) + WRITE_BACK * is_evicted)
            return self.blocks * self.fetch(candidate, block, new_row) * share
        if at_once <= FOLLOWED_ROWS or (_room(block) <= room and self.overlaps(candidate)):
            cycles = self.exposed(self.blocks * self.fetch(candidate, block, new_row * chunks))
        elif chunks > 1 and _room(part := self.footprints.of(candidate, self.block, chunk)) <= room:
            cycles = self.exposed(self.blocks * chunks * self.fetch(candidate, part, NEW_ROW))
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
        is_along = (
            self.shape.first.axis in candidate.axes and not self.issue.of(candidate).is_turned
        )
        return is_along and bool(loops) and all(own & {*self.shape.lockstep} for own in loops)

    def pace(self) -> float:
        """The part of a loop's trips that a tile takes at a time."""
        return max(self.shape.chunk, 1) / runs_of((self.survey.loops[self.shape.lockstep[0]],))

    def paced_walks(self, candidate: Candidate, block: list[Rows]) -> float:
        loops = {loop.counter.name for access in candidate.accesses for loop in access.loops}
        walks = len(loops.intersection(self.shape.lockstep))
        return self.exposed(self.blocks * walks * self.fetch(candidate, block, NEW_ROW))

    def exposed(self, fetches: float) -> float:
        """What the arithmetic does not hide of fetches that the processor sees coming."""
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
        cycles = self.issue.instructions(access) * FROM_L2
        loop, stride = self.survey.outer_loop, self.footprints.stride
        if (
            stride(access, self.shape.first.axis) == 1
            and abs(stride(access, loop) or 0) > PAGE // 4
            and self.footprints.runs(access) > FOLLOWED_ROWS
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
        return max(
            self.tiles * chunks * size / LINE,
            self.issue.of(candidate).vectors * (not self.shape.sliding),
        )

    def moves_fastest(self, candidate: Candidate) -> bool:
        """Whether the next tile of a block needs other elements."""
        return self.shape.axes[self.walks_second_first].axis in candidate.axes

    def inner_tiles(self) -> int:
        return self.shape.axes[self.walks_second_first].tiles


def _room(rows: list[Rows]) -> int:
    """Rows a large power of two apart compete for the same sets, and so seem larger."""
    return sum(part.count * max(part.length, LINE, gcd(part.pitch, PAGE)) for part in rows)
