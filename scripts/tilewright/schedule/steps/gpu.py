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
    purpose = "Tiles start on aligned addresses, so that they can be copied by wide accesses."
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
    purpose = "Several threads share one work-item's loop, so that their loads coalesce."
    summary = "Share each work-item's loops among {lanes} threads, and combine by shuffles."

    lane: str
    lanes: int
    run: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return share_loops(kernel, self.lane, self.lanes, self.run, relaxed=problem.relaxed)


class WholeTrips(Step):
    purpose = "The last, shorter chunk runs apart, so that the others need no tests."
    summary = "Run the last, shorter chunk of {loop} apart from the whole ones."

    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return whole_trips(kernel, self.loop)


class WriteOutRuns(Step):
    purpose = "Trips are written out in runs, so that they share their loads in registers."
    summary = "Write out {loop} in runs of {run}, which share their loads in registers."

    loop: str
    run: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return write_out_runs(kernel, self.loop, self.run)


class Widen(Step):
    purpose = "Neighbouring accesses are joined, which takes fewer instructions."
    summary = "Load each value once, and join neighbouring accesses into ones of up to 16 bytes."

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return widen(kernel)


class Pipeline(Step):
    purpose = "The next tile is fetched while this one is used, to hide the memory's latency."

    loop: str
    buffers: int
    asynchronous: bool

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return pipeline(kernel, self.loop, self.buffers, asynchronous=self.asynchronous)

    def describe(self) -> str:
        how = "by cp.async" if self.asynchronous else "through registers"
        return f"Rotate {self.buffers} buffers along {self.loop}, filled ahead {how}."


class JamThreads(Step):
    purpose = "Several threads run as one, to share loads and hide latency."
    summary = "Run {copies} threads along {loop} as one."

    loop: str
    copies: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return jam_threads(kernel, self.loop, self.copies)


class JamBlocks(Step):
    purpose = "Several blocks run as one, so that what they have alike is loaded once."
    summary = "Run {copies} blocks along {loop} as one, sharing what they have alike."

    loop: str
    copies: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return jam_blocks(kernel, self.loop, self.copies)


class Resident(Step):
    purpose = "Registers are capped, so that more blocks run at once."

    blocks: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return replace(kernel, resident=self.blocks)

    def describe(self) -> str:
        return (
            f"Leave registers for {self.blocks} block{'s' * (self.blocks > 1)} on a multiprocessor."
        )
