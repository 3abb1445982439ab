"""The cycles that a register tile spends on issuing loads and stores, in a block of any size."""

from functools import cached_property
from typing import NamedTuple

from tilewright.analysis.accesses import Access
from tilewright.analysis.survey import Candidate
from tilewright.backends.cpu.costs.arithmetic import OPERATION
from tilewright.backends.cpu.costs.tiles import LINE, TiledGrid
from tilewright.backends.cpu.shapes import keeps_phase

LOAD, SPLIT_LOAD = 0.35, 0.9  # a vector of the user's array usually straddles two lines
PER_LANE, ATOMIC, OWN_ATOMIC = 1.0, 30.0, 1.5
INTERLEAVED = (2, 3, 4)  # strides that whole vectors and permutations serve
MASKED = 2.0  # more for an access, with its share of the tests


class Issued(NamedTuple):
    """The accesses to one section, in the whole kernel."""

    in_place: float  # cycles
    staged: float
    instructions: float
    vectors: float  # those of the instructions that move more than one element
    strides: frozenset[int | None]  # from lane to lane

    @property
    def is_turned(self) -> bool:
        """Whether the lanes of a vector are not neighbours in the array."""
        return not self.strides <= {0, 1}


class IssueCosts:
    def __init__(self, grid: TiledGrid) -> None:
        self.survey, self.footprints, self.target = grid.survey, grid.footprints, grid.target
        self.shape, self.tiles = grid.shape, grid.tiles
        self._known: dict[str, Issued] = {}

    def of(self, candidate: Candidate) -> Issued:
        if candidate.name not in self._known:
            accesses = candidate.accesses
            self._known[candidate.name] = Issued(
                sum(self.cycles(access, staged=False) for access in accesses),
                sum(self.cycles(access, staged=True) for access in accesses),
                sum(map(self.instructions, accesses)),
                sum(map(self.instructions, filter(self.lane_stride, accesses))),
                frozenset(map(self.lane_stride, accesses)),
            )
        return self._known[candidate.name]

    def lane_stride(self, access: Access) -> int | None:
        """From lane to lane. Where loops are spread, an access outside them is scalar."""
        shape = self.shape
        around = (loop.counter.name for loop in access.loops if loop.counter.name in shape.spread)
        return self.footprints.stride(
            access, next(around, "") if shape.spread else shape.first.axis
        )

    def instructions(self, access: Access) -> float:
        """How often the whole kernel makes this access, once jammed copies share it."""
        shape, stride = self.shape, self.footprints.stride
        count = self.footprints.runs(access) * self.tiles
        if shape.spread and any(loop.counter.name in shape.spread for loop in access.loops):
            count /= shape.lanes
        for tiling in shape.axes:
            along = stride(access, tiling.axis)
            for loop in shape.sliding if along else ():
                if stride(access, loop) in (along, -(along or 0)):
                    window = self.survey.trips(loop) / tiling.lanes
                    count *= (tiling.copies - 1) / max(window, 1) + 1
                    break
            else:
                count *= tiling.copies if along != 0 else 1
        return count

    def cycles(self, access: Access, *, staged: bool) -> float:
        stride = self.lane_stride(access)
        if access.kind == "atomic":
            each = (OWN_ATOMIC if staged else ATOMIC) * (self.shape.lanes if stride != 0 else 1)
        elif staged and stride == 1 and self.is_shifted(access):
            each = self.unaligned(access)
        elif staged or stride == 0 or self.shape.lanes == 1 or self.is_interleaved(access):
            each = LOAD
        elif stride == 1:
            each = LOAD if self.is_aligned(access) else self.unaligned(access)
            each *= 1 + (access.kind == "store" and each > LOAD)
        elif stride in INTERLEAVED and (access.kind == "load" or self.target.vector_bytes == 64):
            each = min((stride or 0) * (SPLIT_LOAD + OPERATION), PER_LANE * self.shape.lanes)
        else:
            each = PER_LANE * self.shape.lanes
        return (each + self.at_row_ends) * self.instructions(access)

    def unaligned(self, access: Access) -> float:
        """The shorter a vector is, the less often it straddles two lines."""
        return LOAD + (SPLIT_LOAD - LOAD) * min(self.shape.lanes * access.type.size / LINE, 1)

    def is_interleaved(self, access: Access) -> bool:
        """Whether it is to an array of the kernel's own, whose lanes lie side by side."""
        if access.array in self.survey.problem.sizes:
            return False
        stride = self.lane_stride(access)
        is_regular = stride is not None or not self.survey.is_free
        return stride == 1 or (is_regular and not self.shape.spread)

    @cached_property
    def goes_by_rows(self) -> bool:
        """Whether tiles pass along the rows of all arrays, with no loop of their own."""
        survey = self.survey
        regular = (access for it in survey.candidates if it.sections for access in it.accesses)
        is_turned = any(self.lane_stride(access) not in (0, 1) for access in regular)
        return survey.is_free and not survey.nests and not is_turned

    @cached_property
    def at_row_ends(self) -> float:
        """An access's share of the tiles under masks that end a row, and begin an aligned one."""
        first = self.shape.first
        if not self.goes_by_rows:
            return 0
        ends = 2 if first.aligned else first.axis in self.survey.open_loops
        return MASKED * ends * first.lanes * first.copies / self.survey.axes[first.axis]

    def is_shifted(self, access: Access) -> bool:
        """Whether the access is a neighbour of others, so that no layout can align them all."""
        if sum(abs(step) == 1 for step in access.form.terms.values()) > 1:
            return True
        first = next(a for a in self.survey.accesses if a.array == access.array)
        return 0 < abs(access.form.constant - first.form.constant) < self.shape.lanes

    def is_aligned(self, access: Access) -> bool:
        """Large arrays that one allocator gave tend to start at the same place in a line."""
        shape = self.shape
        if not shape.first.aligned or not keeps_phase(self.survey, access, shape):
            return False
        anchor = next(a for a in reversed(self.survey.accesses) if a.array == shape.first.aligned)
        return (access.form.constant - anchor.form.constant) % shape.lanes == 0
