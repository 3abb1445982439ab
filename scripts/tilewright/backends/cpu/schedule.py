"""The recipe that carries out a plan on a CPU."""

from collections.abc import Iterator

from tilewright.analysis.survey import Candidate
from tilewright.ir import Binding, Space
from tilewright.schedule.steps import common as steps
from tilewright.schedule.steps.common import Step
from tilewright.schedule.tiling import Schedule, walks_second_first

WINDOW_VECTORS = 8  # a longer window is cut into pieces of this many vectors
OPEN_WINDOW_VECTORS = 4  # What is left of an open loop has no window, so its pieces are short.


class CpuSchedule(Schedule):
    def steps(self) -> Iterator[Step]:
        yield from self.free_kernel() if self.survey.is_free else self.group_kernel()
        if self.knobs.unroll > 1:
            for loop in self.survey.innermost_loops:
                if not self.shape.slide:
                    yield steps.Unroll(loop, self.knobs.unroll)
        if self.knobs.prefetch:
            yield steps.Prefetch(self.knobs.prefetch)
        yield steps.ShareLoads()

    def group_kernel(self) -> Iterator[Step]:
        shape, axis = self.shape, self.shape.axis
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
        shape, loop = self.shape, self.loop
        tile, block = shape.tile(), shape.block()
        lanes = 1 if shape.summed else shape.lanes
        if shape.aligned:
            yield steps.Align(shape.axis, shape.aligned, lanes)
        for axis in self.tiled:
            yield from self.splits(axis, {"block": block[axis], "tile": tile[axis]})
        yield from self.splits(shape.axis, {"copy": lanes})
        walk = self.tiled[::-1] if walks_second_first(self.survey, shape) else self.tiled
        jammed = (loop(shape.axis, "copy"), *self.tiled[:-1])
        yield steps.Reorder(
            (*self.block_loops(), *(loop(a, "tile") for a in walk), *jammed, shape.axis)
        )
        yield steps.Bind(self.block_loops(), Binding.BLOCKS.value)
        early = [candidate for candidate in self.moved if self.is_cut_unevenly(candidate)]
        yield from self.staging(early)
        yield from self.chunking()
        yield from self.staging([c for c in self.moved if not self.is_cut_unevenly(c)])
        if shape.lockstep:
            yield steps.Lockstep(self.chunk_loop() if shape.chunk else shape.lockstep)
        if self.moved or shape.lockstep:
            yield steps.SplitAtBarriers()
        for axis in walk:
            yield steps.Peel(loop(axis, "tile"), (loop(axis, "block"), loop(axis, "tile")))
        yield from self.window()
        if shape.summed:
            yield steps.SplitSum(shape.summed, shape.lanes)
        elif lanes > 1:
            yield steps.Vectorise(shape.axis, lanes)
        if shape.summed or lanes == 1:
            yield steps.Jam(shape.axis)
        for name in reversed(jammed):
            yield steps.Jam(name)
        if self.knobs.streaming and shape.aligned:
            yield steps.StreamStores(shape.aligned)
        if self.moved and shape.lanes > 1:
            yield steps.VectoriseCopies(shape.lanes, self.knobs.streaming)

    def is_cut_unevenly(self, candidate: Candidate) -> bool:
        """After a short last chunk, a written section would seem to have gaps."""
        survey = self.survey
        uneven = [survey.counter(x) for x in self.chunked if survey.ends_short(x, self.shape.chunk)]
        around = (loop.counter for access in candidate.accesses for loop in access.loops)
        return candidate.is_written and not candidate.is_total and any(c in uneven for c in around)

    def staging(self, candidates: list[Candidate]) -> Iterator[Step]:
        shape = self.shape
        parts = {
            a: (self.loop(a, "tile"), *[self.loop(a, "copy")] * (a == shape.axis), a)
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
                fastest = list(parts[shape.axis])  # no tile reuses another's: keep whole rows
            fastest += [shape.summed] * bool(shape.summed)
            within = self.staged_within(candidate)
            space = Space.SHARED.value
            stage = steps.Stage(candidate.array, moves_with, within, space, tuple(fastest))
            yield from self.during(candidate, stage)

    def window(self) -> Iterator[Step]:
        slide, hot = self.shape.slide, self.survey.hot
        if not slide or not hot:
            return
        inner = self.survey.innermost_loops
        trips, lanes = self.survey.trips(slide), self.shape.lanes
        if slide not in inner:
            (nested,) = (name for name in inner if self.survey.loops[name] is hot.statement)
            yield steps.Reorder((nested, slide))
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
