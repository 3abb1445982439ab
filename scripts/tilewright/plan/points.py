"""Plans for a generated kernel: how many points run together, and where each keeps its arrays."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from tilewright.analysis.work import runs_of, sites
from tilewright.ir import Load, Problem, Scalar, Space, Store
from tilewright.ir.walk import expressions_of, subexpressions
from tilewright.plan.greedy import greedy_solutions
from tilewright.plan.options import Option, Solution
from tilewright.plan.ranking import solutions
from tilewright.records.results import Placement
from tilewright.schedule.plans import CACHE, Plan
from tilewright.transforms.loops.points import operations_of, points_of
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import Symbols

PLANS = 12
DOUBLE = Scalar.F64.size


def point_plans(options: Sequence[Option], general: Option, planner: str) -> list[Plan]:
    if planner == "none":
        options = [option.leaving(option.allocations) for option in options]
    found = solutions(options) if planner == "ilp" else greedy_solutions(options)
    general_ms = next(greedy_solutions([general])).ms
    return [
        Plan(
            rank,
            solution.option.shape.stated(),
            tuple(_placements(solution)),
            solution.ms,
            solution.status,
            solution.gap,
            general_ms,
            planner,
            capacities=dict(solution.option.capacities),
        )
        for rank, solution in enumerate(islice(found, PLANS))
    ]


def _placements(solution: Solution) -> Iterator[Placement]:
    for array, (alloc,) in solution.placed.items():
        saving = (solution.option.allocations[array][0].ms - alloc.ms) / solution.ms
        reason = f"the model expects the kernel to take {saving:.0%} longer without this"
        if alloc.level == CACHE:
            reason = "each point's own copy is left to the compiler in this plan"
        yield Placement(array, array, alloc.level, alloc.bytes, reason)


class PointWork:
    """What a generated kernel does for each point, for a backend to price."""

    def __init__(self, problem: Problem, symbols: Symbols) -> None:
        kernel, points = problem.kernel, points_of(specialise(problem, symbols))
        self.axis, self.operations = points.counter.name, operations_of(points.body)
        self.points = max(problem.launch.blocks * problem.launch.threads_per_block, 1)
        self.problem = problem
        self.argument_bytes = DOUBLE * sum(problem.sizes.values())
        self.accesses: Counter[str] = Counter()
        for site in sites(points.body):
            nodes = (n for root in expressions_of(site.statement) for n in subexpressions(root))
            for node in (site.statement, *nodes):
                if isinstance(node, Load | Store):
                    self.accesses[node.array] += round(runs_of(site.around))
        self.own_bytes = {
            b.name: DOUBLE * (b.size or 0) for b in kernel.buffers if b.space is Space.PRIVATE
        }
        tables = (b.name for b in kernel.buffers if b.space is Space.CONSTANT)
        self.table_loads = sum(self.accesses[name] for name in tables)
