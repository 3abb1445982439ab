"""Puts a shape's arithmetic and its memory traffic together, as one option for the planner."""

from collections.abc import Iterator
from dataclasses import replace

from tilewright.analysis.survey import Candidate
from tilewright.backends.cpu.costs.arithmetic import arithmetic_cycles, control_cycles
from tilewright.backends.cpu.costs.groups import group_cycles
from tilewright.backends.cpu.costs.memory import (
    FROM_MEMORY,
    LINE,
    LOST_ROW,
    NEW_ROW,
    PAGE,
    MemoryCosts,
)
from tilewright.backends.cpu.costs.tiles import TiledGrid
from tilewright.backends.cpu.costs.units import unit_cycles
from tilewright.backends.cpu.target import CpuTarget
from tilewright.plan.footprints import Footprints
from tilewright.plan.options import Allocation, Option
from tilewright.schedule.shapes import Shape

NEAR_ROWS = 512  # bytes; jammed rows of this length still look like one stream
UNSTREAMED = 2  # cycles a line; jammed rows can't be written past the caches


def cpu_option(footprints: Footprints, target: CpuTarget, shape: Shape) -> Option:
    grid = TiledGrid(footprints, target, shape)
    arithmetic = arithmetic_cycles(grid) + unit_cycles(grid)
    memory = MemoryCosts(grid, arithmetic)
    rows = _own_rows(grid) if shape.spread else []
    # A copy of such a row would only stop its fetches from overlapping the work.
    in_place = {row.array for row in rows if not memory.is_turned(row) and _is_walked(grid, row)}

    def price(candidate: Candidate) -> Iterator[Allocation]:
        allocations = memory.allocations(candidate)
        if candidate.array not in in_place:
            yield from allocations
            return
        # The box around rows that lie far apart holds much that no loop touches.
        cached = next(allocations)
        yield replace(
            cached, ms=min(cached.ms, _walks(grid, memory, candidate) * grid.ms_per_cycle)
        )

    allocations = {c.name: tuple(price(c)) for c in grid.survey.candidates}
    cycles = arithmetic + control_cycles(grid) + memory.between_chunks() + group_cycles(grid)
    cycles += sum(_broken_streams(grid, row) for row in rows)
    ms = cycles * grid.ms_per_cycle
    return Option(shape, ms, memory.capacities(), allocations, price, memory.barrier_ms())


def _own_rows(grid: TiledGrid) -> list[Candidate]:
    """The large arrays of which each work-item has a part of its own."""
    survey = grid.survey
    own = (it for it in survey.candidates if len(it.axes) == len(survey.axes))
    return [it for it in own if _bytes(grid, it) > grid.target.l2_bytes]


def _is_walked(grid: TiledGrid, row: Candidate) -> bool:
    """Whether no loop goes over the same elements again."""
    loops = ((a, loop) for a in row.accesses for loop in a.loops if not loop.binding.is_parallel)
    return all(grid.footprints.stride(access, loop.counter.name) for access, loop in loops)


def _walks(grid: TiledGrid, memory: MemoryCosts, row: Candidate) -> float:
    """The cycles if each access starts a new row, and fetches all that it touches."""
    elements = sum(map(grid.footprints.runs, row.accesses))
    fetches = elements * row.element_bytes / LINE * FROM_MEMORY + len(row.accesses) * NEW_ROW
    return fetches * grid.survey.items + sum(memory.issue(a, staged=False) for a in row.accesses)


def _broken_streams(grid: TiledGrid, row: Candidate) -> float:
    """Short rows that are read in turn make one stream. Jammed, each is a stream of its own."""
    length = _bytes(grid, row) / grid.survey.items
    if grid.shape.copies == 1 or length <= NEAR_ROWS:
        return 0
    each = LOST_ROW * min(1, PAGE / length) + row.is_written * length / LINE * UNSTREAMED
    return each * grid.survey.items


def _bytes(grid: TiledGrid, candidate: Candidate) -> int:
    return grid.survey.problem.sizes.get(candidate.array, 0) * candidate.element_bytes
