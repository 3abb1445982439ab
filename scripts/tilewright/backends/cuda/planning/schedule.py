"""The recipe that carries out a plan on a GPU."""

from collections.abc import Iterator
from math import gcd, prod

from tilewright.analysis.banks import LINE_BYTES, WIDEST_ACCESS_BYTES
from tilewright.analysis.effects import is_invariant
from tilewright.analysis.indices.sizes import is_settled
from tilewright.analysis.survey import Candidate, Survey
from tilewright.ir import TRUE, Binding, For, Space, Var
from tilewright.ir.walk import statements
from tilewright.schedule.plans import REGISTERS, SHARED, Plan
from tilewright.schedule.shapes import Shape, Tiling
from tilewright.schedule.steps import common as steps
from tilewright.schedule.steps import gpu
from tilewright.schedule.steps.common import Step
from tilewright.schedule.tiling import Knobs, Schedule
from tilewright.transforms.loops.idle import has_idle_items

# An innermost loop this short is unrolled whole, so that its addresses become constants.
MAX_WHOLLY_UNROLLED = 32
MAX_WRITTEN_STATEMENTS = 1500
# Registers are capped only where a thread may have 128, as the compiler does better unasked below.
MOST_THREADS_WITH_A_CAP = 512
BAND_BYTES = 8 << 20  # well within any recent GPU's second-level cache
_ROLES = ("tile", "copy", "warp", "thread", "pair")


def cuda_knobs(survey: Survey, plan: Plan) -> Iterator[Knobs]:
    yield Knobs(unroll=8)
    schedule = CudaSchedule(survey, plan, Knobs())
    if any(schedule.straight_row(candidate) for candidate in schedule.moved):
        yield Knobs(unroll=8, straight=True)
    else:
        yield Knobs(unroll=4)


def threads_of(shape: Shape) -> int:
    """Where loops are spread, each lane along the axes is a team of threads."""
    return prod(tiling.lanes for tiling in shape.axes) * (shape.lanes if shape.spread else 1)


def neighbours(shape: Shape) -> dict[str, int]:
    """How many adjacent work-items a thread has along each tiled axis, the slowest first."""
    runs = {tiling.axis: tiling.copies for tiling in reversed(shape.axes)}
    return runs if shape.spread else runs | {shape.first.axis: shape.first.run}


def misalignment(survey: Survey, axis: str) -> int:
    """How far into a cache line the first work-item's element lies, in the array that it writes."""
    dense = [a for a in survey.accesses if a.is_affine and survey.stride(a, axis) == 1]
    dense = [access for access in dense if access.array in survey.problem.sizes]
    if not dense:
        return 0
    access = next((access for access in dense if access.kind == "store"), dense[0])
    others = (c for atom, c in access.form.terms.items() if atom != survey.counter(axis))
    return access.form.constant % gcd(LINE_BYTES // access.type.size, *others)


def sliding_runs(survey: Survey, shape: Shape) -> dict[str, int]:
    """The sliding loops and those in them, with how many of their trips are written out."""
    inside = statements(tuple(survey.loops[name] for name in shape.sliding))
    names = (stmt.counter.name for stmt in inside if isinstance(stmt, For))
    return {
        name: min(trips_between_copies(survey, shape, name), MAX_WHOLLY_UNROLLED) for name in names
    }


def trips_between_copies(survey: Survey, shape: Shape, loop: str) -> int:
    return shape.of(loop).chunk or survey.trips(loop)


def block_axes(survey: Survey) -> list[str]:
    """A group kernel's loops over blocks, x first."""
    return [name for name in reversed(survey.loops) if survey.loops[name].binding is Binding.BLOCKS]


class CudaSchedule(Schedule):
    def __init__(self, survey: Survey, plan: Plan, knobs: Knobs) -> None:
        super().__init__(survey, plan, knobs)
        self.runs = neighbours(self.shape)
        self.band = self._band()

    def _band(self) -> int:
        """How far along `second` the grid goes before its next plane; 0 for all the way.

        A stencil's neighbouring planes are then still in the second-level cache.
        """
        survey, shape = self.survey, self.shape
        slow = [axis for axis in survey.axes if axis not in (shape.first.axis, shape.second.axis)]
        offsets = (
            [access.form.constant for access in c.accesses]
            for c in survey.candidates
            if slow and slow[-1] in c.axes and c.sections
        )
        if not survey.is_free or not any(max(own) > min(own) for own in offsets):
            return 0
        block, arrays = shape.block(), {a.array: a.type.size for a in survey.accesses}
        if shape.second.axis not in block:
            return 0
        row = survey.axes[shape.first.axis] * block[shape.second.axis] * sum(arrays.values())
        most = max(BAND_BYTES // (row * (block.get(slow[-1], 1) + 2)), 1)
        blocks = -(-survey.axes[shape.second.axis] // block[shape.second.axis])
        bands = -(-blocks // most)
        return -(-blocks // bands) * block[shape.second.axis] if bands > 1 else 0

    def block_loops(self) -> tuple[str, ...]:
        return *[self.loop(self.shape.second.axis, "band")] * bool(
            self.band
        ), *super().block_loops()

    def steps(self) -> Iterator[Step]:
        shape = self.shape
        yield from self.free_kernel() if self.survey.is_free else self.group_kernel()
        yield from self.writing_out()
        yield gpu.Widen()
        for loop in self.chunked if shape.rotating else ():
            buffers = shape.rotating + 1
            yield gpu.Pipeline(self.chunk_loop(loop), buffers, bool(shape.asynchronous))
        if any(self.levels[candidate.name] != REGISTERS for candidate in self.moved):
            yield steps.Cooperate()
        if 0 < shape.resident * threads_of(shape) <= MOST_THREADS_WITH_A_CAP:
            yield gpu.Resident(shape.resident)

    def group_kernel(self) -> Iterator[Step]:
        shape, blocks = self.shape, block_axes(self.survey)
        for tiling in shape.axes:
            if tiling.copies > 1:
                yield gpu.JamThreads(tiling.axis, tiling.copies)
        yield steps.Bind(tuple(self.survey.axes), Binding.THREADS.value)
        yield from self.unrolling()
        for schedule in map(shape.of, blocks):
            if schedule.copies > 1:
                yield gpu.JamBlocks(schedule.loop, schedule.copies)
        if shape.copies > 1:
            yield steps.Peel(shape.first.axis, tuple(blocks))

    def free_kernel(self) -> Iterator[Step]:
        shape, loop = self.shape, self.loop
        if by := misalignment(self.survey, shape.first.axis) * (not shape.spread):
            yield gpu.Shift(shape.first.axis, by)
        if self.band:
            yield steps.Split(shape.second.axis, self.band, loop(shape.second.axis, "band"))
        for tiling in reversed(shape.axes):
            yield from self.tiling(tiling)
        threads, tiles = self.thread_loops(), [loop(axis, "tile") for axis in self.tiled]
        jammed = [name for axis in reversed(self.tiled) for name in (axis, loop(axis, "copy"))]
        yield steps.Reorder((*self.block_loops(), *threads, *tiles, *reversed(jammed)))
        yield steps.Bind(self.block_loops(), Binding.BLOCKS.value)
        yield steps.Bind(threads, Binding.THREADS.value)
        if shape.spread:
            threads = (*threads, loop(shape.spread[0], "lane"))
            yield gpu.ShareLoops(threads[-1], shape.lanes, shape.run)
        # What is written goes first: in a loop cut into uneven chunks, it would seem to have gaps.
        yield from self.stagings(written=True)
        yield from self.chunking()
        yield from self.stagings(written=False)
        yield from self.unrolling()
        if not shape.spread:
            yield steps.Speculate()
        if not shape.spread and has_idle_items(self.survey.kernel):
            yield steps.SkipIdle()
        yield from map(steps.Jam, jammed)
        yield steps.Peel(threads[-1], self.block_loops())
        for name in self.chunked:
            if self.survey.ends_short(name, shape.chunk_of(name)):
                yield gpu.WholeTrips(name)

    def tiling(self, tiling: Tiling) -> Iterator[Step]:
        run, tile = self.runs[tiling.axis], tiling.lanes * tiling.copies
        factors = {"block": tile * tiling.tiles, "tile": tile, "copy": tiling.lanes * run}
        if tiling.warp_lanes:
            factors |= {"warp": tiling.warp_lanes * run, "thread": run}
        elif self.shape.first.warp_lanes and tiling == self.shape.second:
            factors |= {"thread": 2 * run, "pair": run}
        else:
            factors |= {"thread": run}
        return self.splits(tiling.axis, factors)

    def thread_loops(self) -> tuple[str, ...]:
        """In a warp's tile, pairs of lanes share a column: a 16-byte load then takes two turns."""
        shape, threads = self.shape, [self.loop(axis, "thread") for axis in self.tiled]
        if not shape.first.warp_lanes:
            return tuple(threads)
        return self.loop(shape.first.axis, "warp"), *threads, self.loop(shape.second.axis, "pair")

    def stagings(self, *, written: bool) -> Iterator[Step]:
        for candidate in self.moved:
            if candidate.is_written == written:
                yield from self.during(candidate, self.staging(candidate))

    def staging(self, candidate: Candidate) -> Step:
        if candidate.is_total:
            return steps.Privatise(candidate.array)
        axes = [axis for axis in self.tiled if axis in candidate.axes]
        parts = {axis: (*(self.loop(axis, role) for role in _ROLES), axis) for axis in axes}
        moves_with = tuple(name for axis in axes for name in parts[axis])
        if self.levels[candidate.name] == REGISTERS:
            return steps.Stage(candidate.array, moves_with, "", Space.PRIVATE.value)
        widest = WIDEST_ACCESS_BYTES // candidate.element_bytes
        place = candidate.array, moves_with, self.staged_within(candidate), Space.SHARED.value
        if not axes:
            return gpu.StageRows(*place, row_multiple=widest)
        if row := self.knobs.straight and self.straight_row(candidate):
            *threads, own = parts[axes[-1]]
            return gpu.StageRows(*place, (own, *threads, row), 0, widest, widest)
        # Neighbouring threads read neighbouring elements. If the array runs the other way, the
        # copy writes down columns, and padding spreads those over the banks.
        width = gcd(self.runs[axes[-1]], widest)
        padding = width if self.is_turned(candidate) else 0
        return gpu.StageRows(*place, parts[axes[-1]], padding, width)

    def is_turned(self, candidate: Candidate) -> bool:
        axes = [axis for axis in self.tiled if axis in candidate.axes]
        return bool(axes) and any(self.survey.stride(a, axes[-1]) != 1 for a in candidate.accesses)

    def straight_row(self, candidate: Candidate) -> str:
        """The loop along which a tile that would be turned could keep the array's rows instead."""
        in_shared_memory = self.levels[candidate.name] == SHARED and not candidate.is_total
        if not in_shared_memory or candidate.is_written or not self.is_turned(candidate):
            return ""
        rows = (loop for loop in self.survey.innermost_loops if self.walks(candidate, loop, 1))
        return next(rows, "")

    def walks(self, candidate: Candidate, loop: str, stride: int | None) -> bool:
        """Whether `loop` moves an index by `stride`; with None, at all."""
        counter = self.survey.counter(loop)
        steps = {access.form.coefficient(counter) for access in candidate.accesses}
        return stride in steps if stride else steps != {0}

    def unrolling(self) -> Iterator[Step]:
        # Registers have no addresses, so the loops that index them must go.
        in_registers = [c for c in self.moved if self.levels[c.name] == REGISTERS]
        indexing = {
            t.name
            for c in in_registers
            for a in c.accesses
            for t in a.form.terms
            if isinstance(t, Var)
        }
        at_once = self.shape.copies * (4 * self.shape.run if self.shape.spread else 1)
        partly = max(self.knobs.unroll * 16 // max(at_once, 16), 2)
        for name, loop in self.survey.loops.items():
            trips = self.shape.chunk_of(name) if name in self.chunked else self.survey.trips(name)
            if loop.binding.is_parallel:
                continue
            trips *= name in self.chunked or name not in self.survey.open_loops
            if name in indexing and trips:
                yield steps.Unroll(name, trips)
            elif name in self.survey.innermost_loops:
                is_open = not trips and is_settled(loop.count)
                if is_open and loop.proceed != TRUE and is_invariant(loop.proceed, {name}):
                    # The compiler would test an open bound in every trip of a loop with a break.
                    piece, rest = self.loop(name, "piece"), self.loop(name, "rest")
                    yield steps.Split(name, partly, piece, rest=rest)
                yield steps.Unroll(name, trips if 0 < trips <= MAX_WHOLLY_UNROLLED else partly)

    def writing_out(self) -> Iterator[Step]:
        runs = sliding_runs(self.survey, self.shape)
        moved = {(c.array, c.axes) for c in self.moved}
        left = [
            c for c in self.survey.candidates if (c.array, c.axes) not in moved and not c.is_own
        ]
        for name in () if self.shape.spread else self.survey.innermost_loops:
            walked = (c for c in (*self.moved, *left) if self.is_read_in_runs(c, name))
            run = max((WIDEST_ACCESS_BYTES // c.element_bytes for c in walked), default=1)
            size = len(list(statements(self.survey.loops[name].body))) * self.shape.copies
            if 1 < run <= self.survey.trips(name) and run * size <= MAX_WRITTEN_STATEMENTS:
                runs.setdefault(name, run)
        yield from (gpu.WriteOutRuns(name, run) for name, run in reversed(runs.items()))

    def is_read_in_runs(self, candidate: Candidate, loop: str) -> bool:
        """Whether the loop's trips touch neighbouring elements of the candidate, where it lives."""
        level = self.levels.get(candidate.name)
        if level == SHARED and not set(candidate.axes) & set(self.tiled):
            few = all(len({a.form.constant for a in s.accesses}) < 3 for s in candidate.sections)
            return few and self.walks(candidate, loop, None)
        if level == SHARED:
            return self.knobs.straight and self.straight_row(candidate) == loop
        return level != REGISTERS and self.walks(candidate, loop, 1)
