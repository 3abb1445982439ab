"""The steps of a recipe. Each names a transform and holds its arguments.

Results folders store steps by their class and field names, so neither may change.
More steps are in the modules beside this one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from tilewright.ir import Binding, Kernel, Problem, Space
from tilewright.transforms.gpu.cooperate import cooperate
from tilewright.transforms.loops.fission import split_at_barriers
from tilewright.transforms.loops.jam import jam
from tilewright.transforms.loops.lockstep import lockstep
from tilewright.transforms.loops.peel import peel
from tilewright.transforms.loops.reorder import bind, reorder
from tilewright.transforms.loops.speculate import speculate
from tilewright.transforms.loops.split import split
from tilewright.transforms.loops.unroll import unroll, unroll_fully
from tilewright.transforms.memory.copies import vectorise_copies
from tilewright.transforms.memory.prefetch import prefetch
from tilewright.transforms.memory.privatise import privatise
from tilewright.transforms.memory.stage import Staging, stage
from tilewright.transforms.memory.transfers import (
    double_buffer,
    in_scalar_scratchpad,
    with_transfers,
)
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.normalise.specialise import readable_parts_of, specialise
from tilewright.transforms.simd.align import align, stream_stores
from tilewright.transforms.simd.sums import split_sum
from tilewright.transforms.simd.vectorise import vectorise
from tilewright.transforms.simplify.common_loads import reuse_common_loads
from tilewright.transforms.simplify.propagation import simplify

STEPS: dict[str, type["Step"]] = {}


@dataclass(frozen=True)
class Step(ABC):
    purpose: ClassVar[str]  # what it does and why, for the report; empty if it only serves others

    def __init_subclass__(cls) -> None:
        if STEPS.setdefault(cls.name(), cls).__module__ != cls.__module__:
            raise TypeError(f"two steps are called {cls.name()}")

    @classmethod
    def name(cls) -> str:
        return cls.__name__

    @abstractmethod
    def apply(self, kernel: Kernel, problem: Problem) -> Kernel: ...

    @abstractmethod
    def describe(self) -> str: ...


@dataclass(frozen=True)
class Specialise(Step):
    """The first step of every recipe that is for fixed sizes."""

    purpose = "The sizes are fixed, so edge tests and index arithmetic fold away."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return specialise(problem)

    def describe(self) -> str:
        return "Fix the sizes and the launch, turn guards into bounds, and keep sums in registers."


@dataclass(frozen=True)
class Split(Step):
    purpose = "The work is cut into tiles, so that data is used again while it is near."

    loop: str
    factor: int
    outer: str
    shorten: bool = False

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return split(kernel, self.loop, self.factor, self.outer, shorten=self.shorten)

    def describe(self) -> str:
        return f"Split {self.loop} into runs of {self.factor}, counted by {self.outer}."


@dataclass(frozen=True)
class Reorder(Step):
    purpose = "Loops are nested in the order that suits the memory's layout."

    loops: tuple[str, ...]

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return tighten_loops(simplify(reorder(kernel, self.loops, relaxed=problem.relaxed)))

    def describe(self) -> str:
        return f"Nest the loops as {', '.join(self.loops)}, outermost first."


@dataclass(frozen=True)
class Bind(Step):
    purpose = ""

    loops: tuple[str, ...]
    to: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        for loop in self.loops:
            kernel = bind(kernel, loop, Binding(self.to))
        return kernel

    def describe(self) -> str:
        return f"Run {', '.join(self.loops)} as parallel {self.to}."


@dataclass(frozen=True)
class Stage(Step):
    purpose = "Data that is used again is copied to fast memory once, not fetched for each use."

    array: str
    moves_with: tuple[str, ...]
    within: str
    space: str
    fastest: tuple[str, ...] = ()
    padding: int = 0

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return stage(simplify(kernel), self.staging(problem))

    def staging(self, problem: Problem) -> Staging:
        length, space = readable_parts_of(problem)[self.array].length, Space(self.space)
        return Staging(
            self.array, length, self.moves_with, self.within, space, self.fastest, self.padding
        )

    def describe(self) -> str:
        if Space(self.space) is Space.PRIVATE:
            return f"Keep each work-item's part of {self.array} in registers."
        when = f"for each {self.within}" if self.within else "once"
        padded = f", rows padded by {self.padding}" if self.padding else ""
        return f"Stage the block's part of {self.array} in a packed tile, {when}{padded}."


@dataclass(frozen=True)
class Privatise(Step):
    purpose = "Each block adds into its own copy, so that few atomics contend."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return privatise(kernel, self.array, problem.sizes[self.array])

    def describe(self) -> str:
        return f"Let each block add into its own copy of {self.array}, and hand in the totals."


@dataclass(frozen=True)
class Peel(Step):
    purpose = "The interior runs apart from the edges, so it needs no tests."

    inside: str
    axes: tuple[str, ...]

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return peel(kernel, self.inside, self.axes)

    def describe(self) -> str:
        return f"Run the interior of {', '.join(self.axes)} without edge tests."


@dataclass(frozen=True)
class Align(Step):
    purpose = "Vectors start on aligned addresses, so that none straddles two cache lines."

    axis: str
    array: str
    lanes: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return align(kernel, self.axis, self.array, self.lanes)

    def describe(self) -> str:
        return f"Shift {self.axis} so that its vectors start on the boundaries of {self.array}."


@dataclass(frozen=True)
class StreamStores(Step):
    purpose = "Results are written past the caches, which saves reading their lines first."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return stream_stores(kernel, self.array)

    def describe(self) -> str:
        return f"Write whole vectors of {self.array} past the caches."


@dataclass(frozen=True)
class Lockstep(Step):
    purpose = "Work-items go through a loop together, so that memory is read in order."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return lockstep(kernel, self.loop)

    def describe(self) -> str:
        return f"Take each trip of {self.loop} across the whole block, so that rows are read whole."


@dataclass(frozen=True)
class Prefetch(Step):
    purpose = "Data is asked for early, to hide the memory's latency."

    trips: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return prefetch(simplify(kernel), self.trips)

    def describe(self) -> str:
        return f"Prefetch what vector loads will need {self.trips} or more trips later."


@dataclass(frozen=True)
class Speculate(Step):
    purpose = "Edge tests stay only around accesses, so the arithmetic has no branches."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return speculate(kernel)

    def describe(self) -> str:
        return "Test for the grid's edge only where memory is touched."


@dataclass(frozen=True)
class SplitAtBarriers(Step):
    purpose = ""

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return tighten_loops(simplify(split_at_barriers(kernel)))

    def describe(self) -> str:
        return "Split the loops over a block's work-items at barriers and copies."


@dataclass(frozen=True)
class Cooperate(Step):
    purpose = "A block's threads copy tiles together, so that their accesses coalesce."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return cooperate(kernel)

    def describe(self) -> str:
        return "Let all threads of a block make its copies together, coalesced."


@dataclass(frozen=True)
class Vectorise(Step):
    purpose = "Neighbouring work-items share vector instructions, one in each lane."

    loop: str
    lanes: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return vectorise(kernel, self.loop, self.lanes, relaxed=problem.relaxed)

    def describe(self) -> str:
        return f"Make {self.loop} the {self.lanes} lanes of a vector."


@dataclass(frozen=True)
class SplitSum(Step):
    purpose = "A sum is split among vector lanes, so that its terms don't wait for each other."

    loop: str
    lanes: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return split_sum(kernel, self.loop, self.lanes, relaxed=problem.relaxed)

    def describe(self) -> str:
        return f"Split the sum over {self.loop} among {self.lanes} lanes."


@dataclass(frozen=True)
class VectoriseCopies(Step):
    purpose = "Tiles are copied a vector at a time, which takes fewer instructions."

    lanes: int
    streaming: bool = False

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return vectorise_copies(kernel, self.lanes, streaming=self.streaming)

    def describe(self) -> str:
        return f"Copy tiles as vectors{', writing results past the caches' * self.streaming}."


@dataclass(frozen=True)
class Jam(Step):
    purpose = "Several work-items run as one, to share loads and keep the arithmetic units busy."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return jam(kernel, self.loop)

    def describe(self) -> str:
        return f"Jam the work-items of {self.loop} into one instruction stream."


@dataclass(frozen=True)
class Unroll(Step):
    purpose = "Loops are unrolled, to spend less on counting and branching."

    loop: str
    factor: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return unroll(kernel, self.loop, self.factor)

    def describe(self) -> str:
        return f"Unroll {self.loop} {self.factor} times."


@dataclass(frozen=True)
class WriteOut(Step):
    purpose = "A short loop is written out, so that values stay in registers between its trips."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return unroll_fully(kernel, self.loop)

    def describe(self) -> str:
        return f"Write out the trips of {self.loop}, so that a window slides through registers."


@dataclass(frozen=True)
class ShareLoads(Step):
    purpose = "A value that several work-items need is loaded once."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return reuse_common_loads(simplify(kernel))

    def describe(self) -> str:
        return "Load once what jammed work-items have in common."


@dataclass(frozen=True)
class Transfer(Step):
    purpose = "Tiles move by DMA, since the vector unit reads only its scratchpad."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return with_transfers(kernel)

    def describe(self) -> str:
        return "Move tiles between main memory and the scratchpads by DMA."


@dataclass(frozen=True)
class KeepScalar(Step):
    purpose = "Values that all lanes share stay in the scalar scratchpad, to free the other."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return in_scalar_scratchpad(kernel, self.array)

    def describe(self) -> str:
        return f"Keep the tile of {self.array} in the scalar scratchpad."


@dataclass(frozen=True)
class Rotate(Step):
    purpose = "The next tile is fetched while this one is used, to hide the transfer."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return double_buffer(kernel)

    def describe(self) -> str:
        return "Rotate two buffers for each tile, so that its transfers overlap the work."
