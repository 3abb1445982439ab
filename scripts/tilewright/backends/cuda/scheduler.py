"""Tile shapes, costs and recipes on a GPU."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from tilewright.analysis.banks import WIDEST_ACCESS_BYTES
from tilewright.analysis.survey import Survey
from tilewright.backends.cuda.occupancy import MAX_REGISTERS_PER_THREAD, STATIC_SHARED_BYTES
from tilewright.backends.cuda.planning.costs import cuda_options, general_ms
from tilewright.backends.cuda.planning.programs import group_offers
from tilewright.backends.cuda.planning.roof import LAUNCH_MS
from tilewright.backends.cuda.planning.schedule import CudaSchedule, cuda_knobs
from tilewright.backends.cuda.planning.warp_plans import with_warp_plans
from tilewright.backends.cuda.planning.warp_variants import with_warp_variants
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.interface.scheduler import Scheduler
from tilewright.ir import WARP_SIZE, Problem
from tilewright.plan.models import Wanted
from tilewright.plan.options import Allocation, Option
from tilewright.plan.points import PointWork
from tilewright.plan.programs.offers import Offer
from tilewright.plan.programs.survey import ProgramSurvey
from tilewright.schedule.plans import CACHE, REGISTERS, SHARED, Plan, specialises_warps
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.shapes import Shape, Tiling
from tilewright.schedule.steps.points import KeepShared, ThreadPoints, UnrollTables
from tilewright.schedule.tiling import Schedule
from tilewright.schedule.variants import KnobValues, Variant
from tilewright.transforms.loops.points import is_short

# For a generated kernel. Its costs are in cycles of a multiprocessor; no GPU has calibrated them.
_THREADS = (32, 64, 128)
_RESIDENT_THREADS = 256  # which leaves each of them the most registers
_WORKING_REGISTERS = 64
_TABLE, _IN_SHARED, _IN_LOCAL = 1.0, 2.0, 4.0  # a warp's access; local memory writes through to L2
_LATENCY = 1.5  # so few warps hide only part of it


class CudaScheduler(Scheduler[CudaTarget]):
    alignment = WIDEST_ACCESS_BYTES

    def options(self, survey: Survey, wanted: Wanted) -> Iterable[Option]:
        return cuda_options(survey, self.target, wanted)

    def general_ms(self, survey: Survey) -> float:
        return general_ms(survey, self.target)

    def schedules(self, survey: Survey, plan: Plan) -> Iterable[Schedule]:
        return (CudaSchedule(survey, plan, knobs) for knobs in cuda_knobs(survey, plan))

    def group_offers(self, survey: ProgramSurvey) -> Iterable[Offer]:
        return group_offers(survey, self.target)

    def plans(self, problem: Problem, planner: str = "ilp") -> list[Plan]:
        if problem.kernel.is_program:
            return super().plans(problem, planner)
        problem = self.target.native(problem)
        return with_warp_plans(problem, self.target, super().plans(problem, planner))

    def leading_plans(self, problem: Problem, any_size: bool, count: int) -> list[Plan]:
        plans = super().leading_plans(problem, any_size, count)
        return plans if problem.kernel.is_program else with_warp_plans(problem, self.target, plans)

    def variants(self, problem: Problem, plans: Sequence[Plan]) -> list[Variant]:
        if problem.kernel.is_program:
            return super().variants(problem, plans)
        tiled = [plan for plan in plans if not specialises_warps(plan)]
        return with_warp_variants(plans, super().variants(self.target.native(problem), tiled))

    def point_options(self, work: PointWork) -> tuple[list[Option], Option]:
        unrolling = [False, True] if is_short(work.problem.kernel) else [False]
        options = [self._points(work, *choice) for choice in product(_THREADS, unrolling)]
        general = self._points(work, work.problem.launch.threads_per_block, unrolling[-1])
        return options, replace(general, capacities={**general.capacities, SHARED: 0})

    def _points(self, work: PointWork, threads: int, unrolled: bool) -> Option:
        """Only unrolled loops know their indices, and so can keep an array in registers."""
        gpu, resident = self.target, _RESIDENT_THREADS // threads
        ms_per_cycle = work.points / WARP_SIZE / gpu.multiprocessors / (gpu.clock_ghz * 1e6)
        cycles = work.operations * WARP_SIZE / gpu.float64_lanes * _LATENCY
        cycles += 0 if unrolled else work.table_loads * _TABLE
        ms = LAUNCH_MS + cycles * ms_per_cycle
        ms += work.argument_bytes / (gpu.memory_gb_per_s * 1e6)
        shared = gpu.shared_per_multiprocessor // resident - gpu.shared_reserved
        capacities = {
            SHARED: min(shared, STATIC_SHARED_BYTES),
            REGISTERS: 4 * (MAX_REGISTERS_PER_THREAD - _WORKING_REGISTERS),
        }
        allocations = {}
        for array, size in work.own_bytes.items():
            each = work.accesses[array] * ms_per_cycle
            local = Allocation(CACHE, each * _IN_LOCAL)
            in_shared = Allocation(SHARED, each * _IN_SHARED, size * threads)
            allocations[array] = (local, in_shared, *[Allocation(REGISTERS, 0.0, size)] * unrolled)
        shape = Shape.over(Tiling(work.axis, threads), resident=resident)
        shape = shape.with_loop("tables", slide=unrolled)
        return Option(shape, ms, capacities, allocations)

    def point_recipes(self, plan: Plan) -> Iterator[tuple[Recipe, KnobValues]]:
        shape = plan.tiling()
        shared = [KeepShared(p.array) for p in plan.placements if p.level == SHARED]
        for unroll in (0,) if shape.sliding else (4, 2):
            yield (ThreadPoints(shape.lanes), *shared, UnrollTables(unroll)), {"unroll": unroll}
