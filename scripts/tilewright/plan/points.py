"""Plans for a generated kernel: how many points run together, and where each keeps its arrays.

The costs are in cycles of a core or of a multiprocessor. Those of a GPU are not calibrated on one.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

from tilewright.analysis.work import runs_of, sites
from tilewright.backends import CpuTarget, CudaTarget, Target
from tilewright.backends.cpu.costs import CYCLES_PER_MS
from tilewright.backends.cuda.occupancy import MAX_REGISTERS_PER_THREAD, STATIC_SHARED_BYTES, WARP
from tilewright.backends.cuda.planning.roof import LAUNCH_MS
from tilewright.ir import Load, Problem, Scalar, Space, Store
from tilewright.ir.walk import expressions_of, subexpressions
from tilewright.plan.greedy import greedy_solutions
from tilewright.plan.ilp import solutions
from tilewright.plan.options import Allocation, Option, Solution
from tilewright.schedule.plans import CACHE, REGISTERS, SHARED, Placement, Plan, Shape
from tilewright.transforms.loops.points import Points, is_short

PLANS = 12
DOUBLE = Scalar.F64.size

COPIES = (1, 2, 3, 4)
OPERATION, LOAD, FROM_L2, MEMORY_BYTE = 0.5, 0.5, 1.0, 0.1

THREADS = (32, 64, 128)
RESIDENT_THREADS = 256  # which leaves each of them the most registers
WORKING_REGISTERS = 64
TABLE, IN_SHARED, IN_LOCAL = 1.0, 2.0, 4.0  # a warp's access; local memory writes through to L2
LATENCY = 1.5  # so few warps hide only part of it


def point_plans(problem: Problem, target: Target, planner: str = "ilp") -> list[Plan]:
    """There are none for a `dsp`, which runs the general mapping."""
    model = _Model(problem)
    if isinstance(target, CpuTarget):
        options = [model.on_cpu(target, target.vector_bytes // DOUBLE, n) for n in COPIES]
        general = model.on_cpu(target, 1, 1)
    elif isinstance(target, CudaTarget):
        unrolling = [False, True] if is_short(problem.kernel) else [False]
        options = [model.on_gpu(target, *choice) for choice in product(THREADS, unrolling)]
        general = model.on_gpu(target, problem.launch.threads_per_block, unrolling[-1])
        general = replace(general, capacities={**general.capacities, SHARED: 0})
    else:
        return []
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
    for array, (allocation,) in solution.placed.items():
        saving = (solution.option.allocations[array][0].ms - allocation.ms) / solution.ms
        reason = f"the model expects the kernel to take {saving:.0%} longer without this"
        if allocation.level == CACHE:
            reason = "each point's own copy is left to the compiler in this plan"
        yield Placement(array, array, allocation.level, allocation.bytes, reason)


class _Model:
    def __init__(self, problem: Problem) -> None:
        kernel, points = problem.kernel, Points.of(problem.kernel)
        self.axis, self.operations = points.point.name, points.operations
        self.points = max(problem.launch.blocks * problem.launch.threads_per_block, 1)
        self.argument_bytes = DOUBLE * sum(problem.sizes.values())
        self.accesses: Counter[str] = Counter()
        for site in sites(points.work):
            nodes = (n for root in expressions_of(site.statement) for n in subexpressions(root))
            for node in (site.statement, *nodes):
                if isinstance(node, Load | Store):
                    self.accesses[node.array] += round(runs_of(site.around))
        self.own_bytes = {
            b.name: DOUBLE * (b.size or 0) for b in kernel.buffers if b.space is Space.PRIVATE
        }
        tables = (b.name for b in kernel.buffers if b.space is Space.CONSTANT)
        self.table_loads = sum(self.accesses[name] for name in tables)

    def on_cpu(self, target: CpuTarget, lanes: int, copies: int) -> Option:
        """Copies share the loads of tables, but their arrays compete for the first cache."""
        ms_per_cycle = self.points / (lanes * target.cores * CYCLES_PER_MS)
        cycles = self.operations * OPERATION + self.table_loads * LOAD / copies
        streaming = self.argument_bytes * MEMORY_BYTE / (target.cores * CYCLES_PER_MS)
        footprint = sum(self.own_bytes.values()) * lanes * copies
        each = LOAD + FROM_L2 * max(1 - target.l1_bytes / max(footprint, 1), 0)
        allocations = {
            array: (Allocation(CACHE, self.accesses[array] * each * ms_per_cycle),)
            for array in self.own_bytes
        }
        return Option(
            Shape(self.axis, lanes, copies), cycles * ms_per_cycle + streaming, {}, allocations
        )

    def on_gpu(self, target: CudaTarget, threads: int, unrolled: bool) -> Option:
        """Only unrolled loops know their indices, and so can keep an array in registers."""
        resident = RESIDENT_THREADS // threads
        ms_per_cycle = self.points / WARP / target.multiprocessors / (target.clock_ghz * 1e6)
        cycles = self.operations * WARP / target.float64_lanes * LATENCY
        cycles += 0 if unrolled else self.table_loads * TABLE
        ms = LAUNCH_MS + cycles * ms_per_cycle
        ms += self.argument_bytes / (target.memory_gb_per_s * 1e6)
        shared = target.shared_per_multiprocessor // resident - target.shared_reserved
        capacities = {
            SHARED: min(shared, STATIC_SHARED_BYTES),
            REGISTERS: 4 * (MAX_REGISTERS_PER_THREAD - WORKING_REGISTERS),
        }
        allocations = {}
        for array, size in self.own_bytes.items():
            each = self.accesses[array] * ms_per_cycle
            in_memory = (
                Allocation(CACHE, each * IN_LOCAL),
                Allocation(SHARED, each * IN_SHARED, size * threads),
            )
            allocations[array] = (*in_memory, *[Allocation(REGISTERS, 0.0, size)] * unrolled)
        shape = Shape(self.axis, threads, resident=resident, slide="tables" * unrolled)
        return Option(shape, ms, capacities, allocations)
