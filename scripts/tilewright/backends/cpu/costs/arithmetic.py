"""The cycles that a shape spends on arithmetic, on loop control and on waiting for results."""

from math import prod

from tilewright.analysis.survey import Nest
from tilewright.backends.cpu.costs.tiles import TiledGrid
from tilewright.backends.cpu.spreading import crossings, handovers, vectors_per_trip

OPERATION = 0.5  # two vector pipes
SCALAR_OPERATION = 1.0  # between loops, where little else can go on meanwhile
SCALAR_LOOP = 0.6  # A core has more scalar pipes than vector ones, and overlaps the trips.
LATENCY = 4
TOTAL_LATENCY = 30  # until the lanes of a total are combined; jammed work-items wait together
THROUGH_MEMORY = 10  # from a store to the next trip's load
BLOCK, TILE = 40, 4


def arithmetic_cycles(grid: TiledGrid) -> float:
    survey, shape = grid.survey, grid.shape
    if not shape.spread:
        stalls = sum(_stalls(grid, nest) for nest in survey.busy_nests)
        return (survey.operations * shape.copies * OPERATION + stalls) * grid.tiles
    straight = survey.operations - sum(nest.operations for nest in survey.nests)
    cycles = straight * shape.copies * SCALAR_OPERATION
    for nest in survey.nests:
        owner = next((it for it in survey.around(nest) if it.name in shape.spread), None)
        own = nest.operations * shape.copies * OPERATION + _stalls(grid, nest)
        cycles += own * vectors_per_trip(owner, shape.lanes) if owner else own * SCALAR_LOOP
        if owner is nest:
            cycles += crossings(survey, nest, shape.lanes) * shape.copies * OPERATION
            cycles += handovers(survey, nest) * TOTAL_LATENCY * bool(nest.carried)
    return cycles * grid.tiles


def control_cycles(grid: TiledGrid) -> float:
    return grid.tiles * TILE + grid.blocks * BLOCK


def _stalls(grid: TiledGrid, nest: Nest) -> float:
    """What a tile loses in a loop: to its control, to chains of dependence and to spills."""
    if nest.trips <= 0:
        return 0
    per_trip, own = nest.operations / nest.trips, grid.shape.of(nest.name)
    sums = own.lanes > 1 or (nest.name and grid.survey.is_plain_sum(nest.name))
    chain = LATENCY * (1 if sums else per_trip * 0.6) * bool(nest.carried) / own.vectors
    if grid.shape.spread and own.lanes == 1 and _updates_one_element(grid, nest):
        chain += THROUGH_MEMORY
    spilled = max(_registers(grid, nest.live) - grid.target.vector_registers, 0)
    busy = per_trip * grid.shape.copies * OPERATION
    return nest.trips * (max(chain - busy, 0) + 0.5 + 0.7 * spilled)


def _updates_one_element(grid: TiledGrid, nest: Nest) -> bool:
    stores = (access for access in grid.survey.accesses_in(nest) if access.kind == "store")
    return bool(nest.name) and any(grid.footprints.stride(it, nest.name) == 0 for it in stores)


def _registers(grid: TiledGrid, variables: frozenset[str]) -> int:
    shape, varying = grid.shape, grid.survey.varying

    def instances(name: str) -> int:
        return prod(tiling.copies for tiling in shape.axes if name in varying[tiling.axis])

    window = shape.copies if shape.sliding else min(shape.first.copies, shape.second.copies)
    return sum(map(instances, variables)) + window + 2
