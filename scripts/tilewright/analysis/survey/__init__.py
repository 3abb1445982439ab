"""What the planner needs to know about a specialised kernel, gathered once."""

from collections import defaultdict
from functools import cached_property

from tilewright.analysis.accesses import Access
from tilewright.analysis.survey.candidates import Candidate, Candidates
from tilewright.analysis.survey.nests import Nest, busy_among, nests_of, outer_loop_of
from tilewright.analysis.survey.outline import Outline
from tilewright.ir import For, While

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

    def around(self, nest: Nest) -> list[Nest]:
        """The nests from the outermost down to this one."""
        return self._lineages[nest]

    def accesses_in(self, nest: Nest) -> list[Access]:
        """Its own, without those of the loops in it."""
        return self._own_accesses[id(nest.loop)]

    @cached_property
    def _lineages(self) -> dict[Nest, list[Nest]]:
        by_loop = {id(nest.loop): nest for nest in self.nests}
        return {n: [*(by_loop[id(loop)] for loop in n.site.serial_loops), n] for n in self.nests}

    @cached_property
    def _own_accesses(self) -> dict[int, list[Access]]:
        found = defaultdict(list)
        for access in self.accesses:
            loops = [stmt for stmt in access.around if isinstance(stmt, For | While)]
            found[id(loops[-1]) if loops else 0].append(access)
        return found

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
