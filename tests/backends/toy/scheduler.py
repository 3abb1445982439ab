from tilewright.backends.interface.scheduler import Scheduler
from tilewright.plan.options import Allocation, Option
from tilewright.schedule.plans import CACHE
from tilewright.schedule.shapes import Shape, Tiling
from tilewright.schedule.steps.common import Bind, Split
from tilewright.schedule.tiling import Knobs, Schedule


class Blocks(Schedule):
    def steps(self):
        yield Split(self.shape.first.axis, self.shape.first.tiles, "block")
        yield Bind(("block",), "blocks")


class ToyScheduler(Scheduler):
    def options(self, survey, wanted):
        (axis,) = survey.axes
        in_place = {section.name: (Allocation(CACHE, 0.25),) for section in survey.candidates}
        return [Option(Shape.over(Tiling(axis, tiles=self.target.block)), 0.5, {}, in_place)]

    def general_ms(self, survey):
        return 3.0

    def schedules(self, survey, plan):
        return [Blocks(survey, plan, Knobs())]
