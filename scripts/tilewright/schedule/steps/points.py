"""The steps for a generated kernel, which leave its number of points open."""

from typing import ClassVar

from tilewright.ir import Kernel, Problem
from tilewright.schedule.steps.common import Step
from tilewright.transforms.loops.points import (
    in_shared_memory,
    in_tiles,
    over_threads,
    unroll_tables,
)


class TilePoints(Step):
    purpose = "Points are taken a tile at a time, so that each constant serves many of them."

    open_sized: ClassVar[bool] = True  # A recipe may start with it, and is then for any launch.

    lanes: int
    copies: int
    ahead: int = 0

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return in_tiles(kernel, self.lanes, self.copies, self.ahead)

    def describe(self) -> str:
        prefetch = f", prefetching {self.ahead} tiles ahead" if self.ahead else ""
        return f"Cut any number of points into tiles of {self.copies} x {self.lanes}{prefetch}."


class ThreadPoints(Step):
    purpose = "Each point has a thread, so that their accesses coalesce."
    summary = "Give any number of points a thread each, in blocks of {threads}."

    open_sized: ClassVar[bool] = True

    threads: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        points = problem.launch.blocks * problem.launch.threads_per_block
        return over_threads(kernel, max(-(-points // self.threads), 1), self.threads)


class KeepShared(Step):
    purpose = "A thread's array lies in shared memory, so that it does not spill."
    summary = "Keep each thread's {array} in shared memory."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return in_shared_memory(kernel, self.array)


class UnrollTables(Step):
    purpose = "Loops over tables are unrolled, to spend less on indexing and branching."

    factor: int = 0  # 0 for wholly

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return unroll_tables(kernel, self.factor or None)

    def describe(self) -> str:
        if self.factor:
            return f"Unroll the loops over tables {self.factor} times."
        return "Unroll all loops wholly, so that tables become constants and arrays registers."
