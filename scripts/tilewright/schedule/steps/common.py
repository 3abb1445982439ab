"""The steps of a recipe. Each names a transform and holds its arguments.

Results folders store steps by their class and field names, so neither may change.
More steps are in the modules beside this one.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self, dataclass_transform

from tilewright.ir import Binding, Kernel, Problem, Space
from tilewright.transforms.gpu.cooperate import cooperate
from tilewright.transforms.loops.fission import split_at_barriers
from tilewright.transforms.loops.idle import skip_idle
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
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import Symbols, sizes_of
from tilewright.transforms.programs.normalise import normal_form
from tilewright.transforms.programs.roundings import with_whole_counts
from tilewright.transforms.simd.align import align, align_rows, stream_stores
from tilewright.transforms.simd.vectorise import vectorise
from tilewright.transforms.simplify.common_loads import reuse_common_loads
from tilewright.transforms.simplify.propagation import simplify

STEPS: dict[str, type["Step"]] = {}


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Step(ABC):
    """Each subclass is a frozen dataclass too."""

    purpose: ClassVar[str]  # what it does and why, for the report; empty if it only serves others
    summary: ClassVar[str]  # a template over the fields, for a step that keeps `describe`

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)
        if STEPS.setdefault(cls.name(), cls).__module__ != cls.__module__:
            raise TypeError(f"two steps are called {cls.name()}")

    @classmethod
    def name(cls) -> str:
        return cls.__name__

    @abstractmethod
    def apply(self, kernel: Kernel, problem: Problem) -> Kernel: ...

    def describe(self) -> str:
        fields = {
            name: ", ".join(v) if isinstance(v, tuple) else v for name, v in vars(self).items()
        }
        return self.summary.format_map(fields)


class Specialise(Step):
    """The first step of every recipe. It fixes each size that is not `open`."""

    purpose = "The grid becomes loops, so that guards turn into bounds and indices simplify."

    open: tuple[str, ...] = ()
    multiples: tuple[tuple[str, int], ...] = ()
    undone: bool = False

    @classmethod
    def leaving(cls, symbols: Symbols) -> Self:
        return cls(symbols.open, symbols.multiples, symbols.undone)

    @property
    def symbols(self) -> Symbols:
        return Symbols(self.open, self.multiples, self.undone)

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        if not kernel.is_program:
            return specialise(problem, self.symbols)
        sizes, kernel = sizes_of(problem).items(), with_whole_counts(kernel, problem, self.open)
        return normal_form(kernel, {name: n for name, n in sizes if name not in self.open})

    def describe(self) -> str:
        units = dict(self.multiples)
        names = (f"{n} (a multiple of {units[n]})" if n in units else n for n in self.open)
        sizes = f"Leave {', '.join(names)} open" if self.open else "Fix the sizes and the launch"
        sizes += ", undo the kernel's own schedule" * self.undone
        return f"{sizes}, turn guards into bounds, and keep sums in registers."


class Split(Step):
    purpose = "The work is cut into tiles, so that data is used again while it is near."
    summary = "Split {loop} into runs of {factor}, counted by {outer}."

    loop: str
    factor: int
    outer: str
    shorten: bool = False
    rest: str = ""

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return split(
            kernel, self.loop, self.factor, self.outer, shorten=self.shorten, rest=self.rest
        )


class Reorder(Step):
    purpose = "Loops are nested in the order that suits the memory's layout."
    summary = "Nest the loops as {loops}, outermost first."

    loops: tuple[str, ...]

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return tighten_loops(simplify(reorder(kernel, self.loops, relaxed=problem.relaxed)))


class Bind(Step):
    purpose = ""
    summary = "Run {loops} as parallel {to}."

    loops: tuple[str, ...]
    to: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        for loop in self.loops:
            kernel = bind(kernel, loop, Binding(self.to))
        return kernel


class Stage(Step):
    purpose = "Data that is used again is copied to fast memory once, not fetched for each use."

    array: str
    moves_with: tuple[str, ...]
    within: str
    space: str
    fastest: tuple[str, ...] = ()
    padding: int = 0

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return stage(simplify(kernel), self.staging())

    def staging(self) -> Staging:
        space = Space(self.space)
        return Staging(self.array, self.moves_with, self.within, space, self.fastest, self.padding)

    def describe(self) -> str:
        if Space(self.space) is Space.PRIVATE:
            return f"Keep each work-item's part of {self.array} in registers."
        when = f"for each {self.within}" if self.within else "once"
        padded = f", rows padded by {self.padding}" if self.padding else ""
        return f"Stage the block's part of {self.array} in a packed tile, {when}{padded}."


class Privatise(Step):
    purpose = "Each block adds into its own copy, so that few atomics contend."
    summary = "Let each block add into its own copy of {array}, and hand in the totals."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return privatise(kernel, self.array, problem.sizes[self.array])


class Peel(Step):
    purpose = "The interior runs apart from the edges, so it needs no tests."
    summary = "Run the interior of {axes} without edge tests."

    inside: str
    axes: tuple[str, ...]

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return peel(kernel, self.inside, self.axes)


class SkipIdle(Step):
    purpose = "Tiles that lie wholly beyond a diagonal are skipped, as they would store nothing."
    summary = "Skip the blocks and tiles that lie beyond the diagonal."

    tiles: tuple[str, ...] = ()

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return skip_idle(kernel, self.tiles)


class Align(Step):
    purpose = "Vectors start on aligned addresses, so that none straddles two cache lines."
    summary = "Shift {axis} so that its vectors start on the boundaries of {array}."

    axis: str
    array: str
    lanes: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return align(kernel, self.axis, self.array, self.lanes)


class AlignRows(Step):
    purpose = "Each row is shifted by itself, so that vectors are aligned at any length of row."
    summary = "Shift each row by its own distance from a boundary of {array}."

    array: str
    rows: tuple[str, ...]

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return align_rows(kernel, self.array, self.rows)


class StreamStores(Step):
    purpose = "Results are written past the caches, which saves reading their lines first."
    summary = "Write whole vectors of {array} past the caches."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return stream_stores(kernel, self.array)


class Lockstep(Step):
    purpose = "Work-items go through a loop together, so that memory is read in order."
    summary = "Take each trip of {loop} across the whole block, so that rows are read whole."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return lockstep(kernel, self.loop)


class Prefetch(Step):
    purpose = "Data is asked for early, to hide the memory's latency."
    summary = "Prefetch what vector loads will need {trips} or more trips later."

    trips: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return prefetch(simplify(kernel), self.trips)


class Speculate(Step):
    purpose = "Edge tests stay only around accesses, so the arithmetic has no branches."
    summary = "Test for the grid's edge only where memory is touched."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return speculate(kernel)


class SplitAtBarriers(Step):
    purpose = ""
    summary = "Split the loops over a block's work-items at barriers and copies."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return tighten_loops(simplify(split_at_barriers(kernel)))


class Cooperate(Step):
    purpose = "A block's threads copy tiles together, so that their accesses coalesce."
    summary = "Let all threads of a block make its copies together, coalesced."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return cooperate(kernel)


class Vectorise(Step):
    purpose = "Neighbouring work-items share vector instructions, one in each lane."
    summary = "Make {loop} the {lanes} lanes of a vector."

    loop: str
    lanes: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return vectorise(kernel, self.loop, self.lanes, relaxed=problem.relaxed)


class VectoriseCopies(Step):
    purpose = "Tiles are copied a vector at a time, which takes fewer instructions."

    lanes: int
    streaming: bool = False

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return vectorise_copies(kernel, self.lanes, streaming=self.streaming)

    def describe(self) -> str:
        return f"Copy tiles as vectors{', writing results past the caches' * self.streaming}."


class Jam(Step):
    purpose = "Several work-items run as one, to share loads and keep the arithmetic units busy."
    summary = "Jam the work-items of {loop} into one instruction stream."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return jam(kernel, self.loop)


class Unroll(Step):
    purpose = "Loops are unrolled, to spend less on counting and branching."
    summary = "Unroll {loop} {factor} times."

    loop: str
    factor: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return unroll(kernel, self.loop, self.factor)


class WriteOut(Step):
    purpose = "A short loop is written out, so that values stay in registers between its trips."
    summary = "Write out the trips of {loop}, so that a window slides through registers."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return unroll_fully(kernel, self.loop)


class ShareLoads(Step):
    purpose = "A value that several work-items need is loaded once."
    summary = "Load once what jammed work-items have in common."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return reuse_common_loads(simplify(kernel))


class Transfer(Step):
    purpose = "Tiles move by DMA, since the vector unit reads only its scratchpad."
    summary = "Move tiles between main memory and the scratchpads by DMA."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return with_transfers(kernel)


class KeepScalar(Step):
    purpose = "Values that all lanes share stay in the scalar scratchpad, to free the other."
    summary = "Keep the tile of {array} in the scalar scratchpad."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return in_scalar_scratchpad(kernel, self.array)


class Rotate(Step):
    purpose = "The next tile is fetched while this one is used, to hide the transfer."
    summary = "Rotate two buffers for each tile, so that its transfers overlap the work."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return double_buffer(kernel)
