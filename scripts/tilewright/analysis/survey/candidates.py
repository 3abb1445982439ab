"""The parts of a kernel's arrays that a plan may place, and why others must stay where they are."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tilewright import ir
from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.dependence import only_adds
from tilewright.analysis.effects import (
    written_arrays,
)
from tilewright.analysis.indices.lengths import Reads
from tilewright.analysis.indices.polynomial import label
from tilewright.analysis.rows import OwnRows, own_rows, placeable_sections
from tilewright.analysis.sections import Section, covering_store, sections_of
from tilewright.analysis.survey.outline import Outline
from tilewright.ir.walk import statements

MOST_CUTS = 12  # places at which a long stay of a section may begin or end


@dataclass(frozen=True)
class Candidate:
    """Accesses to one array that are placed together."""

    array: str
    axes: tuple[str, ...]  # those along which the index moves
    accesses: tuple[Access, ...]
    sections: tuple[Section, ...]  # none if it can't be staged
    obstacle: str  # why it can't, if so
    is_written: bool
    is_total: bool  # only ever added to, atomically
    is_own: bool = False  # an array of which each work-item declares its own
    loop: str = ""  # the loop for each chunk of which it can be copied anew
    first: int = 0  # the first and the last region that use it
    last: int = 0
    is_piece: bool = False  # held during those regions only
    open_loops: frozenset[str] = frozenset()  # the serial loops by which it grows with the sizes

    @cached_property
    def name(self) -> str:
        whole = f"{self.array}[{', '.join(self.axes)}]" if self.axes else self.array
        if not self.is_piece:
            return whole
        if self.first == self.last:
            return f"{whole} in nest {self.first + 1}"
        return f"{whole} in nests {self.first + 1} to {self.last + 1}"

    @property
    def element_bytes(self) -> int:
        return self.accesses[0].type.size


class Candidates:
    def __init__(self, outline: Outline, main_loop: str) -> None:
        self.outline, self.main_loop = outline, main_loop
        self._access_counts = Counter(access.array for access in outline.accesses)
        self._written = written_arrays(outline.kernel.body)

    @cached_property
    def whole(self) -> list[Candidate]:
        groups: dict[tuple[str, tuple[str, ...], bool], list[Access]] = defaultdict(list)
        for access in self.outline.accesses:
            is_regular = access.is_affine and access.array not in self._own_arrays
            axes = tuple(
                axis
                for axis in self.outline.axes
                if is_regular and self.outline.stride(access, axis)
            )
            groups[access.array, axes, is_regular].append(access)
        return [self._candidate(array, axes, group) for (array, axes, _), group in groups.items()]

    @cached_property
    def pieces(self) -> dict[str, list[Candidate]]:
        """For each candidate, the runs of regions during which a block might hold it.

        What is written stays from its first use to its last, since no other copy of it is right.
        """
        if len(self.outline.regions) < 2:
            return {}
        return {whole.name: list(self._pieces_of(whole)) for whole in self.whole}

    def _pieces_of(self, whole: Candidate) -> Iterator[Candidate]:
        """The longest comes first."""
        if whole.is_total or not (whole.sections or whole.is_own):
            yield whole
            return
        if whole.is_written or any(isinstance(it, OwnRows) for it in whole.sections):
            yield replace(whole, is_piece=True)
            return
        by_region = defaultdict(list)
        for access in whole.accesses:
            by_region[self._region_of(access)].append(access)
        used = sorted(by_region)
        items = {self.outline.counter(axis) for axis in self.outline.axes}
        for start, end in _runs(len(used)):
            first, last = used[start], used[end]
            group = [access for region in used[start : end + 1] for access in by_region[region]]
            yield replace(
                whole,
                accesses=tuple(group),
                sections=tuple(sections_of(group, lambda _: True, items)),
                loop=self._moving_with(self.outline.regions[first].loop, group),
                first=first,
                last=last,
                is_piece=True,
            )

    def _region_of(self, access: Access) -> int:
        return self._region_numbers.get(id(access.statement), 0)

    @cached_property
    def _region_numbers(self) -> dict[int, int]:
        regions = enumerate(self.outline.regions)
        return {id(stmt): n for n, region in regions for stmt in statements(region.body)}

    @cached_property
    def _reads(self) -> Reads:
        return Reads(self.outline.kernel)

    @cached_property
    def _at_any_size(self) -> dict[int, Access]:
        return dict(
            zip(map(id, self.outline.accesses), accesses(self.outline.kernel.body), strict=True)
        )

    @cached_property
    def _own_arrays(self) -> set[str]:
        return {
            b.name
            for b in self.outline.kernel.buffers
            if b.space is ir.Space.PRIVATE and self.outline.is_free
        }

    def _moving_with(self, loop: str, group: list[Access]) -> str:
        return (
            loop if loop and all(self.outline.counter(loop) in a.form.terms for a in group) else ""
        )

    def _candidate(self, array: str, axes: tuple[str, ...], group: list[Access]) -> Candidate:
        items = {self.outline.counter(axis) for axis in self.outline.axes}
        is_all = len(group) == self._access_counts[array]
        is_written = array in self._written
        exact, obstacle = [self._at_any_size[id(access)] for access in group], ""
        if array not in self.outline.problem.sizes:
            obstacle = "the kernel declares it itself"
        elif not self.outline.is_free:
            obstacle = "the kernel's blocks are part of its meaning"
        elif not all(access.is_affine for access in (*group, *exact)):
            obstacle = "its index is not a sum of loop counters"
        elif any(a.facts.range(c)[1] >= 1 << 30 for a in group for c in a.form.terms):
            obstacle = "a loop over it has no known bound"
        sections = [] if obstacle else placeable_sections(exact, lambda _: True, items)
        rows = None
        if sections and isinstance(sections[0], OwnRows):
            rows = own_rows(group, lambda _: True, items)
            if not rows or (is_written and not is_all):
                obstacle = "work-items don't each write a whole part of it"
        elif sections and is_written:
            if not (len(sections) == 1 and is_all and covering_store(sections[0], items)):
                obstacle = "work-items don't each write a whole part of it"
        elif not all(section.hull(self._reads) for section in sections):
            obstacle = "the sizes alone don't tell how much of it is read"
        growing = {c for s in sections for c, n in s.trips.items() if n.terms and c not in items}
        is_given = array in self.outline.problem.sizes and array not in self.outline.problem.absent
        is_total = self.outline.is_free and is_given and is_all and only_adds(group)
        return Candidate(
            array,
            axes,
            tuple(group),
            ()
            if obstacle
            else tuple([rows] if rows else sections_of(group, lambda _: True, items)),
            obstacle,
            is_written,
            is_total,
            is_own=array in self._own_arrays,
            loop="" if is_written or rows else self._moving_with(self.main_loop, group),
            first=min(map(self._region_of, group)),
            last=max(map(self._region_of, group)),
            open_loops=frozenset(map(label, growing)),
        )


def _runs(count: int) -> list[tuple[int, int]]:
    """The first and the last of neighbours among `count`, longest first. All would be too many."""
    final = count - 1
    runs = {(0, final), *((n, n) for n in range(count)), *((n, n + 1) for n in range(final))}
    cuts = range(0, count, -(-count // MOST_CUTS))
    runs |= {(0, cut) for cut in cuts} | {(cut, final) for cut in cuts}
    return sorted(runs, key=lambda run: (run[0] - run[1], run[0]))
