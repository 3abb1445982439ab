"""The cycles that a shape spends on arithmetic, on loop control and on waiting for results."""

from math import log2, prod

from tilewright.analysis.effects import depends_only_on, variables_in
from tilewright.analysis.survey import Nest
from tilewright.analysis.uniformity import varies
from tilewright.analysis.work import runs_of
from tilewright.backends.cpu.costs.sharing import saved_operations
from tilewright.backends.cpu.costs.tiles import TiledGrid
from tilewright.backends.cpu.spreading import crossings, handovers, vectors_per_trip
from tilewright.ir import For, If

OPERATION = 0.5  # two vector pipes
SCALAR_OPERATION = 1.0  # between loops, where little else can go on meanwhile
SCALAR_LOOP = 0.6  # A core has more scalar pipes than vector ones, and overlaps the trips.
LATENCY = 4
TOTAL_LATENCY = 30  # until the lanes of a total are combined; jammed work-items wait together
THROUGH_MEMORY = 10  # from a store to the next trip's load
SPILL = 1.0  # in each trip, for a value that has no register
MASK_REGISTERS = 6  # of AVX-512, beside those for the tests
DIVERGENCE = 0.02  # more trips for each doubling of a tile whose work-items end apart
EDGE_TEST = 1.0  # to make a mask, and to keep the lanes that it leaves out
BLOCK, TILE = 40, 4


def arithmetic_cycles(grid: TiledGrid) -> float:
    survey, shape = grid.survey, grid.shape
    if not shape.spread:
        stalls = sum(_stalls(grid, nest) for nest in survey.busy_nests)
        saved = sum(saved_operations(survey, shape, nest) for nest in (None, *survey.nests))
        busy = (survey.operations * shape.copies - saved) * OPERATION
        return (busy + stalls + _edge_tests(grid)) * grid.tiles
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


def _edge_tests(grid: TiledGrid) -> float:
    """A tile's share of the masks in loops, which only the tiles at both ends of a row need."""
    survey, first = grid.survey, grid.shape.first
    if first.lanes == 1 or not survey.is_free:
        return 0
    tests = sum(
        runs_of(site.around)
        for site in survey.sites
        if isinstance(branch := site.statement, If) and site.serial_loops
        if first.axis in variables_in(branch.condition)
        and depends_only_on(branch.condition, survey.loops.keys())
    )
    share = min(2 * first.lanes * first.copies / survey.axes[first.axis], 1)
    return tests * share * grid.shape.copies * EDGE_TEST


def _stalls(grid: TiledGrid, nest: Nest) -> float:
    """What a tile loses in a loop: to its control, to chains of dependence and to spills."""
    if nest.trips <= 0:
        return 0
    per_trip, own = nest.operations / nest.trips, grid.shape.of(nest.name)
    sums = own.lanes > 1 or (nest.name and grid.survey.is_plain_sum(nest.name))
    is_recurrence = own.lanes == 1 and _reads_last_trip(grid, nest)
    chain = LATENCY * (1 if sums else per_trip * 0.6) / own.vectors
    chain *= bool(nest.carried) or is_recurrence
    if is_recurrence or (grid.shape.spread and own.lanes == 1 and _updates_one_element(grid, nest)):
        chain += THROUGH_MEMORY
    shape, is_uneven = grid.shape, _is_uneven(grid, nest)
    spilled = _registers(grid, nest, per_trip) - grid.target.vector_registers
    if is_uneven and grid.target.vector_bytes == 64:
        spilled = max(spilled, 0) + max(shape.copies - MASK_REGISTERS, 0)
    elif is_uneven:  # Masks are vectors too.
        spilled += shape.copies
    busy = per_trip * shape.copies * OPERATION
    # All wait for the last work-item, and those that lie further apart differ more.
    waiting = DIVERGENCE * log2(shape.first.copies * shape.copies) * is_uneven
    return nest.trips * (max(chain - busy, 0) + busy * waiting + 0.5 + SPILL * max(spilled, 0))


def _is_uneven(grid: TiledGrid, nest: Nest) -> bool:
    """Whether the lanes leave the loop at different trips."""
    loop, first = nest.loop, grid.shape.first
    tests = (loop.count, loop.proceed) if isinstance(loop, For) else (loop.condition,)
    return first.lanes > 1 and any(varies(it, grid.survey.varying[first.axis]) for it in tests)


def _reads_last_trip(grid: TiledGrid, nest: Nest) -> bool:
    """Whether a trip loads the element that the one before it has stored."""
    accesses = grid.survey.accesses_in(nest) if nest.name else []
    return any(
        load.kind == "load"
        and load.array == store.array
        and load.form.terms == store.form.terms
        and store.form.constant - load.form.constant == step
        for store in accesses
        if store.kind == "store" and (step := grid.footprints.stride(store, nest.name))
        for load in accesses
    )


def _updates_one_element(grid: TiledGrid, nest: Nest) -> bool:
    stores = (access for access in grid.survey.accesses_in(nest) if access.kind == "store")
    return bool(nest.name) and any(grid.footprints.stride(it, nest.name) == 0 for it in stores)


def _registers(grid: TiledGrid, nest: Nest, operations: float) -> int:
    """Jammed copies take each statement together, so all have their temporaries at once."""
    shape, varying = grid.shape, grid.survey.varying

    def count(names: frozenset[str]) -> int:
        return sum(prod(it.copies for it in shape.axes if n in varying[it.axis]) for n in names)

    # The vectors of one row of a tile are kept for its other rows.
    window = shape.first.copies if shape.second.copies > 1 else 1
    window = shape.copies - 1 if shape.sliding else window
    spare = 2 if operations < 2 else 3
    # What the loop only reads can wait in memory meanwhile, at next to no cost.
    temporaries = max(map(count, nest.temporaries), default=0)
    return max(count(nest.live) + window + spare, count(nest.carried) + temporaries)
