"""What the CPU's and the GPU's recipes have in common."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tilewright.analysis.survey import Candidate, Survey
from tilewright.ir.build import Names
from tilewright.recipes.plans import CACHE, Plan, Shape
from tilewright.recipes.steps import Split, Step


def walks_second_first(survey: Survey, shape: Shape) -> bool:
    """Whether a block's next tile lies along `second`, so that a panel along `axis` is reused."""
    return shape.second_tiles > 1 and any(
        shape.axis in c.axes
        and shape.second not in c.axes
        and any(len(a.form.terms) > 1 for a in c.accesses)
        for c in survey.candidates
    )


@dataclass(frozen=True)
class Knobs:
    """Choices that the cost model can't make, and so leaves to the search."""

    unroll: int = 1
    streaming: bool = False
    prefetch: int = 0  # trips ahead


class Schedule:
    """Writes the steps for one plan."""

    def __init__(self, survey: Survey, plan: Plan, knobs: Knobs) -> None:
        self.survey, self.shape, self.knobs = survey, plan.tiling(), knobs
        self.levels: Mapping[str, str] = {p.section: p.level for p in plan.placements}
        self.moved = [c for c in survey.candidates if self.levels[c.name] != CACHE]
        self.tiled = [axis for axis in (self.shape.second, self.shape.axis) if axis]
        self._names = Names(survey.kernel)
        self._loops: dict[tuple[str, str], str] = {}

    def loop(self, stem: str, role: str) -> str:
        """The name of the loop that plays `role` among those split from `stem`."""
        if (stem, role) not in self._loops:
            self._loops[stem, role] = self._names.fresh(f"{stem}_{role}")
        return self._loops[stem, role]

    def splits(self, axis: str, factors: Mapping[str, int]) -> Iterator[Step]:
        for role, factor in factors.items():
            yield Split(axis, factor, self.loop(axis, role))

    def block_loops(self) -> tuple[str, ...]:
        untiled = (axis for axis in self.survey.axes if axis not in self.tiled)
        return (*untiled, *(self.loop(axis, "block") for axis in self.tiled))

    def chunking(self) -> Iterator[Step]:
        if self.shape.chunk:
            yield Split(self.survey.main_loop, self.shape.chunk, self.chunk_loop(), shorten=True)

    def chunk_loop(self) -> str:
        return self.loop(self.survey.main_loop, "chunk")

    def staged_within(self, candidate: Candidate) -> str:
        per_chunk = self.shape.chunk and self.survey.moves_with_main_loop(candidate)
        return self.chunk_loop() if per_chunk else ""
