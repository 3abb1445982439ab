"""The tile shapes worth costing on a CPU. A DSP picks its axes in the same way."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod

from tilewright.analysis.accesses import Access
from tilewright.analysis.survey import Survey
from tilewright.analysis.uniformity import varies
from tilewright.backends.cpu.spreading import spread_loops
from tilewright.backends.cpu.target import CpuTarget
from tilewright.ir import For, Space
from tilewright.schedule.shapes import LoopSchedule, Shape, Tiling

COPIES = (1, 2, 3, 4, 6, 8, 12)
TILES = (1, 4, 16, 64, 256)
CHUNKS = (0, 64, 256)
MAX_BLOCK_ITEMS = 1 << 17
LOCKSTEP_CHUNK = 8
MIN_ALIGNED_VECTORS = 8
MAX_WINDOW = 16
MAX_ROWS = 4  # that are jammed, where several loops are spread
BLOCK_LIKE_BYTES = 256  # of a work-item's private arrays
MAX_JAMMED_BYTES = 4096  # of the private arrays of jammed rows
LONG_AXIS = 16  # work-items, enough for the lanes of a vector
# Jamming multiplies the code, and with it the time to compile.
MAX_JAMMED_STATEMENTS = 1500
MAX_ROW_STATEMENTS = 60  # far fewer, as each spread loop has several copies of its body
MAX_GROUP_STATEMENTS = 200  # fewer, as each barrier and shuffle becomes a loop of its own


def register_tiles(survey: Survey, target: CpuTarget) -> Iterator[Shape]:
    """Each has all that decides the innermost instructions, and a block of one tile."""
    lanes = target.vector_bytes // survey.lane_bytes
    if not survey.is_free:
        axis = long_axis(survey, lanes)
        second = max(
            (name for name in survey.axes if name != axis), key=survey.axes.__getitem__, default=""
        )
        most = min(max(MAX_GROUP_STATEMENTS // len(survey.sites), 1), 16)
        for copies, second_copies in product((1, 2, 4), (1, 2, 4, 8, 16) if second else (1,)):
            shape = Shape.over(Tiling(axis, lanes, copies), Tiling(second, 1, second_copies))
            if needs_all_copies(survey, shape) and copies * second_copies <= most:
                yield shape
        return
    for tile in _plain_tiles(survey, target, lanes):
        yield tile
        for loop in _windows(survey, tile):
            yield tile.with_loop(loop, slide=True)
        if aligned := _array_to_align(survey, tile):
            yield tile.with_axis(tile.first.axis, aligned=aligned)


def _plain_tiles(survey: Survey, target: CpuTarget, lanes: int) -> Iterator[Shape]:
    most = min(target.vector_registers * 3 // 4, MAX_JAMMED_STATEMENTS // len(survey.sites))
    if not survey.nests:
        most = min(most, 4)  # nothing is reused, so more copies only make more code
    most = min(most, target.l2_bytes // (4 * lanes * max(_private_bytes(survey), 1)))
    most = max(most, 1)
    # Lanes take turns at a scattered atomic, so that such a kernel may be best without them.
    scatters = any(access.kind == "atomic" and not access.is_affine for access in survey.accesses)
    loops = spread_loops(survey, lanes)
    for axis in () if _keeps_to_itself(survey, loops) else vector_axes(survey, LONG_AXIS):
        others = [other for other in survey.axes if other != axis] or [""]
        widths = (lanes, 1) if scatters else (lanes,)
        across = COPIES if others[0] else (1,)
        for width, second, copies, second_copies in product(widths, others, COPIES, across):
            shape = Shape.over(Tiling(axis, width, copies), Tiling(second, 1, second_copies))
            if needs_all_copies(survey, shape) and copies * second_copies <= most:
                yield shape
    if loops:
        most = min(most, MAX_JAMMED_BYTES // max(_private_bytes(survey), 1))
        if len(loops) > 1:
            most = min(most, MAX_ROWS, MAX_ROW_STATEMENTS // len(survey.sites))
        yield from _rows(survey, loops, max(most, 1))
    if _may_be_best_scalar(survey, is_spread=bool(loops)):
        yield Shape.over(Tiling(next(reversed(survey.axes))))


def _private_bytes(survey: Survey) -> int:
    own = (buffer for buffer in survey.kernel.buffers if buffer.space is Space.PRIVATE)
    return sum((buffer.size or 0) * buffer.type.size for buffer in own)


def _keeps_to_itself(survey: Survey, loops: tuple[LoopSchedule, ...]) -> bool:
    """Whether a work-item is like a whole block, with arrays of its own and rows of the user's.

    Lanes across such work-items would multiply the first and turn the second. That pays only for a
    recurrence, which has no other way into vectors.
    """
    if _private_bytes(survey) < BLOCK_LIKE_BYTES or not survey.nests:
        return False
    given = (a for a in survey.accesses if a.array in survey.problem.sizes)
    looped = (a for a in given if not a.loops[-1].binding.is_parallel)
    if any(survey.stride(access, axis) == 1 for access in looped for axis in survey.axes):
        return False
    busiest = {nest.name for nest in survey.around(survey.nests[0])}
    return any(it.loop in busiest for it in loops) or _may_be_best_scalar(survey, is_spread=False)


def _may_be_best_scalar(survey: Survey, *, is_spread: bool) -> bool:
    """Whether the busiest loop has an index that lanes would have to take in turns."""
    if not survey.nests or not (busiest := survey.nests[0]).name:
        return False
    erratic = (a for a in survey.accesses_in(busiest) if survey.stride(a, busiest.name) is None)
    return any(is_spread or access.kind == "store" for access in erratic)


def _rows(survey: Survey, loops: tuple[LoopSchedule, ...], most: int) -> Iterator[Shape]:
    """The tiles whose lanes are the trips of these loops, with up to `most` work-items."""
    axis, *rest = reversed(survey.axes)
    second = rest[0] if rest else ""
    counts = [survey.loops[loop.loop].count for loop in loops]
    for copies, second_copies in product((1, 2, 4, 8), (1, 2, 4) if second else (1,)):
        shape = Shape.over(Tiling(axis, 1, copies), Tiling(second, 1, second_copies))
        # Jammed rows of different lengths would be tested at every trip.
        jammed = (survey.varying[it.axis] for it in shape.axes if it.copies > 1)
        is_even = not any(varies(count, varying) for varying in jammed for count in counts)
        if is_even and needs_all_copies(survey, shape) and shape.copies <= most:
            yield replace(shape, loops=tuple(_sharing(it, shape.copies) for it in loops))


def _sharing(loop: LoopSchedule, copies: int) -> LoopSchedule:
    """Jammed work-items have totals of their own already."""
    return loop._replace(vectors=max(loop.vectors // copies, 1))


def needs_all_copies(survey: Survey, shape: Shape) -> bool:
    """Whether the grid is large enough to give each copy of a tile some work."""
    return all((it.copies - 1) * it.lanes < survey.axes[it.axis] for it in shape.axes)


def vector_axes(survey: Survey, lanes: int) -> list[str]:
    """The axes along which some access is contiguous, and the innermost long one."""
    found = [x for x in survey.axes if any(survey.stride(a, x) == 1 for a in survey.accesses)]
    return list(dict.fromkeys([*found, long_axis(survey, lanes)]))


def long_axis(survey: Survey, lanes: int) -> str:
    """The innermost that fills a vector, or else the longest."""
    return max(reversed(survey.axes), key=lambda axis: min(survey.axes[axis], lanes))


def _windows(survey: Survey, tile: Shape) -> Iterator[str]:
    """The serial loops whose next trips load what the next copies load now."""
    if not survey.nests or tile.spread or not isinstance(inner := survey.nests[0].loop, For):
        return
    outer = survey.nests[0].site.around[-1]
    if not survey.trips(inner.counter.name):
        return

    def follows(loop: For, axis: str) -> bool:
        strides = (
            (survey.stride(a, loop.counter.name), survey.stride(a, axis)) for a in survey.accesses
        )
        return any(own and other and abs(own) == abs(other) for own, other in strides)

    def is_short(loop: For) -> bool:
        name = loop.counter.name
        return 1 < survey.trips(name) <= MAX_WINDOW and name not in survey.open_loops

    name = inner.counter.name
    is_long = survey.trips(name) >= 2 * tile.lanes and survey.is_plain_sum(name)
    if tile.first.copies > 1 and follows(inner, tile.first.axis) and is_long:
        yield name
    if tile.second.copies == 1:
        return
    if follows(inner, tile.second.axis) and is_short(inner):
        yield name
    elif isinstance(outer, For) and not outer.binding.is_parallel and outer.body == (inner,):
        movable = survey.is_plain_sum(outer.counter.name)
        if movable and follows(outer, tile.second.axis) and is_short(outer):
            yield outer.counter.name


def _array_to_align(survey: Survey, tile: Shape) -> str:
    """The largest array, best a written one, whose rows in one tile start in the same lane."""
    if (
        tile.spread
        or tile.lanes == 1
        or survey.axes[tile.first.axis] < MIN_ALIGNED_VECTORS * tile.lanes
    ):
        return ""
    sizes = survey.problem.sizes
    steady = [a for a in survey.accesses if a.array in sizes and keeps_phase(survey, a, tile)]
    best = max(
        steady, key=lambda a: (sizes[a.array], a.kind == "store", len(a.loops)), default=None
    )
    return best.array if best else ""


def keeps_phase(survey: Survey, access: Access, shape: Shape) -> bool:
    along, rest = access.form.partition(lambda atom: atom == survey.counter(shape.first.axis))
    if shape.second.copies == 1 and not survey.nests:  # Each row is aligned by itself.
        rest = rest.without(*map(survey.counter, survey.axes))
    whole_vectors = all(step % shape.lanes == 0 for step in rest.terms.values())
    return access.is_affine and [*along.terms.values()] == [1] and whole_vectors


def blocks_of(survey: Survey, tile: Shape) -> Iterator[Shape]:
    """The shapes with this register tile."""
    if not survey.is_free:
        yield tile
        return
    main = survey.trips(survey.main_loop) if survey.main_loop else 0
    is_rigid = tile.sliding or tile.first.aligned
    stays_whole = is_rigid or survey.main_loop in tile.spread
    chunks = [chunk for chunk in CHUNKS if not chunk or (2 * chunk <= main and not stays_whole)]
    schedules = [tile.with_loop(survey.main_loop, chunk=chunk).loops for chunk in chunks]
    walkers = [] if is_rigid else _column_walks(survey, tile)
    paced = tile
    for loop in walkers:
        chunk = LOCKSTEP_CHUNK * (survey.trips(loop) > LOCKSTEP_CHUNK)
        paced = paced.with_loop(loop, lockstep=True, chunk=chunk)
    for axes in product(*(_with_tiles(survey, tiling) for tiling in tile.axes)):
        if prod(it.lanes * it.copies * it.tiles for it in axes) <= MAX_BLOCK_ITEMS:
            yield from (Shape(axes, loops) for loops in schedules)
            if walkers and axes[0].tiles >= 4:
                yield Shape(axes, paced.loops)


def _with_tiles(survey: Survey, tiling: Tiling) -> list[Tiling]:
    shift = tiling.lanes - 1 if tiling.aligned else 0
    whole = -(-(survey.axes[tiling.axis] + shift) // (tiling.lanes * tiling.copies))
    # The same number of blocks, but all equally full.
    limits = TILES if survey.nests else (*TILES, 1024)  # With no loop, long rows matter more.
    counts = sorted({-(-whole // -(-whole // most)) for most in (*limits, 4096)})
    return [tiling._replace(tiles=count) for count in counts]


def _column_walks(survey: Survey, tile: Shape) -> list[str]:
    """The outer loop and those beside it, if it walks down columns and so do they."""
    if not survey.outer_loop or tile.spread:
        return []
    loops = dict.fromkeys([survey.outer_loop, *(it.loop for it in survey.regions if it.loop)])
    found = [loop for loop in loops if _walks_down_columns(survey, tile, loop)]
    return found if survey.outer_loop in found else []


def _walks_down_columns(survey: Survey, tile: Shape, loop: str) -> bool:
    """Whether each trip reads another row, of which a tile needs only a bit."""
    return any(
        survey.stride(access, tile.first.axis) == 1
        and abs(survey.stride(access, loop) or 0) >= 4 * tile.lanes * tile.first.copies
        and (not tile.second.axis or survey.stride(access, tile.second.axis) != 0)
        for access in survey.accesses
    )
