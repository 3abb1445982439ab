"""Puts a shape's arithmetic and its memory traffic together, as one option for the planner."""

from tilewright.backends.cpu.costs.arithmetic import arithmetic_cycles, control_cycles
from tilewright.backends.cpu.costs.groups import group_cycles
from tilewright.backends.cpu.costs.memory import LOST_ROW, PAGE, MemoryCosts
from tilewright.backends.cpu.costs.tiles import TiledGrid
from tilewright.backends.cpu.costs.units import unit_cycles
from tilewright.backends.cpu.target import CpuTarget
from tilewright.plan.footprints import Footprints
from tilewright.plan.options import Option
from tilewright.schedule.shapes import Shape

NEAR_ROWS = 512  # bytes; jammed rows of this length still look like one stream


def cpu_option(footprints: Footprints, target: CpuTarget, shape: Shape) -> Option:
    grid = TiledGrid(footprints, target, shape)
    arithmetic = arithmetic_cycles(grid) + unit_cycles(grid)
    memory = MemoryCosts(grid, arithmetic)
    allocations = {c.name: tuple(memory.allocations(c)) for c in grid.survey.candidates}
    cycles = arithmetic + control_cycles(grid) + memory.between_chunks() + _broken_streams(grid)
    ms = (cycles + group_cycles(grid)) * grid.ms_per_cycle
    return Option(
        shape, ms, memory.capacities(), allocations, memory.allocations, memory.barrier_ms()
    )


def _broken_streams(grid: TiledGrid) -> float:
    """Short rows that are read in turn make one stream. Jammed, each is a stream of its own."""
    survey, shape = grid.survey, grid.shape
    if not shape.spread or shape.copies == 1:
        return 0
    cycles = 0.0
    for candidate in survey.candidates:
        size = survey.problem.sizes.get(candidate.array, 0) * candidate.element_bytes
        if len(candidate.axes) == len(survey.axes) and size > grid.target.l2_bytes:
            row = size / survey.items
            cycles += survey.items * LOST_ROW * min(1, PAGE / row) * (row > NEAR_ROWS)
    return cycles
