"""The steps for a generated kernel."""

from tilewright.ir import Kernel, Problem
from tilewright.schedule.steps.common import Step
from tilewright.transforms.loops.points import (
    in_shared_memory,
    in_tiles,
    over_threads,
    unroll_tables,
)


class TilePoints(Step):
    lanes: int
    copies: int
    ahead: int = 0

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return in_tiles(kernel, self.lanes, self.copies, self.ahead)

    def describe(self) -> str:
        prefetch = f", prefetching {self.ahead} tiles ahead" if self.ahead else ""
        return f"Cut the points into tiles of {self.copies} x {self.lanes}{prefetch}."


class ThreadPoints(Step):
    change = (
        "Gave each point a thread, in blocks of {threads}, so that a warp reads neighbouring "
        "points."
    )
    choices = ("lanes along point",)
    summary = "Give the points a thread each, in blocks of {threads}."

    threads: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return over_threads(kernel, self.threads)


class KeepShared(Step):
    change = "Kept each thread's {array:array} in shared memory, so that it takes no registers."
    choices = ("place {array}",)
    summary = "Keep each thread's {array} in shared memory."

    array: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return in_shared_memory(kernel, self.array)


class UnrollTables(Step):
    factor: int = 0  # 0 for wholly

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return unroll_tables(kernel, self.factor or None)

    def describe(self) -> str:
        if self.factor:
            return f"Unroll the loops over tables {self.factor} times."
        return "Unroll all loops wholly, so that tables become constants and arrays registers."
