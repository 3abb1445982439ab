"""The steps that make the trips of a serial loop the lanes of vectors."""

from tilewright.ir import Kernel, Problem
from tilewright.ir.walk import loops_in
from tilewright.schedule.steps.common import Step
from tilewright.transforms.simd.next_rows import prefetch_rows
from tilewright.transforms.simd.spread import Spreading, spread
from tilewright.transforms.simd.sweep import Sweeping, sweep_rows
from tilewright.transforms.simplify.propagation import simplify


class Spread(Step):
    change = "Spread the trips of {loop:loop} over {lanes} vector lanes{vectors:vectors}."
    choices = ("lanes {loop}", "vectors {loop}")

    loop: str
    lanes: int
    vectors: int = 1
    aligned: str = ""

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        if not _has_loop(kernel, self.loop):
            return kernel
        how = Spreading(self.lanes, self.vectors, self.aligned)
        return spread(kernel, self.loop, how, relaxed=problem.relaxed)

    def describe(self) -> str:
        vectors = f", {self.vectors} vectors at a time" * (self.vectors > 1)
        aligned = f", from a boundary of {self.aligned}" * bool(self.aligned)
        return f"Spread the trips of {self.loop} over {self.lanes} lanes{vectors}{aligned}."


class PrefetchRows(Step):
    summary = "Let the loop over {loop} ask for the part of {array} that a later {rows} reads."

    loop: str
    array: str
    rows: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        kernel = simplify(kernel)
        if not _has_loop(kernel, self.loop):
            return kernel
        return prefetch_rows(kernel, self.loop, self.array, self.rows)


def _has_loop(kernel: Kernel, name: str) -> bool:
    """An earlier step may have proved that it never runs."""
    return any(loop.counter.name == name for loop in loops_in(kernel.body))


class SweepRows(Step):
    change = (
        "Walked its work-items in vectors of {lanes} lanes{copies:vectors}, with masks only at "
        "the ends of a run."
    )

    lanes: int
    copies: int
    aligned: str
    rows: int
    strip: int

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        how = Sweeping(self.lanes, self.copies, self.aligned, self.rows, self.strip)
        return sweep_rows(kernel, how, relaxed=problem.relaxed)

    def describe(self) -> str:
        aligned = f", from the boundaries of {self.aligned}" * bool(self.aligned)
        rows = f"strips of {self.strip} work-items" if self.strip else "each row"
        return f"Walk {rows} in {self.copies} vector(s) of {self.lanes} lanes{aligned}."
