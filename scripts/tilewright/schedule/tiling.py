"""What the recipes of all targets have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

from tilewright.analysis.survey import Candidate, Survey
from tilewright.ir.build import Names
from tilewright.schedule.plans import CACHE, SHARED, Plan
from tilewright.schedule.shapes import Shape
from tilewright.schedule.steps.common import Split, Stage, Step, Unroll
from tilewright.schedule.steps.nests import Dissolve, Enclose, KeepInColumns, ShareSpace


def walks_second_first(survey: Survey, shape: Shape) -> bool:
    """Whether a block's next tile lies along `second`, so that a panel along `axis` is reused."""
    return shape.second.tiles > 1 and any(
        shape.first.axis in c.axes
        and shape.second.axis not in c.axes
        and any(len(a.form.terms) > 1 for a in c.accesses)
        for c in survey.candidates
    )


@dataclass(frozen=True)
class Knobs:
    """Choices that the cost model can't make, and so leaves to the search."""

    unroll: int = 1
    streaming: bool = False
    prefetch: int = 0  # trips ahead
    straight: bool = False  # tiles keep the array's own layout


class Schedule(ABC):
    """Writes the steps for one plan: those of each axis's tiling, and of each loop's schedule."""

    def __init__(self, survey: Survey, plan: Plan, knobs: Knobs) -> None:
        self.survey, self.shape, self.knobs = survey, plan.tiling(), knobs
        self.levels: Mapping[str, str] = {p.section: p.level for p in plan.placements}
        offered = chain(*survey.pieces.values()) if self.shape.phased else survey.candidates
        placed = [c for c in offered if self.levels.get(c.name, CACHE) != CACHE]
        self.moved = [candidate for candidate in placed if not candidate.is_own]
        self.own_arrays = [candidate for candidate in placed if candidate.is_own]
        self.chunked = self._chunked_loops()
        self.tiled = [tiling.axis for tiling in reversed(self.shape.axes)]  # the slowest first
        self._names = Names(survey.kernel)
        self._loops: dict[tuple[str, str], str] = {}

    @abstractmethod
    def steps(self) -> Iterator[Step]:
        """Those that follow specialising."""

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

    def _chunked_loops(self) -> list[str]:
        """Those with a chunk, and those of other nests along which a staged section moves."""
        shape = self.shape
        moving = (c.loop for c in self.moved if c.loop)
        others = (loop for loop in moving if self.survey.outgrows(loop, shape.chunk_of(loop)))
        own = [schedule.loop for schedule in shape.loops if schedule.chunk]
        return list(dict.fromkeys([*own, *others])) if own else []

    def chunking(self) -> Iterator[Step]:
        for loop in self.chunked:
            yield Split(loop, self.shape.chunk_of(loop), self.chunk_loop(loop), shorten=True)

    def chunk_loop(self, loop: str) -> str:
        return self.loop(loop, "chunk")

    def staged_within(self, candidate: Candidate) -> str:
        per_chunk = candidate.loop and candidate.loop in self.chunked
        return self.chunk_loop(candidate.loop) if per_chunk else ""

    def during(self, candidate: Candidate, staging: Step) -> Iterator[Step]:
        """`staging`, confined to the regions for which the plan holds the candidate."""
        if not candidate.is_piece or not isinstance(staging, Stage) or staging.within:
            yield staging
            return
        nests = tuple(region.first_loop for region in self.survey.regions)
        stretch = self.loop(candidate.array, "stay")
        yield Enclose(nests, candidate.first, candidate.last, stretch)
        yield replace(staging, within=stretch)
        yield Dissolve(stretch)

    def last_steps(self) -> Iterator[Step]:
        """They follow the target's own, which have put threads, copies and barriers in place."""
        for own in self.own_arrays:
            if self.levels[own.name] == SHARED:
                yield KeepInColumns(own.array)
                continue
            # Registers have no addresses, so the loops that index them must go.
            for name, loop in self.survey.loops.items():
                if any(loop.counter in access.form.terms for access in own.accesses):
                    yield Unroll(name, self.survey.trips(name))
        if self.shape.phased:
            yield ShareSpace()
