"""Tile shapes, costs and recipes on a DSP. A generated kernel gets only the general mapping."""

from collections.abc import Iterable

from tilewright.analysis.survey import Survey
from tilewright.backends.dsp.costs import dsp_options, general_ms
from tilewright.backends.dsp.schedule import DspSchedule
from tilewright.backends.dsp.target import DspTarget
from tilewright.backends.interface.scheduler import Scheduler
from tilewright.plan.models import Wanted
from tilewright.plan.options import Option
from tilewright.schedule.plans import Plan
from tilewright.schedule.tiling import Knobs, Schedule


class DspScheduler(Scheduler[DspTarget]):
    def options(self, survey: Survey, wanted: Wanted) -> Iterable[Option]:
        return dsp_options(survey, self.target, wanted)

    def general_ms(self, survey: Survey) -> float:
        return general_ms(survey, self.target)

    def schedules(self, survey: Survey, plan: Plan) -> Iterable[Schedule]:
        # Nothing is timed here, so nothing could choose among other knobs.
        return [DspSchedule(survey, plan, Knobs())]
