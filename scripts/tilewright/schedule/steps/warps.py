"""The steps that give the warps of a block different work."""

from dataclasses import replace

from tilewright.ir import Kernel, Problem
from tilewright.schedule.steps.common import Step
from tilewright.transforms.warps.dataflow.graph import LANES
from tilewright.transforms.warps.layout import Choices, Layout, lay_out
from tilewright.transforms.warps.loaders import with_loading_warps
from tilewright.transforms.warps.overlay import overlaid


class SpecialiseWarps(Step):
    warps: int
    buffer: int
    resident: int  # blocks on a multiprocessor, which leave each of them the next two
    registers: int
    shared_bytes: int
    jam: int = 1
    striped: bool = False
    copies: int = 1  # work-items in each lane

    def layout(self, kernel: Kernel, problem: Problem) -> Layout:
        limits = self.registers, self.shared_bytes
        choices = Choices(self.warps, self.buffer, *limits, self.jam, self.copies)
        return lay_out(kernel, choices, relaxed=problem.relaxed)

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        kernel = overlaid(kernel, self.layout(kernel, problem), striped=self.striped)
        return replace(kernel, resident=self.resident)

    def describe(self) -> str:
        constants = "striped over lanes" if self.striped else "loaded by all lanes at once"
        jammed = f", {self.jam} operations at a time" * (self.jam > 1)
        return (
            f"Divide the work of each {LANES * self.copies} work-items among {self.warps} warps"
            f"{jammed}, with constants {constants} and a buffer of up to {self.buffer} values."
        )


class LoadingWarps(Step):
    loop: str
    warps: int
    buffers: int
    asynchronous: bool = False

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        return with_loading_warps(
            kernel, self.loop, self.warps, self.buffers, asynchronous=self.asynchronous
        )

    def describe(self) -> str:
        how = "by cp.async" if self.asynchronous else "through registers"
        fill = f"fill {self.buffers} buffers along {self.loop} {how}"
        return f"Let {self.warps} loading warps {fill}, while the others compute."
