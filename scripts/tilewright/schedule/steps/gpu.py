"""The steps that only a GPU's recipes have."""

from dataclasses import replace

from tilewright.ir import Kernel, Problem
from tilewright.schedule.steps.common import Stage, Step
from tilewright.transforms.gpu.coarsen import jam_blocks, jam_threads
from tilewright.transforms.gpu.runs import whole_trips, write_out_runs
from tilewright.transforms.gpu.warp_sums import share_loops
from tilewright.transforms.gpu.widen import widen
from tilewright.transforms.loops.split import shift
from tilewright.transforms.memory.pipeline import pipeline
from tilewright.transforms.memory.stage import Staging


class Shift(Step):
    change = "Started the first tile early, so that the others start on aligned addresses."
    summary = "Start {loop} {by} early, so that tiles start on aligned addresses."

    loop: str
    by: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return shift(kernel, self.loop, self.by)


class StageRows(Stage):
    """A tile in shared memory whose rows suit wide accesses."""

    row_multiple: int = 1
    row_padding: int = 0

    def staging(self) -> Staging:
        rows = super().staging()
        return replace(rows, row_multiple=self.row_multiple, row_padding=self.row_padding)

    def describe(self) -> str:
        return Stage.describe(replace(self, padding=self.padding + self.row_padding))


class ShareLoops(Step):
    summary = "Share each work-item's loops among {lanes} threads, and combine by shuffles."

    lane: str
    lanes: int
    run: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return share_loops(kernel, self.lane, self.lanes, self.run, relaxed=problem.relaxed)


class WholeTrips(Step):
    change = (
        "Ran the last, shorter chunk of {loop:loop} apart, so that the others have a fixed length."
    )
    summary = "Run the last, shorter chunk of {loop} apart from the whole ones."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return whole_trips(kernel, self.loop)


class WriteOutRuns(Step):
    change = "Wrote out {run} trips of {loop:loop} at a time, so that their loads stand together."
    choices = ("slide {loop}",)
    summary = "Write out {loop} in runs of {run}, which share their loads in registers."

    loop: str
    run: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return write_out_runs(kernel, self.loop, self.run)


class Widen(Step):
    summary = "Load each value once, and join neighbouring accesses into ones of up to 16 bytes."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return widen(kernel)


class Pipeline(Step):
    loop: str
    buffers: int
    asynchronous: bool

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return pipeline(kernel, self.loop, self.buffers, asynchronous=self.asynchronous)

    def describe(self) -> str:
        how = "by cp.async" if self.asynchronous else "through registers"
        return f"Rotate {self.buffers} buffers along {self.loop}, filled ahead {how}."


class JamThreads(Step):
    change = (
        "Ran {copies} of your threads{loop:axis} as one, which gives each thread independent work "
        "to overlap."
    )
    summary = "Run {copies} threads along {loop} as one."

    loop: str
    copies: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return jam_threads(kernel, self.loop, self.copies)


class JamBlocks(Step):
    change = "Ran {copies} of your blocks{loop:axis} as one."
    choices = ("copies {loop}",)
    summary = "Run {copies} blocks along {loop} as one, sharing what they have alike."

    loop: str
    copies: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return jam_blocks(kernel, self.loop, self.copies)


class Resident(Step):
    change = "Had the compiler leave registers for {blocks:block} on each multiprocessor."
    choices = ("resident",)

    blocks: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return replace(kernel, resident=self.blocks)

    def describe(self) -> str:
        return (
            f"Leave registers for {self.blocks} block{'s' * (self.blocks > 1)} on a multiprocessor."
        )
