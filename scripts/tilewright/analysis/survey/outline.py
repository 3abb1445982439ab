"""A specialised kernel's axes, loops and accesses, on which both parts of a survey build."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from math import prod

from tilewright import ir
from tilewright.analysis.accesses import Access, accesses, statements_in_context
from tilewright.analysis.carried.reductions import Carried
from tilewright.analysis.carried.spreading import carried_across_lanes
from tilewright.analysis.dependence import live_out, sum_reductions
from tilewright.analysis.effects import (
    assigned,
    depends_only_on,
    has_loop,
    is_free,
)
from tilewright.analysis.indices.edges import interior_form
from tilewright.analysis.indices.facts import Facts, is_integer, regular_trips
from tilewright.analysis.indices.sizes import as_configured
from tilewright.analysis.regions import Region, regions_of
from tilewright.analysis.survey.widths import lane_bytes
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.analysis.work import sites
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import expressions_of, loops_in, operands, statements


class Outline:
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
        self._changed_in = cache(lambda loop: {loop, *assigned(self.loops[loop].body)})
        self.is_plain_sum = cache(self._is_plain_sum)
        self.spreadable = cache(self._spreadable)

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

    def stride(self, access: Access, loop: str) -> int | None:
        """How far an index moves per trip of a loop; None if not by a fixed amount."""
        counter = self.counter(loop)
        moving = self.varying[loop] if loop in self.axes else self._changed_in(loop)
        index = access.index.operand if isinstance(access.index, ir.Cast) else access.index
        form = access.form if access.is_affine else interior_form(index, access.facts)
        if any(atom != counter and varies(atom, moving) for atom in form.terms):
            return None
        return form.coefficient(counter)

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

    def _spreadable(self, name: str) -> Carried | None:
        """What a serial loop carries, if its trips may be the lanes of vectors at any size."""
        body, relaxed = self.kernel.body, self.problem.relaxed
        found = (
            carried_across_lanes(stmt, body, facts, relaxed=relaxed)
            for stmt, _, facts in statements_in_context(body, Facts())
            if isinstance(stmt, ir.For) and stmt.counter.name == name
        )
        carried, *copies = found
        return (
            None
            if any(isinstance(it, str) for it in copies) or isinstance(carried, str)
            else carried
        )

    @cached_property
    def varying(self) -> Mapping[str, set[str]]:
        """For each axis, the variables that differ along it."""
        return {axis: varying_names(self.kernel.body, [axis]) for axis in self.axes}

    @cached_property
    def lane_bytes(self) -> int:
        """The size of the numbers for which a CPU's lanes are counted."""
        varying = set().union(*self.varying.values())
        return self.problem.lane_bytes or lane_bytes(self.sites, lambda expr: varies(expr, varying))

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
