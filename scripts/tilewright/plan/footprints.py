"""How much of an array a tile or a block touches. Every target's cost model asks this."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

from tilewright.analysis.accesses import Access
from tilewright.analysis.survey import Candidate, Survey
from tilewright.analysis.work import runs_of
from tilewright.ir import Expr, Var
from tilewright.schedule.shapes import Shape


@dataclass(frozen=True)
class Rows:
    """Runs of adjacent bytes."""

    length: int
    count: int
    pitch: int

    @property
    def bytes(self) -> int:
        return self.length * self.count

    def rounded(self, unit: int) -> int:
        """The bytes that move when memory comes in pieces of `unit`."""
        return self.count * min(max(self.pitch, self.length), -(-self.length // unit) * unit)


class Footprints:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self._known: dict[object, list[Rows]] = {}
        self._runs = {id(access): runs_of(access.around) for access in survey.accesses}
        self._strides: dict[tuple[int, str], int | None] = {}

    def runs(self, access: Access) -> float:
        return self._runs[id(access)]

    def stride(self, access: Access, loop: str) -> int | None:
        key = id(access), loop
        if key not in self._strides:
            self._strides[key] = self.survey.stride(access, loop) if loop else 0
        return self._strides[key]

    def of(self, candidate: Candidate, items: Mapping[str, int], chunk: int = 0) -> list[Rows]:
        """What `items` work-items per axis touch in `chunk` trips of its loop, by section."""
        lengths = {axis: min(items.get(axis, 1), self.survey.axes[axis]) for axis in candidate.axes}
        if chunk:
            lengths[candidate.loop or self.survey.main_loop] = chunk
        key = candidate.name, *lengths.values()
        if key not in self._known:
            self._known[key] = self._measure(candidate, lengths)
        return self._known[key]

    def _measure(self, candidate: Candidate, lengths: Mapping[str, int]) -> list[Rows]:
        found, size = [], candidate.element_bytes
        for section in candidate.sections:
            trips: dict[Expr, int] = {
                counter: lengths.get(counter.name, most.constant)
                for counter, most in section.trips.items()
                if isinstance(counter, Var)
            }
            length, count, pitch = section.box(trips).rows()
            found.append(Rows(length * size, count, pitch * size))
        return found

    def chunks(self, candidate: Candidate, shape: Shape) -> int:
        """How many copies of the section a block would make."""
        if not shape.chunk or not candidate.loop:
            return 1
        return -(-self.survey.trips(candidate.loop) // shape.chunk_of(candidate.loop))

    def chunk(self, candidate: Candidate, shape: Shape) -> int:
        """The trips that one copy of the section serves; 0 if it is made once, at any size."""
        chunk = shape.chunk_of(candidate.loop) if shape.chunk and candidate.loop else 0
        return chunk if chunk and self.survey.outgrows(candidate.loop, chunk) else 0

    def is_bounded(self, candidate: Candidate, shape: Shape) -> bool:
        """Whether a copy of the section has one size, so that it suits a memory of fixed size."""
        return candidate.open_loops <= ({candidate.loop} if self.chunk(candidate, shape) else set())

    def count(self, items: Mapping[str, int]) -> int:
        """How many tiles of this size cover the grid."""
        axes = self.survey.axes.items()
        return self.survey.blocks * prod(-(-length // items.get(axis, 1)) for axis, length in axes)
