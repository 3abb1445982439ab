"""What the planner needs to know about a specialised kernel, gathered once."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import prod

from tilewright import ir
from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.dependence import live_out, only_adds, sum_reductions
from tilewright.analysis.effects import (
    assigned,
    depends_only_on,
    exposed,
    has_loop,
    is_free,
    written_arrays,
)
from tilewright.analysis.indices.edges import interior_form
from tilewright.analysis.indices.facts import is_integer, regular_trips
from tilewright.analysis.indices.lengths import Reads
from tilewright.analysis.indices.polynomial import label
from tilewright.analysis.indices.sizes import as_configured
from tilewright.analysis.regions import Region, regions_of
from tilewright.analysis.sections import Section, covering_store, sections_of
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.analysis.work import Site, sites
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import expressions_of, loops_in, operands, statements

BUSY = 1 / 3  # of the hot loop's arithmetic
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


class Survey:
    def __init__(self, problem: ir.Problem, kernel: ir.Kernel) -> None:
        """`kernel` is the problem's, specialised. Its parts are listed at the configured sizes."""
        self.problem, self.kernel, self.priced = problem, kernel, as_configured(kernel)
        self.accesses = list(accesses(self.priced.body))
        self.sites = list(sites(self.priced.body))
        self.loops = {loop.counter.name: loop for loop in loops_in(self.priced.body)}
        counts = ((loop.counter.name, regular_trips(loop)) for loop in loops_in(kernel.body))
        self.open_loops = {name for name, count in counts if count and count.terms}
        self.axes = {
            name: self.trips(name)
            for name, loop in self.loops.items()
            if loop.binding is ir.Binding.ITEMS
        }
        if any(not self.trips(n) for n, loop in self.loops.items() if loop.binding.is_parallel):
            self.axes = {}  # It does nothing at these sizes.
        self.blocks = prod(
            self.trips(n) for n, loop in self.loops.items() if loop.binding is ir.Binding.BLOCKS
        )
        self.is_free = is_free(kernel)
        self.items = self.blocks * prod(self.axes.values())
        self.operations = sum(site.operations for site in self.sites)
        self.regions: list[Region] = regions_of(self.priced.body) if self.is_free else []
        self._access_counts = Counter(access.array for access in self.accesses)
        self._changed_in = cache(lambda loop: {loop, *assigned(self.loops[loop].body)})
        self.is_plain_sum = cache(self._is_plain_sum)
        self._written = written_arrays(kernel.body)

    def counter(self, name: str) -> ir.Var:
        return self.loops[name].counter

    def trips(self, name: str) -> int:
        """At the configured sizes; 0 where they alone don't decide."""
        return max(self.loops[name].fixed_trips or 0, 0)

    def outgrows(self, loop: str, chunk: int) -> bool:
        """Whether a loop may have more than one chunk."""
        return loop in self.open_loops or self.trips(loop) > chunk

    def ends_short(self, loop: str, chunk: int) -> bool:
        return loop in self.open_loops or bool(self.trips(loop) % chunk)

    def _by_arithmetic(self, depth: int) -> list[Site]:
        """The serial loops at this depth with all their arithmetic, the busiest first."""
        totals: dict[int, float] = defaultdict(float)
        for site in self.sites:
            for loop in site.serial_loops[depth:][:1]:
                totals[id(loop)] += site.operations
        own = {id(site.statement): site for site in self.sites}
        found = (replace(own[key], operations=total) for key, total in totals.items())
        return sorted(found, key=lambda site: -site.operations)

    @cached_property
    def busy_loops(self) -> list[Site]:
        """`hot`, and the other innermost loops that come near it."""
        found = self._by_arithmetic(-1)
        return found[:1] + [
            site
            for site in found[1:]
            if site.operations >= BUSY * found[0].operations and not has_loop(_body_of(site))
        ]

    @cached_property
    def hot(self) -> Site | None:
        """The innermost loop with the most arithmetic, and that arithmetic."""
        return self.busy_loops[0] if self.busy_loops else None

    @cached_property
    def main_loop(self) -> str:
        """`outer_loop`, if all work-items walk it alike."""
        return self.outer_loop if self.outer_loop and self.trips(self.outer_loop) else ""

    @cached_property
    def outer_loop(self) -> str:
        """The outermost serial loop with the most arithmetic, if every work-item reaches it."""
        found = self._by_arithmetic(0)
        if (
            not found
            or not isinstance(loop := found[0].statement, ir.For)
            or loop.proceed != ir.TRUE
        ):
            return ""
        tests = [stmt.condition for stmt in found[0].around if isinstance(stmt, ir.If)]
        edges_only = all(depends_only_on(test, self.axes.keys()) for test in tests)
        return loop.counter.name if edges_only else ""

    @cached_property
    def innermost_loops(self) -> list[str]:
        serial = (loop for loop in self.loops.values() if not loop.binding.is_parallel)
        return [loop.counter.name for loop in serial if not has_loop(loop.body)]

    def _is_plain_sum(self, name: str) -> bool:
        """Whether the trips of a serial loop may run in any order."""
        loop = self.loops[name]
        totals = sum_reductions(loop.body)
        if not totals or loop.proceed != ir.TRUE:
            return False
        exact = self.problem.relaxed or not any(scalar_of(t.type).is_float for t in totals)
        return exact and live_out(loop, self.priced.body) <= {total.name for total in totals}

    @cached_property
    def varying(self) -> Mapping[str, set[str]]:
        """For each axis, the variables that differ along it."""
        return {axis: varying_names(self.kernel.body, [axis]) for axis in self.axes}

    @cached_property
    def state(self) -> tuple[set[str], set[str]]:
        """The variables that the hot loop carries from trip to trip, and those it only reads."""
        return self.states[0] if self.hot else (set(), set())

    @cached_property
    def states(self) -> list[tuple[set[str], set[str]]]:
        """`state`, for each of `busy_loops`."""
        variables = assigned(self.kernel.body).keys()
        bodies = map(_body_of, self.busy_loops)
        found = ((exposed(body) & variables, assigned(body).keys()) for body in bodies)
        return [(live & changed, live - changed) for live, changed in found]

    @cached_property
    def widest_bytes(self) -> int:
        """The size of the widest value that differs between work-items, but for indices."""
        counters = self.loops.keys()
        varying = set().union(*self.varying.values())

        def sizes(expr: ir.Expr) -> Iterator[int]:
            is_edge_test = expr.type is ir.Scalar.BOOL and all(
                is_integer(side) and depends_only_on(side, counters) for side in operands(expr)
            )
            if varies(expr, varying) and not is_edge_test:
                yield scalar_of(expr.type).size
                for operand in () if isinstance(expr, ir.Load) else operands(expr):
                    yield from sizes(operand)

        values = [
            value
            for stmt in statements(self.kernel.body)
            for value in (
                [stmt.value] if isinstance(stmt, ir.Store | ir.Atomic) else expressions_of(stmt)
            )
        ]
        return max([4, *(size for value in values for size in sizes(value))])

    @cached_property
    def candidates(self) -> list[Candidate]:
        groups: dict[tuple[str, tuple[str, ...], bool], list[Access]] = defaultdict(list)
        for access in self.accesses:
            is_regular = access.is_affine and access.array not in self._own_arrays
            axes = tuple(axis for axis in self.axes if is_regular and self.stride(access, axis))
            groups[access.array, axes, is_regular].append(access)
        return [self._candidate(array, axes, group) for (array, axes, _), group in groups.items()]

    @cached_property
    def pieces(self) -> dict[str, list[Candidate]]:
        """For each candidate, the runs of regions during which a block might hold it.

        What is written stays from its first use to its last, since no other copy of it is right.
        """
        if len(self.regions) < 2:
            return {}
        return {whole.name: list(self._pieces_of(whole)) for whole in self.candidates}

    def _pieces_of(self, whole: Candidate) -> Iterator[Candidate]:
        """The longest comes first."""
        if whole.is_total or not (whole.sections or whole.is_own):
            yield whole
            return
        if whole.is_written:
            yield replace(whole, is_piece=True)
            return
        by_region = defaultdict(list)
        for access in whole.accesses:
            by_region[self._region_of(access)].append(access)
        used = sorted(by_region)
        items = {self.counter(axis) for axis in self.axes}
        for start, end in _runs(len(used)):
            first, last = used[start], used[end]
            group = [access for region in used[start : end + 1] for access in by_region[region]]
            yield replace(
                whole,
                accesses=tuple(group),
                sections=tuple(sections_of(group, lambda _: True, items)),
                loop=self._moving_with(self.regions[first].loop, group),
                first=first,
                last=last,
                is_piece=True,
            )

    def _region_of(self, access: Access) -> int:
        return self._region_numbers.get(id(access.statement), 0)

    @cached_property
    def _region_numbers(self) -> dict[int, int]:
        regions = enumerate(self.regions)
        return {id(stmt): n for n, region in regions for stmt in statements(region.body)}

    @cached_property
    def _reads(self) -> Reads:
        return Reads(self.kernel)

    @cached_property
    def _at_any_size(self) -> dict[int, Access]:
        return dict(zip(map(id, self.accesses), accesses(self.kernel.body), strict=True))

    @cached_property
    def _own_arrays(self) -> set[str]:
        return {b.name for b in self.kernel.buffers if b.space is ir.Space.PRIVATE and self.is_free}

    def stride(self, access: Access, loop: str) -> int | None:
        """How far an index moves per trip of a loop; None if not by a fixed amount."""
        counter = self.counter(loop)
        moving = self.varying[loop] if loop in self.axes else self._changed_in(loop)
        index = access.index.operand if isinstance(access.index, ir.Cast) else access.index
        form = access.form if access.is_affine else interior_form(index, access.facts)
        if any(atom != counter and varies(atom, moving) for atom in form.terms):
            return None
        return form.coefficient(counter)

    def _moving_with(self, loop: str, group: list[Access]) -> str:
        return loop if loop and all(self.counter(loop) in a.form.terms for a in group) else ""

    def _candidate(self, array: str, axes: tuple[str, ...], group: list[Access]) -> Candidate:
        items = {self.counter(axis) for axis in self.axes}
        is_all = len(group) == self._access_counts[array]
        is_written = array in self._written
        exact, obstacle = [self._at_any_size[id(access)] for access in group], ""
        if array not in self.problem.sizes:
            obstacle = "the kernel declares it itself"
        elif not self.is_free:
            obstacle = "the kernel's blocks are part of its meaning"
        elif not all(access.is_affine for access in (*group, *exact)):
            obstacle = "its index is not a sum of loop counters"
        elif any(a.facts.range(c)[1] >= 1 << 30 for a in group for c in a.form.terms):
            obstacle = "a loop over it has no known bound"
        sections = [] if obstacle else sections_of(exact, lambda _: True, items)
        if sections and is_written:
            if not (len(sections) == 1 and is_all and covering_store(sections[0], items)):
                obstacle = "work-items don't each write a whole part of it"
        elif not all(section.hull(self._reads) for section in sections):
            obstacle = "the sizes alone don't tell how much of it is read"
        growing = {c for s in sections for c, n in s.trips.items() if n.terms and c not in items}
        is_given = array in self.problem.sizes and array not in self.problem.absent
        is_total = self.is_free and is_given and is_all and only_adds(group)
        return Candidate(
            array,
            axes,
            tuple(group),
            () if obstacle else tuple(sections_of(group, lambda _: True, items)),
            obstacle,
            is_written,
            is_total,
            is_own=array in self._own_arrays,
            loop="" if is_written else self._moving_with(self.main_loop, group),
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


def _body_of(site: Site) -> ir.Body:
    assert isinstance(site.statement, ir.For | ir.While)
    return site.statement.body
