"""Tile shapes, costs and recipes on a DSP. A generated kernel gets only the general mapping."""

from collections.abc import Iterable, Iterator

from tilewright.analysis.survey import Survey
from tilewright.analysis.work import runs_of
from tilewright.backends.cpu.schedule import CpuSchedule
from tilewright.backends.dsp.costs import TILE, Costs, dsp_shapes
from tilewright.backends.dsp.target import DspTarget
from tilewright.backends.interface.scheduler import Scheduler
from tilewright.diagnostics import KernelError
from tilewright.ir import Problem
from tilewright.plan.footprints import Footprints
from tilewright.plan.models import Wanted
from tilewright.plan.options import Option
from tilewright.schedule.plans import SCALAR_SCRATCHPAD, Plan
from tilewright.schedule.steps import common as steps
from tilewright.schedule.steps.common import Step
from tilewright.schedule.tiling import Knobs, Schedule


class DspScheduler(Scheduler[DspTarget]):
    def plans(self, problem: Problem, planner: str = "ilp") -> list[Plan]:
        _require_kernel(problem)
        return super().plans(problem, planner)

    def leading_plans(self, problem: Problem, any_size: bool, count: int) -> list[Plan]:
        _require_kernel(problem)
        return super().leading_plans(problem, any_size, count)

    def options(self, survey: Survey, wanted: Wanted) -> Iterator[Option]:
        footprints = Footprints(survey)
        for shape in filter(wanted, dsp_shapes(survey, self.target)):
            yield Costs(survey, footprints, self.target, shape).option()

    def general_ms(self, survey: Survey) -> float:
        """The scalar unit alone, on main memory."""
        accesses = sum(runs_of(access.around) for access in survey.accesses)
        cycles = survey.items * (survey.operations + accesses * self.target.memory_cycles + TILE)
        return cycles / (1000 * self.target.clock_mhz)

    def schedules(self, survey: Survey, plan: Plan) -> Iterable[Schedule]:
        # Nothing is timed here, so nothing could choose among other knobs.
        return [DspSchedule(survey, plan, Knobs())]


def _require_kernel(problem: Problem) -> None:
    if problem.kernel.is_program:
        raise KernelError(
            f"`{problem.kernel.name}` is a program, and `dsp` runs only single kernels",
            hint="Tune it for `cpu` or `cuda`, or give each of its kernels an entry.",
        )


class DspSchedule(CpuSchedule):
    """A CPU's recipe, with transfers in place of copies."""

    def steps(self) -> Iterator[Step]:
        yield from (step for step in super().steps() if not isinstance(step, steps.VectoriseCopies))
        if not any(candidate.sections for candidate in self.moved):
            return
        yield steps.Transfer()
        for candidate in self.moved:
            if self.levels[candidate.name] == SCALAR_SCRATCHPAD:
                yield steps.KeepScalar(candidate.array)
        if self.shape.rotating:
            yield steps.Rotate()
