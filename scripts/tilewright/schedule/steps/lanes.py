"""The steps that make the trips of a serial loop the lanes of vectors."""

from tilewright.ir import Kernel, Problem
from tilewright.schedule.steps.common import Step
from tilewright.transforms.simd.spread import Spreading, spread


class Spread(Step):
    purpose = "A loop's trips share vector instructions, and each lane keeps totals of its own."

    loop: str
    lanes: int
    vectors: int = 1
    aligned: str = ""

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        how = Spreading(self.lanes, self.vectors, self.aligned)
        return spread(kernel, self.loop, how, relaxed=problem.relaxed)

    def describe(self) -> str:
        vectors = f", {self.vectors} vectors at a time" * (self.vectors > 1)
        aligned = f", from a boundary of {self.aligned}" * bool(self.aligned)
        return f"Spread the trips of {self.loop} over {self.lanes} lanes{vectors}{aligned}."
