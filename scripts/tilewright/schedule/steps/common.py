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

    # For the report, where `schedule/changes/` has no function for it: what it did, as a template
    # over the fields, and the choices of a variant that decide it.
    change: ClassVar[str] = ""
    choices: ClassVar[tuple[str, ...]] = ()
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
    summary = "Nest the loops as {loops}, outermost first."

    loops: tuple[str, ...]

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return tighten_loops(simplify(reorder(kernel, self.loops, relaxed=problem.relaxed)))


class Bind(Step):
    summary = "Run {loops} as parallel {to}."

    loops: tuple[str, ...]
    to: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        for loop in self.loops:
            kernel = bind(kernel, loop, Binding(self.to))
        return kernel


class Stage(Step):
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
    change = (
        "Gave each block its own copy of {array:array} to add into, so that blocks seldom contend "
        "for an element."
    )
    choices = ("place {array}",)
    summary = "Let each block add into its own copy of {array}, and hand in the totals."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return privatise(kernel, self.array, problem.sizes[self.array])


class Peel(Step):
    summary = "Run the interior of {axes} without edge tests."

    inside: str
    axes: tuple[str, ...]

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return peel(kernel, self.inside, self.axes)


class SkipIdle(Step):
    change = "Skipped the tiles that lie wholly beyond the diagonal, as they store nothing."
    summary = "Skip the blocks and tiles that lie beyond the diagonal."

    tiles: tuple[str, ...] = ()

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return skip_idle(kernel, self.tiles)


class Align(Step):
    change = "Shifted the vectors so that they start on aligned addresses of {array:array}."
    choices = ("aligned along {axis}",)
    summary = "Shift {axis} so that its vectors start on the boundaries of {array}."

    axis: str
    array: str
    lanes: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return align(kernel, self.axis, self.array, self.lanes)


class AlignRows(Step):
    change = "Aligned each row of {array:array} by itself, whatever the length of a row."
    summary = "Shift each row by its own distance from a boundary of {array}."

    array: str
    rows: tuple[str, ...]

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return align_rows(kernel, self.array, self.rows)


class StreamStores(Step):
    summary = "Write whole vectors of {array} past the caches."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return stream_stores(kernel, self.array)


class Lockstep(Step):
    summary = "Take each trip of {loop} across the whole block, so that rows are read whole."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return lockstep(kernel, self.loop)


class Prefetch(Step):
    summary = "Prefetch what vector loads will need {trips} or more trips later."

    trips: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return prefetch(simplify(kernel), self.trips)


class Speculate(Step):
    change = (
        "Tested for the grid's edge only where memory is touched, so that the arithmetic has no "
        "such branch."
    )
    summary = "Test for the grid's edge only where memory is touched."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return speculate(kernel)


class SplitAtBarriers(Step):
    summary = "Split the loops over a block's work-items at barriers and copies."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return tighten_loops(simplify(split_at_barriers(kernel)))


class Cooperate(Step):
    summary = "Let all threads of a block make its copies together, coalesced."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return cooperate(kernel)


class Vectorise(Step):
    summary = "Make {loop} the {lanes} lanes of a vector."

    loop: str
    lanes: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return vectorise(kernel, self.loop, self.lanes, relaxed=problem.relaxed)


class VectoriseCopies(Step):
    lanes: int
    streaming: bool = False

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return vectorise_copies(kernel, self.lanes, streaming=self.streaming)

    def describe(self) -> str:
        return f"Copy tiles as vectors{', writing results past the caches' * self.streaming}."


class Jam(Step):
    summary = "Jam the work-items of {loop} into one instruction stream."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return jam(kernel, self.loop)


class Unroll(Step):
    summary = "Unroll {loop} {factor} times."

    loop: str
    factor: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return unroll(kernel, self.loop, self.factor)


class WriteOut(Step):
    summary = "Write out the trips of {loop}, so that a window slides through registers."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return unroll_fully(kernel, self.loop)


class ShareLoads(Step):
    summary = "Load once what jammed work-items have in common."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return reuse_common_loads(simplify(kernel))


class Transfer(Step):
    change = "Moved the tiles by DMA."
    summary = "Move tiles between main memory and the scratchpads by DMA."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return with_transfers(kernel)


class KeepScalar(Step):
    change = (
        "Kept the tile of {array:array} in the scalar scratchpad, which leaves more room in "
        "the vector scratchpad."
    )
    summary = "Keep the tile of {array} in the scalar scratchpad."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return in_scalar_scratchpad(kernel, self.array)


class Rotate(Step):
    change = "Gave tiles two buffers that take turns, so that transfers overlap the work."
    choices = ("rotating",)
    summary = "Rotate two buffers for each tile, so that its transfers overlap the work."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return double_buffer(kernel)
