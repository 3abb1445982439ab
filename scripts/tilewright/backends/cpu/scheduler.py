"""Tile shapes, costs and recipes on a processor."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from tilewright.analysis.survey import Survey
from tilewright.backends.cpu.costs.knobs import cpu_knobs
from tilewright.backends.cpu.costs.options import RegisterTile, cpu_options
from tilewright.backends.cpu.costs.tiles import CYCLES_PER_MS
from tilewright.backends.cpu.programs.costs import ProgramCosts
from tilewright.backends.cpu.schedule import CpuSchedule
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.interface.scheduler import SITE_PLANS, Scheduler
from tilewright.ir import Problem
from tilewright.plan.footprints import Footprints
from tilewright.plan.models import Wanted
from tilewright.plan.options import Allocation, Option
from tilewright.plan.points import DOUBLE, PointWork
from tilewright.plan.programs.offers import Offer
from tilewright.plan.programs.survey import ProgramSurvey
from tilewright.schedule.ordering import varied_first
from tilewright.schedule.plans import CACHE, Plan
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.shapes import Shape, Tiling
from tilewright.schedule.steps.common import Jam, Vectorise
from tilewright.schedule.steps.points import TilePoints, UnrollTables
from tilewright.schedule.tiling import Schedule
from tilewright.schedule.variants import KnobValues, Variant
from tilewright.transforms.loops.points import COPY, LANE

# For a generated kernel. Its costs are in cycles of a core.
_COPIES = (1, 2, 3, 4)
_PREFETCH_TILES = (2, 0, 8)
_OPERATION, _LOAD, _FROM_L2, _MEMORY_BYTE = 0.5, 0.5, 1.0, 0.1


class CpuScheduler(Scheduler[CpuTarget]):
    def options(self, survey: Survey, wanted: Wanted) -> Iterator[Option]:
        return cpu_options(Footprints(survey), self.target, wanted)

    def general_ms(self, survey: Survey) -> float:
        """One vector at a time, nothing staged."""
        lanes = self.target.vector_bytes // survey.lane_bytes
        shape = Shape.over(Tiling(next(reversed(survey.axes)), lanes, tiles=2))
        option = RegisterTile(Footprints(survey), self.target, shape).option(shape)
        return option.ms + sum(allocations[0].ms for allocations in option.allocations.values())

    def schedules(self, survey: Survey, plan: Plan) -> Iterable[Schedule]:
        return (CpuSchedule(survey, plan, knobs) for knobs in cpu_knobs(survey, plan, self.target))

    def variants(self, problem: Problem, plans: Sequence[Plan]) -> list[Variant]:
        general, *others = super().variants(problem, plans)
        return [general, *(others if problem.kernel.is_program else varied_first(others))]

    def group_offers(self, survey: ProgramSurvey) -> Iterable[Offer]:
        return ProgramCosts(survey, self.target).offers()

    def banded_recipes(self, problem: Problem) -> list[Variant]:
        """For a launch in a wavefront, the best first."""
        from tilewright.backends.cpu.programs.scheduler import BandedScheduler  # It imports this.

        banded = BandedScheduler(self.target)
        return banded.variants(problem, banded.kernel_plans(problem, "ilp", SITE_PLANS))[1:]

    def point_options(self, work: PointWork) -> tuple[list[Option], Option]:
        lanes = self.target.vector_bytes // DOUBLE
        return [self._points(work, lanes, n) for n in _COPIES], self._points(work, lanes, 1)

    def _points(self, work: PointWork, lanes: int, copies: int) -> Option:
        """Copies share the loads of tables, but their arrays compete for the first cache."""
        cpu = self.target
        ms_per_cycle = work.points / (lanes * cpu.cores * CYCLES_PER_MS)
        cycles = work.operations * _OPERATION + work.table_loads * _LOAD / copies
        streaming = work.argument_bytes * _MEMORY_BYTE / (cpu.cores * CYCLES_PER_MS)
        footprint = sum(work.own_bytes.values()) * lanes * copies
        each = _LOAD + _FROM_L2 * max(1 - cpu.l1_bytes / max(footprint, 1), 0)
        allocations = {
            array: (Allocation(CACHE, work.accesses[array] * each * ms_per_cycle),)
            for array in work.own_bytes
        }
        ms = cycles * ms_per_cycle + streaming
        return Option(Shape.over(Tiling(work.axis, lanes, copies)), ms, {}, allocations)

    def point_recipes(self, plan: Plan) -> Iterator[tuple[Recipe, KnobValues]]:
        shape = plan.tiling()
        for unroll, ahead in product((1, 2), _PREFETCH_TILES):
            recipe = (
                TilePoints(shape.lanes, shape.copies, ahead),
                Vectorise(LANE, shape.lanes),
                Jam(COPY),
                *[UnrollTables(unroll)] * (unroll > 1),
            )
            yield recipe, {"unroll": unroll, "prefetch": ahead}
