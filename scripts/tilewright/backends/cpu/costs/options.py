"""Puts a shape's arithmetic and its memory traffic together, as one option for the planner."""

from tilewright.backends.cpu.costs.arithmetic import arithmetic_cycles, control_cycles
from tilewright.backends.cpu.costs.memory import MemoryCosts
from tilewright.backends.cpu.costs.tiles import TiledGrid
from tilewright.backends.cpu.target import CpuTarget
from tilewright.plan.footprints import Footprints
from tilewright.plan.options import Option
from tilewright.schedule.shapes import Shape


def cpu_option(footprints: Footprints, target: CpuTarget, shape: Shape) -> Option:
    grid = TiledGrid(footprints, target, shape)
    arithmetic = arithmetic_cycles(grid)
    memory = MemoryCosts(grid, arithmetic)
    allocations = {c.name: tuple(memory.allocations(c)) for c in grid.survey.candidates}
    ms = (arithmetic + control_cycles(grid) + memory.between_chunks()) * grid.ms_per_cycle
    return Option(
        shape, ms, memory.capacities(), allocations, memory.allocations, memory.barrier_ms()
    )
