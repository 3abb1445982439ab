"""What the planner needs to know about a specialised kernel, gathered once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod

from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.dependence import only_adds, outlives, sums_of
from tilewright.analysis.edges import interior_form
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    exposed,
    has_loop,
    variables_in,
    written_arrays,
)
from tilewright.analysis.sections import Section, covering_store, sections_of
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.analysis.work import Site, sites
from tilewright.ir import (
    TRUE,
    Atomic,
    Binding,
    Cast,
    Const,
    Expr,
    For,
    If,
    Kernel,
    Load,
    Problem,
    Store,
    Var,
    While,
)
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import expressions_of, operands, statements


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

    @property
    def name(self) -> str:
        return f"{self.array}[{', '.join(self.axes)}]" if self.axes else self.array

    @property
    def element_bytes(self) -> int:
        return self.accesses[0].type.size


class Survey:
    def __init__(self, problem: Problem, kernel: Kernel) -> None:
        """`kernel` is the problem's, specialised."""
        self.problem, self.kernel = problem, kernel
        self.accesses = list(accesses(kernel.body))
        self.sites = list(sites(kernel.body))
        loops = [stmt for stmt in statements(kernel.body) if isinstance(stmt, For)]
        self.loops = {loop.counter.name: loop for loop in loops}
        self.axes = {
            name: self.trips(name)
            for name, loop in self.loops.items()
            if loop.binding is Binding.ITEMS
        }
        self.blocks = prod(
            self.trips(n) for n, loop in self.loops.items() if loop.binding is Binding.BLOCKS
        )
        self.is_free = all(loop.binding is not Binding.BLOCKS for loop in loops)
        self.items = self.blocks * prod(self.axes.values())
        self.operations = sum(site.operations for site in self.sites)

    def counter(self, name: str) -> Var:
        return self.loops[name].counter

    def trips(self, name: str) -> int:
        """0 where the count is not fixed."""
        loop = self.loops[name]
        return (
            int(loop.count.value) if isinstance(loop.count, Const) and loop.proceed == TRUE else 0
        )

    def _busiest(self, depth: int) -> tuple[For | While, float] | None:
        totals: dict[int, float] = defaultdict(float)
        loops = {}
        for site in self.sites:
            for loop in site.serial_loops[depth:][:1]:
                totals[id(loop)] += site.operations
                loops[id(loop)] = loop
        key = max(totals, key=totals.__getitem__, default=None)
        return None if key is None else (loops[key], totals[key])

    @cached_property
    def hot(self) -> Site | None:
        """The innermost loop with the most arithmetic, and that arithmetic."""
        if not (found := self._busiest(-1)):
            return None
        around = next(site.around for site in self.sites if site.statement is found[0])
        return Site(found[0], around, found[1])

    @cached_property
    def main_loop(self) -> str:
        """`outer_loop`, if all work-items walk it alike."""
        return self.outer_loop if self.outer_loop and self.trips(self.outer_loop) else ""

    @cached_property
    def outer_loop(self) -> str:
        """The outermost serial loop with the most arithmetic, if every work-item reaches it."""
        found = self._busiest(0)
        if not found or not isinstance(loop := found[0], For) or loop.proceed != TRUE:
            return ""
        around = next(site.around for site in self.sites if site.statement is loop)
        tests = [stmt.condition for stmt in around if isinstance(stmt, If)]
        edges_only = all(not arrays_in(t) and variables_in(t) <= self.axes.keys() for t in tests)
        return loop.counter.name if edges_only else ""

    @cached_property
    def innermost_loops(self) -> list[str]:
        serial = (loop for loop in self.loops.values() if not loop.binding.is_parallel)
        return [loop.counter.name for loop in serial if not has_loop(loop.body)]

    def is_plain_sum(self, name: str) -> bool:
        """Whether the trips of a serial loop may run in any order."""
        loop = self.loops[name]
        totals = sums_of(loop.body)
        if not totals or loop.proceed != TRUE:
            return False
        exact = self.problem.relaxed or not any(scalar_of(t.type).is_float for t in totals)
        return exact and outlives(loop, self.kernel.body) <= {total.name for total in totals}

    @cached_property
    def varying(self) -> Mapping[str, set[str]]:
        """For each axis, the variables that differ along it."""
        return {axis: varying_names(self.kernel.body, [axis]) for axis in self.axes}

    @cached_property
    def state(self) -> tuple[set[str], set[str]]:
        """The variables that the hot loop carries from trip to trip, and those it only reads."""
        if not self.hot:
            return set(), set()
        assert isinstance(self.hot.statement, For | While)
        body = self.hot.statement.body
        live = exposed(body) & assigned(self.kernel.body).keys()
        return live & assigned(body).keys(), live - assigned(body).keys()

    @cached_property
    def widest_bytes(self) -> int:
        """The size of the widest value that differs between work-items, addresses aside."""
        varying = set().union(*self.varying.values())

        def sizes(expr: Expr) -> Iterator[int]:
            if varies(expr, varying):
                yield scalar_of(expr.type).size
                for operand in () if isinstance(expr, Load) else operands(expr):
                    yield from sizes(operand)

        values = [
            value
            for stmt in statements(self.kernel.body)
            for value in (
                [stmt.value] if isinstance(stmt, Store | Atomic) else expressions_of(stmt)
            )
        ]
        return max([4, *(size for value in values for size in sizes(value))])

    @cached_property
    def candidates(self) -> list[Candidate]:
        groups: dict[tuple[str, tuple[str, ...], bool], list[Access]] = defaultdict(list)
        for access in self.accesses:
            axes = tuple(axis for axis in self.axes if self.stride(access, axis) != 0)
            groups[access.array, axes if access.is_affine else (), access.is_affine].append(access)
        return [self._candidate(array, axes, group) for (array, axes, _), group in groups.items()]

    def stride(self, access: Access, loop: str) -> int | None:
        """How far an index moves per trip of a loop; None if not by a fixed amount."""
        counter = self.counter(loop)
        moving = (
            self.varying[loop] if loop in self.axes else {loop, *assigned(self.loops[loop].body)}
        )
        index = access.index.operand if isinstance(access.index, Cast) else access.index
        form = access.form if access.is_affine else interior_form(index, access.facts)
        if any(atom != counter and varies(atom, moving) for atom in form.terms):
            return None
        return form.coefficient(counter)

    def moves_with_main_loop(self, candidate: Candidate) -> bool:
        if not self.main_loop or candidate.is_written:
            return False
        return all(self.counter(self.main_loop) in a.form.terms for a in candidate.accesses)

    def _candidate(self, array: str, axes: tuple[str, ...], group: list[Access]) -> Candidate:
        items = {self.counter(axis) for axis in self.axes}
        everywhere = [access for access in self.accesses if access.array == array]
        is_written = array in written_arrays(self.kernel.body)
        sections: list[Section] = []
        if array not in self.problem.sizes:
            obstacle = "the kernel declares it itself"
        elif not self.is_free:
            obstacle = "the kernel's blocks are part of its meaning"
        elif not group[0].is_affine:
            obstacle = "its index is not a sum of loop counters"
        elif any(a.facts.range(c)[1] >= 1 << 30 for a in group for c in a.form.terms):
            obstacle = "a loop over it has no known bound"
        else:
            sections = sections_of(group, lambda _: True, items)
            whole = len(sections) == 1 and len(group) == len(everywhere)
            private = not is_written or (whole and covering_store(sections[0], items))
            obstacle = "" if private else "work-items don't each write a whole part of it"
        is_total = (
            self.is_free
            and array in self.problem.sizes
            and len(group) == len(everywhere)
            and only_adds(group)
        )
        return Candidate(
            array,
            axes,
            tuple(group),
            () if obstacle else tuple(sections),
            obstacle,
            is_written,
            is_total,
        )
