"""Puts a shape's arithmetic and its memory traffic together, as one option for the planner."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from heapq import nsmallest
from math import inf, log2

from tilewright.analysis.survey import Candidate
from tilewright.backends.cpu.costs.arithmetic import arithmetic_cycles, control_cycles
from tilewright.backends.cpu.costs.code import code_cycles
from tilewright.backends.cpu.costs.groups import group_cycles
from tilewright.backends.cpu.costs.issue import IssueCosts
from tilewright.backends.cpu.costs.memory import FROM_MEMORY, LOST_ROW, NEW_ROW, MemoryCosts
from tilewright.backends.cpu.costs.tiles import CYCLES_PER_MS, LINE, PAGE, TiledGrid
from tilewright.backends.cpu.costs.units import unit_cycles
from tilewright.backends.cpu.shapes import blocks_of, register_tiles
from tilewright.backends.cpu.target import CpuTarget
from tilewright.plan.footprints import Footprints
from tilewright.plan.models import Wanted
from tilewright.plan.options import Allocation, Option
from tilewright.schedule.shapes import Shape

NEAR_ROWS = 512  # bytes; jammed rows of this length still look like one stream
UNSTREAMED = 2  # cycles a line; jammed rows can't be written past the caches
FREE_STREAMS, CROWDED = 4, 0.25  # Each further row at a time adds these cycles to a line.
FEW_SHAPES, SPARE_BLOCKS = 200, 2


class RegisterTile:
    """Prices the shapes that differ only in their blocks and chunks, and so share much."""

    def __init__(self, footprints: Footprints, target: CpuTarget, tile: Shape) -> None:
        self.grid = grid = TiledGrid(footprints, target, tile)
        self.issue = IssueCosts(grid)
        self.arithmetic = arithmetic_cycles(grid) + unit_cycles(grid)
        rows = _own_rows(grid) if tile.spread else []
        # A copy of such a row would only stop its fetches from overlapping the work.
        straight = (row for row in rows if not self.issue.of(row).is_turned)
        self.in_place = {row.array for row in straight if _is_walked(grid, row)}
        self.cycles = self.arithmetic + code_cycles(grid, self.arithmetic) + group_cycles(grid)
        self.cycles += sum(_broken_streams(grid, row) for row in rows)

    @cached_property
    def floor_ms(self) -> float:
        """No block makes it quicker than this, with all data at hand and no core idle."""
        issued = map(self.issue.of, self.grid.survey.candidates)
        cycles = self.cycles + sum(min(it.in_place, it.staged) for it in issued)
        return cycles / self.grid.target.cores / CYCLES_PER_MS

    def option(self, shape: Shape) -> Option:
        grid = TiledGrid(self.grid.footprints, self.grid.target, shape)
        memory = MemoryCosts(grid, self.issue, self.arithmetic)

        def price(candidate: Candidate) -> Iterator[Allocation]:
            allocations = memory.allocations(candidate)
            if candidate.array not in self.in_place:
                yield from allocations
                return
            # The box around rows that lie far apart holds much that no loop touches.
            cached = next(allocations)
            cycles = _walks(grid, candidate) + self.issue.of(candidate).in_place
            yield replace(cached, ms=min(cached.ms, cycles * grid.ms_per_cycle))

        allocations = {c.name: tuple(price(c)) for c in grid.survey.candidates}
        ms = (self.cycles + control_cycles(grid) + memory.between_chunks()) * grid.ms_per_cycle
        return Option(shape, ms, memory.capacities(), allocations, price, memory.barrier_ms())


def cpu_options(footprints: Footprints, target: CpuTarget, wanted: Wanted) -> Iterator[Option]:
    """Where there are many shapes, a register tile that can't win is only priced in a few blocks.

    Those are the most like the best so far. They stay on offer in case the model is wrong.
    """
    families = [
        (RegisterTile(footprints, target, tile), shapes)
        for tile in register_tiles(footprints.survey, target)
        if (shapes := [*filter(wanted, blocks_of(footprints.survey, tile))])
    ]
    are_many = sum(len(shapes) for _, shapes in families) > FEW_SHAPES
    least, best = inf, None
    for tile, shapes in sorted(families, key=lambda family: family[0].floor_ms):
        is_hopeless = are_many and tile.floor_ms > least
        if best and is_hopeless:
            shapes[:] = nsmallest(SPARE_BLOCKS, shapes, key=partial(_distance, best))
        for option in map(tile.option, shapes):
            if option.bound < least and (bound := option.bound_without(())) < least:
                least, best = bound, option.shape
            yield option


def _distance(one: Shape, other: Shape) -> float:
    """In doublings of a block's sides, and one more if their loops are cut differently."""
    sides = zip(one.block().values(), other.block().values(), strict=False)
    is_cut_alike = (one.chunk, one.lockstep) == (other.chunk, other.lockstep)
    return sum(abs(log2(a / b)) for a, b in sides) + (not is_cut_alike)


def _own_rows(grid: TiledGrid) -> list[Candidate]:
    """The large arrays of which each work-item has a part of its own."""
    survey = grid.survey
    own = (it for it in survey.candidates if len(it.axes) == len(survey.axes))
    return [it for it in own if _bytes(grid, it) > grid.target.l2_bytes]


def _is_walked(grid: TiledGrid, row: Candidate) -> bool:
    """Whether no loop goes over the same elements again."""
    loops = ((a, loop) for a in row.accesses for loop in a.loops if not loop.binding.is_parallel)
    return all(grid.footprints.stride(access, loop.counter.name) for access, loop in loops)


def _walks(grid: TiledGrid, row: Candidate) -> float:
    """The cycles if each access starts a new row, and fetches all that it touches."""
    elements = sum(map(grid.footprints.runs, row.accesses))
    fetches = elements * row.element_bytes / LINE * FROM_MEMORY + len(row.accesses) * NEW_ROW
    return fetches * grid.survey.items


def _broken_streams(grid: TiledGrid, row: Candidate) -> float:
    """Short rows that are read in turn make one stream. Jammed, each is a stream of its own."""
    length = _bytes(grid, row) / grid.survey.items
    if grid.shape.copies == 1 or length <= NEAR_ROWS:
        return 0
    each = LOST_ROW * min(1, PAGE / length) + row.is_written * length / LINE * UNSTREAMED
    each += max(grid.shape.copies - FREE_STREAMS, 0) * CROWDED * length / LINE
    return each * grid.survey.items


def _bytes(grid: TiledGrid, candidate: Candidate) -> int:
    return grid.survey.problem.sizes.get(candidate.array, 0) * candidate.element_bytes
