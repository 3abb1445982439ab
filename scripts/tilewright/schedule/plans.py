"""What the planner decides."""

from dataclasses import replace
from typing import Self

from tilewright.records.results import PlanRow
from tilewright.schedule.shapes import Shape
from tilewright.transforms.normalise.symbols import Symbols

# Where a section can live.
CACHE = "cache"  # left where it is
REGISTERS = "registers"
SHARED = "shared"
L1 = "L1"  # packed into a buffer that fits this cache
L2 = "L2"
VECTOR_SCRATCHPAD = "vector scratchpad"
SCALAR_SCRATCHPAD = "scalar scratchpad"

INFEASIBLE = "infeasible"  # the status of a plan that only says which limit no shape fits


class Plan(PlanRow):
    def tiling(self) -> Shape:
        return Shape.from_stated(self.shape)

    @property
    def symbols(self) -> Symbols:
        return Symbols(self.open, tuple(self.multiples.items()), self.undone)

    def leaving_open(self, symbols: Symbols) -> Self:
        multiples = dict(symbols.multiples)
        return replace(self, open=symbols.open, multiples=multiples, undone=symbols.undone)


def specialises_warps(plan: Plan) -> bool:
    return "warps" in plan.shape
