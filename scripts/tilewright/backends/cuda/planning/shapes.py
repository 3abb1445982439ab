"""The ways to tile a free kernel on a GPU that are worth pricing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from tilewright.analysis.banks import WIDEST_ACCESS_BYTES
from tilewright.analysis.survey import Survey
from tilewright.analysis.uniformity import varies
from tilewright.backends.cuda.planning.schedule import (
    MAX_WRITTEN_STATEMENTS,
    sliding_runs,
)
from tilewright.ir import TRUE, WARP_SIZE, For
from tilewright.ir.walk import statements
from tilewright.schedule.shapes import LoopSchedule, Shape, Tiling
from tilewright.transforms.gpu.warp_sums import shared_loops

THREADS_ON_ONE_AXIS = (64, 128, 256)
MOST_SMALL_BLOCKS = 4096  # the smallest only serve to spread a short grid evenly
THREADS_ON_TWO_AXES = ((16, 16), (16, 8), (32, 8), (32, 4), (64, 4))
SQUARE_WARPS = ((8, 16),)  # whose lanes diverge least
WARP_TILE_LANES = 8
COPIES = (1, 2, 4, 8)
LARGE_TILE = 16  # copies in all, from which copying ahead and warp tiles may pay
# An odd number of 16-byte pieces in a thread keeps a sliding window free of bank conflicts.
WINDOW_PIECES = (3, 5)
CHUNKS = (8, 16, 32, 256)
MAX_UNROLLED_PRODUCTS = 2048  # in one chunk, for the instruction cache
SMALL_TABLE_BYTES = 8 << 10
TEAM_LANES = (8, 32, 128, 256)


def free_shapes(survey: Survey) -> Iterator[Shape]:
    most = max(MAX_WRITTEN_STATEMENTS // len(survey.sites), 1)
    cuts = _is_worth_cutting(survey)
    for tile in _tiles(survey):
        if tile.copies <= (most if survey.nests else min(most, 32)):
            for shape in _with_windows(survey, tile):
                yield from _with_chunks(survey, shape, cuts=cuts)
    yield from _shared_loops(survey)


def diverges(survey: Survey) -> bool:
    """Whether work-items leave the hot loop after different numbers of trips."""
    loop = survey.nests[0].loop if survey.nests else None
    if not isinstance(loop, For):
        return bool(loop)
    return loop.proceed != TRUE or varies(loop.count, set().union(*survey.varying.values()))


def _widest(survey: Survey) -> int:
    narrowest = min((access.type.size for access in survey.accesses), default=4)
    return WIDEST_ACCESS_BYTES // max(narrowest, 4)


def _tiles(survey: Survey) -> Iterator[Shape]:
    contiguous = [x for x in survey.axes if any(survey.stride(a, x) == 1 for a in survey.accesses)]
    # With a loop to run, one axis that suits loads and stores alike is enough.
    kinds = {x: {a.kind for a in survey.accesses if survey.stride(a, x) == 1} for x in contiguous}
    both = [axis for axis in contiguous if survey.nests and kinds[axis] >= {"load", "store"}]
    for axis in reversed(both or contiguous or [next(reversed(survey.axes))]):
        others = [other for other in reversed(survey.axes) if other != axis]
        for second in others or [""]:
            third = others[1] if others[1:] and second == others[0] else ""
            for tile in _on_two_axes(survey, axis, second):
                yield tile
                for copies in COPIES[1:] if third and tile.second.copies <= 2 else ():
                    if copies <= survey.axes[third] and tile.first.copies == tile.first.run:
                        yield tile.with_axis(third, copies=copies)


def _on_two_axes(survey: Survey, axis: str, second: str) -> Iterator[Shape]:
    """Threads and their copies, where half as many copies would not cover the axis."""
    threads = [*THREADS_ON_TWO_AXES, *SQUARE_WARPS * diverges(survey)]
    threads = threads if second else [(count, 1) for count in THREADS_ON_ONE_AXIS]
    across = (*COPIES, 16) if second else (1,)
    length, second_length = survey.axes[axis], survey.axes.get(second, 1)
    for (lanes, second_lanes), copies, second_copies in product(threads, COPIES, across):
        if copies // 2 * lanes >= length or second_copies // 2 * second_lanes >= second_length:
            continue
        if lanes * second_lanes < 128 and length > MOST_SMALL_BLOCKS * lanes * copies:
            continue
        tile = Shape.over(Tiling(axis, lanes, copies), Tiling(second, second_lanes, second_copies))
        is_large = bool(survey.nests) and tile.copies >= LARGE_TILE
        run = min(copies, _widest(survey))
        if run == 1 or not is_large:
            yield tile
        if run > 1:
            yield tile.with_axis(axis, run=run)
        if run > 1 and is_large and min(copies, second_copies) >= 4:
            yield tile.with_axis(axis, run=run, warp_lanes=WARP_TILE_LANES)


def _with_windows(survey: Survey, tile: Shape) -> Iterator[Shape]:
    """Loops that move an index as an axis does are written out, so that copies share loads."""
    yield tile
    if tile.first.warp_lanes or tile.first.copies != tile.first.run:
        return
    lengths = (n * tile.first.run for n in WINDOW_PIECES)
    longer = [tile.with_axis(tile.first.axis, copies=length, run=length) for length in lengths]
    for shape in [tile, *longer * (tile.first.run == _widest(survey))]:
        for loop in _windows(survey, shape):
            sliding = shape.with_loop(loop, slide=True)
            size = shape.copies * len(list(statements(survey.loops[loop].body)))
            for run in (runs := sliding_runs(survey, sliding)).values():
                size *= run
            if 0 < size <= MAX_WRITTEN_STATEMENTS * len(runs):
                yield sliding


def _windows(survey: Survey, shape: Shape) -> list[str]:
    copies = {shape.first.axis: shape.first.run, shape.second.axis: shape.second.copies}
    axes = [survey.counter(axis) for axis, count in copies.items() if count > 1]
    found = (
        loop.counter.name
        for access in survey.accesses
        for loop in access.loops
        if access.kind == "load"
        and not loop.binding.is_parallel
        and any(
            abs(access.form.coefficient(loop.counter)) == access.form.coefficient(x) > 0
            for x in axes
        )
    )
    # An open loop's last trips would each need a copy of the loops in it.
    return [
        n for n in dict.fromkeys(found) if n not in survey.open_loops or n in survey.innermost_loops
    ]


def _is_worth_cutting(survey: Survey) -> bool:
    """Small tables are staged whole."""
    moving = [c for c in survey.candidates if c.sections and c.loop]
    size = sum(survey.problem.sizes[c.array] * c.element_bytes for c in moving)
    return size > SMALL_TABLE_BYTES or any(candidate.axes for candidate in moving)


def _with_chunks(survey: Survey, shape: Shape, *, cuts: bool) -> Iterator[Shape]:
    yield shape
    if any(candidate.is_total for candidate in survey.candidates):
        yield from (shape.with_axis(shape.first.axis, tiles=tiles) for tiles in (16, 64))
    if survey.main_loop in survey.open_loops:
        # A tile must have one size, so even a loop that one chunk covers is cut.
        whole = min(1 << (survey.trips(survey.main_loop) - 1).bit_length(), CHUNKS[-1])
        if not cuts or 2 * CHUNKS[-1] > survey.trips(survey.main_loop):
            yield shape.with_loop(survey.main_loop, chunk=max(whole, CHUNKS[0]))
    if not cuts:
        return
    copies, trips = shape.copies, survey.trips(survey.main_loop)
    for chunk in CHUNKS:
        is_unrolled = chunk < CHUNKS[-1]
        if 2 * chunk > trips or (is_unrolled and chunk * copies > MAX_UNROLLED_PRODUCTS):
            continue
        if shape.sliding and is_unrolled:
            continue
        yield (cut := shape.with_loop(survey.main_loop, chunk=chunk))
        if 4 * chunk <= trips and (shape.first.warp_lanes or not shape.second.axis):
            yield replace(cut, rotating=1)
            yield from (replace(cut, rotating=more, asynchronous=1) for more in (1, 2))


def _shared_loops(survey: Survey) -> Iterator[Shape]:
    """A team of threads takes each work-item, and shares every loop that it can."""
    loops = survey.nests and (*survey.nests[0].site.serial_loops, survey.nests[0].loop)
    if not loops or not isinstance(loops[0], For):
        return
    name, axis = loops[0].counter.name, next(reversed(survey.axes))
    shared = shared_loops(survey.kernel, relaxed=survey.problem.relaxed)
    if name not in shared:
        return
    trips, widest = survey.trips(name), _widest(survey)
    for lanes, threads, copies in product(TEAM_LANES, (128, 256), COPIES[:3]):
        fills_lanes = lanes <= trips if trips else lanes <= WARP_SIZE
        if fills_lanes and lanes <= threads and copies // 2 * threads // lanes < survey.axes[axis]:
            for run in dict.fromkeys((1, widest if lanes * widest <= trips else 1)):
                schedules = tuple(LoopSchedule(loop, lanes, run) for loop in sorted(shared))
                yield Shape((Tiling(axis, threads // lanes, copies),), schedules)
