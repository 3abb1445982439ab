"""The cycles that a shape spends on arithmetic, on loop control and on waiting for results."""

from math import prod

from tilewright.analysis.survey import Nest
from tilewright.backends.cpu.costs.tiles import TiledGrid

OPERATION = 0.5  # two vector pipes
LATENCY = 4
ACROSS_LANES = 6  # to make one value of a vector's
BLOCK, TILE = 40, 4


def arithmetic_cycles(grid: TiledGrid) -> float:
    survey, shape = grid.survey, grid.shape
    cycles = survey.operations * shape.copies * OPERATION
    for nest in survey.nests:
        stalls = _stalls(grid, nest) if nest in survey.busy_nests else 0
        if (lanes := shape.of(nest.name).lanes) == 1:
            cycles += stalls
            continue
        # What lies outside the loop is scalar code, and takes a cycle an operation.
        rest = (survey.operations - nest.operations) * shape.copies
        cycles = rest + (cycles + stalls - rest) / lanes
        cycles += nest.entries * shape.copies * ACROSS_LANES
    return cycles * grid.tiles


def control_cycles(grid: TiledGrid) -> float:
    return grid.tiles * TILE + grid.blocks * BLOCK


def _stalls(grid: TiledGrid, nest: Nest) -> float:
    """What a tile loses in a loop: to its control, to chains of dependence and to spills."""
    per_trip = nest.operations / nest.trips
    sums = nest.name and grid.survey.is_plain_sum(nest.name)
    chain = LATENCY * (1 if sums else per_trip * 0.6) * bool(nest.carried)
    spilled = max(_registers(grid, nest.live) - grid.target.vector_registers, 0)
    busy = per_trip * grid.shape.copies * OPERATION
    return nest.trips * (max(chain - busy, 0) + 0.5 + 0.7 * spilled)


def _registers(grid: TiledGrid, variables: frozenset[str]) -> int:
    shape, varying = grid.shape, grid.survey.varying

    def instances(name: str) -> int:
        return prod(tiling.copies for tiling in shape.axes if name in varying[tiling.axis])

    window = shape.copies if shape.sliding else min(shape.first.copies, shape.second.copies)
    return sum(map(instances, variables)) + window + 2
