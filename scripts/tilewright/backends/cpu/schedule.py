"""The recipe that carries out a plan on a CPU."""

from collections.abc import Iterator
from functools import cached_property

from tilewright.analysis.survey import Candidate
from tilewright.backends.cpu.rows import fetching_loops, piece_loop, streaming_loops, tile_loops
from tilewright.ir import Binding, Space
from tilewright.ir.walk import loops_in
from tilewright.schedule.shapes import LoopSchedule, Tiling
from tilewright.schedule.steps import common as steps
from tilewright.schedule.steps.common import Step
from tilewright.schedule.steps.lanes import PrefetchRows, Spread
from tilewright.schedule.tiling import Schedule, walks_second_first
from tilewright.transforms.loops.idle import has_idle_items

WINDOW_VECTORS = 8  # a longer window is cut into pieces of this many vectors
OPEN_WINDOW_VECTORS = 4  # What is left of an open loop has no window, so its pieces are short.


class CpuSchedule(Schedule):
    def steps(self) -> Iterator[Step]:
        yield from self.free_kernel() if self.survey.is_free else self.group_kernel()
        if self.knobs.unroll > 1:
            for loop in self.survey.innermost_loops:
                if not self.shape.sliding and self.shape.of(loop).vectors == 1:
                    yield steps.Unroll(loop, self.knobs.unroll)
        if self.knobs.prefetch:
            yield from self.fetching_rows() or [steps.Prefetch(self.knobs.prefetch)]
        yield steps.ShareLoads()
        yield from self.aligning_rows()

    def group_kernel(self) -> Iterator[Step]:
        shape, axis = self.shape, self.shape.first.axis
        blocks = tuple(
            name for name, loop in self.survey.loops.items() if loop.binding is Binding.BLOCKS
        )
        yield steps.SplitAtBarriers()
        yield steps.Peel(blocks[-1], blocks)
        for name, length in shape.tile().items():
            yield from self.splits(name, {"tile": length})
        yield from self.splits(axis, {"copy": shape.lanes})
        jammed = (self.loop(axis, "copy"), *self.tiled[:-1])
        untiled = (name for name in self.survey.axes if name not in self.tiled)
        yield steps.Reorder((*untiled, *(self.loop(a, "tile") for a in self.tiled), *jammed, axis))
        yield steps.Vectorise(axis, shape.lanes)
        for name in reversed(jammed):
            yield steps.Jam(name)

    def free_kernel(self) -> Iterator[Step]:
        """The grid is tiled, sections are staged, and then each tile becomes vector code."""
        shape = self.shape
        for tiling in shape.axes:
            yield from self.aligning(tiling)
        for tiling in reversed(shape.axes):
            yield from self.tiling(tiling)
        walk = self.tiled[::-1] if walks_second_first(self.survey, shape) else self.tiled
        tiles = (self.loop(axis, "tile") for axis in walk)
        yield steps.Reorder((*self.block_loops(), *tiles, *self.copy_loops(), shape.first.axis))
        yield steps.Bind(self.block_loops(), Binding.BLOCKS.value)
        yield from self.staging([c for c in self.moved if self.is_cut_unevenly(c)])
        yield from self.chunking()
        yield from self.staging([c for c in self.moved if not self.is_cut_unevenly(c)])
        for schedule in shape.loops:
            yield from self.pacing(schedule)
        yield from self.skipping(tuple(self.loop(axis, "tile") for axis in walk))
        if self.moved or shape.lockstep:
            yield steps.SplitAtBarriers()
        for axis in walk:
            tile = self.loop(axis, "tile")
            yield steps.Peel(tile, (self.loop(axis, "block"), tile))
        yield from self.peeling_outer_loops()
        for schedule in shape.loops:
            yield from self.window(schedule)
            yield from self.spreading(schedule)
        yield self.innermost(shape.first)
        yield from map(steps.Jam, reversed(self.copy_loops()))
        if self.knobs.streaming and shape.first.aligned:
            yield steps.StreamStores(shape.first.aligned)
        yield from map(steps.StreamStores, dict.fromkeys(self.streamed.values()))
        if self.moved and shape.lanes > 1:
            yield steps.VectoriseCopies(shape.lanes, self.knobs.streaming)

    def copy_loops(self) -> tuple[str, ...]:
        return self.loop(self.shape.first.axis, "copy"), *self.tiled[:-1]

    def aligning(self, tiling: Tiling) -> Iterator[Step]:
        if tiling.aligned:
            yield steps.Align(tiling.axis, tiling.aligned, tiling.lanes)

    def aligning_rows(self) -> Iterator[Step]:
        first, *others = self.shape.axes
        if first.aligned and len(self.survey.axes) > 1:
            rows = [*self.block_loops(), *(self.loop(it.axis, "tile") for it in others)]
            rows.remove(self.loop(first.axis, "block"))
            yield steps.AlignRows(first.aligned, tuple(rows))

    def skipping(self, tiles: tuple[str, ...]) -> Iterator[Step]:
        if has_idle_items(self.survey.kernel):
            yield steps.SkipIdle(tiles)

    def tiling(self, tiling: Tiling) -> Iterator[Step]:
        tile = tiling.lanes * tiling.copies
        yield from self.splits(tiling.axis, {"block": tile * tiling.tiles, "tile": tile})
        if tiling == self.shape.first:
            yield from self.splits(tiling.axis, {"copy": tiling.lanes})

    def innermost(self, tiling: Tiling) -> Step:
        if tiling.lanes > 1:
            return steps.Vectorise(tiling.axis, tiling.lanes)
        return steps.Jam(tiling.axis)

    def pacing(self, schedule: LoopSchedule) -> Iterator[Step]:
        if schedule.lockstep:
            loop = schedule.loop
            yield steps.Lockstep(self.chunk_loop(loop) if schedule.chunk else loop)

    def peeling_outer_loops(self) -> Iterator[Step]:
        """An edge that an outer loop moves towards is tested once a trip, not once a vector."""
        if self.shape.first.lanes == 1:
            yield from (steps.Peel(loop, (loop,)) for loop in tile_loops(self.survey, self.shape))

    def spreading(self, schedule: LoopSchedule) -> Iterator[Step]:
        if schedule.lanes > 1:
            aligned = self.streamed.get(schedule.loop, "")
            yield Spread(schedule.loop, schedule.lanes, schedule.vectors, aligned)

    @cached_property
    def streamed(self) -> dict[str, str]:
        """The array that each spread loop writes past the caches."""
        found = streaming_loops(self.survey, self.shape) if self.knobs.streaming else {}
        return {loop: array for loop, array in found.items() if not self.is_moved(array)}

    def fetching_rows(self) -> list[Step]:
        first = self.shape.first
        rows = self.loop(first.axis, "tile" if first.tiles > 1 else "block")
        found = fetching_loops(self.survey, self.shape).items()
        return [
            PrefetchRows(loop, array, piece_loop(self.survey, loop, array) or rows)
            for array, loop in found
            if not self.is_moved(array)
        ]

    def is_moved(self, array: str) -> bool:
        return any(candidate.array == array for candidate in self.moved)

    def is_cut_unevenly(self, candidate: Candidate) -> bool:
        """After a short last chunk, a written section would seem to have gaps."""
        survey, chunk = self.survey, self.shape.chunk_of
        uneven = [survey.counter(x) for x in self.chunked if survey.ends_short(x, chunk(x))]
        around = (loop.counter for access in candidate.accesses for loop in access.loops)
        return candidate.is_written and not candidate.is_total and any(c in uneven for c in around)

    def staging(self, candidates: list[Candidate]) -> Iterator[Step]:
        shape = self.shape
        parts = {
            a: (self.loop(a, "tile"), *[self.loop(a, "copy")] * (a == shape.first.axis), a)
            for a in self.tiled
        }
        for candidate in candidates:
            if candidate.is_total:
                yield steps.Privatise(candidate.array)
                continue
            moves_with = tuple(
                name for axis in self.tiled if axis in candidate.axes for name in parts[axis]
            )
            # Each tile's elements lie together, in the order in which it reads them.
            fastest = [name for axis in self.tiled for name in parts[axis][1:]]
            if len(set(candidate.axes) & set(self.tiled)) > 1 or candidate.is_written:
                fastest = list(parts[shape.first.axis])  # no tile reuses another's: keep whole rows
            around = {loop.counter.name for it in candidate.accesses for loop in it.loops}
            fastest += [loop for loop in shape.spread if loop in around]
            within = self.staged_within(candidate)
            space = Space.SHARED.value
            stage = steps.Stage(candidate.array, moves_with, within, space, tuple(fastest))
            yield from self.during(candidate, stage)

    def window(self, schedule: LoopSchedule) -> Iterator[Step]:
        if not schedule.slide:
            return
        slide, lanes = schedule.loop, self.shape.lanes
        trips = self.survey.trips(slide)
        if slide not in self.survey.innermost_loops:
            (nested,) = loops_in(self.survey.loops[slide].body)
            yield steps.Reorder((nested.counter.name, slide))
        elif trips >= 2 * lanes and self.survey.is_plain_sum(slide):
            piece = self.loop(slide, "piece")
            if slide in self.survey.open_loops:
                length = min(trips // lanes, OPEN_WINDOW_VECTORS) * lanes
                yield steps.Split(slide, length, piece, rest=self.loop(slide, "rest"))
            elif trips > 2 * WINDOW_VECTORS * lanes:
                yield steps.Split(slide, WINDOW_VECTORS * lanes, piece)
                yield steps.Peel(piece, (piece,))
            vector = self.loop(slide, "vector")
            yield steps.Split(slide, lanes, vector)
            yield steps.Reorder((slide, vector))
            slide = vector
        yield steps.WriteOut(slide)
