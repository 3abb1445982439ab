"""What a group kernel costs a CPU beyond its arithmetic, because its author's schedule is kept."""

from tilewright.analysis.work import runs_of
from tilewright.backends.cpu.costs.issue import INTERLEAVED, PER_LANE
from tilewright.backends.cpu.costs.memory import FROM_MEMORY, NEW_ROW, OVERLAPPED
from tilewright.backends.cpu.costs.tiles import LINE, PAGE, TiledGrid
from tilewright.ir import Barrier, Space, Synchronisation

# For each vector of threads.
BARRIER = 8  # another pass over the block, with its variables put away and fetched again
EXCHANGE = 24  # a barrier, and a load that must wait for the two stores that it straddles


def group_cycles(grid: TiledGrid) -> float:
    if grid.survey.is_free:
        return 0
    vectors = grid.tiles * grid.shape.copies
    return vectors * (_stops(grid) + _lanes_in_turn(grid)) + _fetches(grid)


def _stops(grid: TiledGrid) -> float:
    return sum(
        runs_of(site.around) * (BARRIER if isinstance(site.statement, Barrier) else EXCHANGE)
        for site in grid.survey.sites
        if isinstance(site.statement, Synchronisation)
    )


def _lanes_in_turn(grid: TiledGrid) -> float:
    """A GPU's shared memory serves any pattern at once, but here a vector must lie together."""
    survey, footprints, first = grid.survey, grid.footprints, grid.shape.first
    shared = survey.kernel.buffers_in(Space.SHARED)
    own = (access for access in survey.accesses if access.array in shared)
    apart = (a for a in own if footprints.stride(a, first.axis) not in (0, 1, *INTERLEAVED))
    return sum(footprints.runs(a) for a in apart if a.kind != "atomic") * first.lanes * PER_LANE


def _fetches(grid: TiledGrid) -> float:
    """A large array comes from memory, and a block with two axes takes only a bit of each row."""
    survey, footprints, axis = grid.survey, grid.footprints, grid.shape.first.axis
    touched: dict[str, float] = {}
    rows = 0.0
    for access in survey.accesses:
        length, size = survey.problem.sizes.get(access.array, 0), access.type.size
        if length * size > grid.target.l2_bytes:
            elements = footprints.runs(access) * survey.items
            touched[access.array] = min(
                touched.get(access.array, 0) + elements * size, length * size
            )
            leaps = (footprints.stride(access, other) for other in survey.axes if other != axis)
            if any(abs(leap or 0) * size >= PAGE for leap in leaps):
                rows += min(elements, length) / survey.axes[axis]
    return (sum(touched.values()) / LINE * FROM_MEMORY + rows * NEW_ROW) * OVERLAPPED
