"""A kernel's loop nests: the work of each, and the values that it keeps from trip to trip."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from tilewright import ir
from tilewright.analysis.effects import assigned, depends_only_on, exposed, has_loop
from tilewright.analysis.survey.outline import Outline
from tilewright.analysis.work import Site, runs_of
from tilewright.ir.walk import nodes_of, statements

BUSY = 1 / 3  # of the busiest nest's arithmetic


@dataclass(frozen=True, eq=False)
class Nest:
    """A serial loop with statements of its own, and the loops around it."""

    site: Site  # of the loop
    operations: float  # of one work-item, in all trips, but for those of the loops in it
    variables: frozenset[str]  # all that the kernel assigns

    @property
    def loop(self) -> ir.For | ir.While:
        assert isinstance(self.site.statement, ir.For | ir.While)
        return self.site.statement

    @property
    def name(self) -> str:
        """Empty if its trips can't be counted."""
        return self.loop.counter.name if isinstance(self.loop, ir.For) else ""

    @cached_property
    def is_innermost(self) -> bool:
        return not has_loop(self.loop.body)

    @cached_property
    def entries(self) -> float:
        """How often a work-item starts the loop."""
        return runs_of(self.site.around)

    @cached_property
    def trips(self) -> float:
        """Of all entries together."""
        return runs_of((*self.site.around, self.loop))

    @cached_property
    def length(self) -> float:
        """The trips of one entry, and at least one."""
        return max(self.trips / self.entries, 1) if self.entries > 0 else 1

    @cached_property
    def live(self) -> frozenset[str]:
        """The variables that a trip reads before it assigns them."""
        return self.variables & exposed(self.loop.body)

    @cached_property
    def carried(self) -> frozenset[str]:
        """Those of `live` that pass from trip to trip. The loop only reads the others."""
        return self.live.intersection(assigned(self.loop.body))

    @cached_property
    def temporaries(self) -> set[frozenset[str]]:
        """The variables of one trip that wait for a later statement, after each statement.

        One that is read only once is left out, as a compiler computes it where it is read.
        """
        first: dict[str, int] = {}
        reads: dict[str, list[int]] = defaultdict(list)
        for place, stmt in enumerate(statements(self.loop.body)):
            for node in nodes_of(stmt):
                if isinstance(node, ir.Var):
                    reads[node.name].append(place)
            if isinstance(stmt, ir.Assign) and stmt.target.name not in self.live:
                first.setdefault(stmt.target.name, place)
        spans = {name: range(at, reads[name][-1]) for name, at in first.items() if reads[name][1:]}
        starts = (span.start for span in spans.values())
        return {frozenset(name for name, span in spans.items() if at in span) for at in starts}


def nests_of(outline: Outline) -> list[Nest]:
    """The busiest comes first."""
    variables = frozenset(assigned(outline.kernel.body))
    return [Nest(site, operations, variables) for site, operations in _by_arithmetic(outline, -1)]


def busy_among(nests: list[Nest]) -> list[Nest]:
    """The busiest, and the other innermost loops that come near it."""
    near = (nest for nest in nests[1:] if nest.operations >= BUSY * nests[0].operations)
    return nests[:1] + [nest for nest in near if nest.is_innermost]


def outer_loop_of(outline: Outline) -> str:
    """The outermost serial loop with the most arithmetic, if every work-item reaches it."""
    for site, _ in _by_arithmetic(outline, 0)[:1]:
        tests = [stmt.condition for stmt in site.around if isinstance(stmt, ir.If)]
        edges_only = all(depends_only_on(test, outline.axes.keys()) for test in tests)
        if isinstance(loop := site.statement, ir.For) and loop.proceed == ir.TRUE and edges_only:
            return loop.counter.name
    return ""


def _by_arithmetic(outline: Outline, depth: int) -> list[tuple[Site, float]]:
    """The serial loops at this depth with all their arithmetic, the busiest first."""
    totals: dict[int, float] = defaultdict(float)
    for site in outline.sites:
        for loop in site.serial_loops[depth:][:1]:
            totals[id(loop)] += site.operations
    own = {id(site.statement): site for site in outline.sites}
    return sorted(((own[key], total) for key, total in totals.items()), key=lambda pair: -pair[1])
