"""The recipe that carries out a plan on a GPU."""

from collections.abc import Iterator

from tilewright.analysis.survey import Candidate, Survey
from tilewright.ir import Binding, Space, Var
from tilewright.recipes import steps
from tilewright.recipes.plans import REGISTERS, Plan, Shape
from tilewright.recipes.schedule import Knobs, Schedule
from tilewright.recipes.steps import Step

# An innermost loop this short is unrolled whole, so that its addresses become constants.
MAX_WHOLLY_UNROLLED = 32
LONGEST_RUN = 4  # of neighbours in one thread: four floats make the widest access
_ROLES = ("tile", "copy", "thread")


def second_run(shape: Shape) -> int:
    """`Shape.run`, along the second axis."""
    return min(shape.second_copies, LONGEST_RUN)


class CudaSchedule(Schedule):
    def steps(self) -> Iterator[Step]:
        yield steps.Specialise()
        if self.survey.is_free:
            yield from self.free_kernel()
        else:
            yield steps.Bind(tuple(self.survey.axes), Binding.THREADS.value)
            yield from self.unrolling()
        yield steps.ShareLoads()

    def free_kernel(self) -> Iterator[Step]:
        shape, loop = self.shape, self.loop
        tile, block = shape.tile(), shape.block()
        lanes = {shape.axis: shape.lanes, shape.second: shape.second_lanes}
        runs = {shape.axis: shape.run, shape.second: second_run(shape)}
        for axis in self.tiled:
            factors = {"block": block[axis], "tile": tile[axis], "copy": lanes[axis] * runs[axis]}
            yield from self.splits(axis, factors | {"thread": runs[axis]})
        threads, tiles = (tuple(loop(a, role) for a in self.tiled) for role in ("thread", "tile"))
        jammed = [name for axis in reversed(self.tiled) for name in (axis, loop(axis, "copy"))]
        yield steps.Reorder((*self.block_loops(), *threads, *tiles, *reversed(jammed)))
        yield steps.Bind(self.block_loops(), Binding.BLOCKS.value)
        yield steps.Bind(threads, Binding.THREADS.value)
        yield from self.chunking()
        yield from map(self.staging, self.moved)
        yield from self.unrolling()
        yield steps.Speculate()
        for name in jammed:
            yield steps.Jam(name)
        yield steps.Peel(threads[-1], self.block_loops())
        if shape.chunk:
            yield steps.Peel(self.chunk_loop(), (self.chunk_loop(),))
        if any(self.levels[candidate.name] != REGISTERS for candidate in self.moved):
            yield steps.Cooperate()

    def staging(self, candidate: Candidate) -> Step:
        if candidate.is_total:
            return steps.Privatise(candidate.array)
        axes = [axis for axis in self.tiled if axis in candidate.axes]
        parts = {axis: (*(self.loop(axis, role) for role in _ROLES), axis) for axis in axes}
        moves_with = tuple(name for axis in axes for name in parts[axis])
        if self.levels[candidate.name] == REGISTERS:
            return steps.Stage(candidate.array, moves_with, "", Space.PRIVATE.value)
        # Neighbouring threads read neighbouring elements. If the array runs the other way, the
        # copy writes down columns, and padding spreads those over the banks.
        fastest = parts[axes[-1]] if axes else ()
        turned = axes and any(self.survey.stride(a, axes[-1]) != 1 for a in candidate.accesses)
        run = self.shape.run if axes[-1:] == [self.shape.axis] else second_run(self.shape)
        padding = run if turned else 0
        within = self.staged_within(candidate)
        return steps.Stage(
            candidate.array, moves_with, within, Space.SHARED.value, fastest, padding
        )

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
        for name, loop in self.survey.loops.items():
            trips = self.survey.trips(name)
            if name == self.survey.main_loop and self.shape.chunk:
                trips = self.shape.chunk
            if loop.binding.is_parallel:
                continue
            if name in indexing and trips:
                yield steps.Unroll(name, trips)
            elif name in self.survey.innermost_loops:
                whole = 0 < trips <= MAX_WHOLLY_UNROLLED
                yield steps.Unroll(name, trips if whole else self.knobs.unroll)


def cuda_knobs(survey: Survey, plan: Plan) -> Iterator[Knobs]:
    yield from (Knobs(unroll) for unroll in (8, 4))
