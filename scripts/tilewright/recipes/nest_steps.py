"""The steps that work on whole loop nests, and on what a block holds between them."""

from dataclasses import dataclass

from tilewright.ir import Kernel, Problem
from tilewright.recipes.steps import Step
from tilewright.transforms.stretches import dissolve, enclose


@dataclass(frozen=True)
class Enclose(Step):
    nests: tuple[str, ...]
    first: int
    last: int
    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return enclose(kernel, self.nests, self.first, self.last, self.loop)

    def describe(self) -> str:
        loops = ", ".join(self.nests[self.first : self.last + 1])
        return f"Call the code around the loops over {loops} {self.loop}."


@dataclass(frozen=True)
class Dissolve(Step):
    loop: str

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return dissolve(kernel, self.loop)

    def describe(self) -> str:
        return f"Drop the name {self.loop}."
