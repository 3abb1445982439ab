"""What the planner needs to know about a specialised kernel, gathered once."""

from functools import cached_property

from tilewright.analysis.survey.candidates import Candidate, Candidates
from tilewright.analysis.survey.nests import Nest, busy_among, nests_of, outer_loop_of
from tilewright.analysis.survey.outline import Outline

__all__ = ["Candidate", "Nest", "Survey"]


class Survey(Outline):
    """The outline, with the loop nests and the sections that follow from it."""

    @cached_property
    def nests(self) -> list[Nest]:
        """The busiest comes first."""
        return nests_of(self)

    @cached_property
    def busy_nests(self) -> list[Nest]:
        return busy_among(self.nests)

    @cached_property
    def carried(self) -> frozenset[str]:
        """What the busiest nest passes from trip to trip."""
        return self.nests[0].carried if self.nests else frozenset()

    @cached_property
    def live(self) -> frozenset[str]:
        """What the busiest nest keeps in registers throughout."""
        return self.nests[0].live if self.nests else frozenset()

    @cached_property
    def outer_loop(self) -> str:
        return outer_loop_of(self)

    @cached_property
    def main_loop(self) -> str:
        """`outer_loop`, if all work-items walk it alike."""
        return self.outer_loop if self.outer_loop and self.trips(self.outer_loop) else ""

    @property
    def candidates(self) -> list[Candidate]:
        return self._candidates.whole

    @property
    def pieces(self) -> dict[str, list[Candidate]]:
        return self._candidates.pieces

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates(self, self.main_loop)
