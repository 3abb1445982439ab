"""A scheduler offers the planner its choices, and writes the recipes that carry out a plan."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Generic

from tilewright.analysis.survey import Survey
from tilewright.backends.interface.target import T
from tilewright.ir import Problem
from tilewright.plan.models import Wanted
from tilewright.plan.options import Option
from tilewright.plan.planner import best_plans
from tilewright.plan.points import PointWork, point_plans
from tilewright.schedule.plans import Plan
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.tiling import Schedule
from tilewright.schedule.variants import KnobValues, Variant, ranked_variants, variants_of


class Scheduler(ABC, Generic[T]):
    def __init__(self, target: T) -> None:
        self.target, self.device = target, target.device

    @abstractmethod
    def options(self, survey: Survey, wanted: Wanted) -> Iterable[Option]:
        """The wanted shapes, each with what every section would cost under it."""

    @abstractmethod
    def general_ms(self, survey: Survey) -> float:
        """The predicted time of the general mapping."""

    @abstractmethod
    def schedules(self, survey: Survey, plan: Plan) -> Iterable[Schedule]:
        """One for each setting of the knobs that is worth measuring, the likeliest first."""

    def point_options(self, work: PointWork) -> tuple[list[Option], Option] | None:
        """For a generated kernel: the choices, and the general mapping as one."""
        return None

    def point_recipes(self, plan: Plan) -> Iterable[tuple[Recipe, KnobValues]]:
        return ()

    def plans(self, problem: Problem, planner: str = "ilp") -> list[Plan]:
        if problem.kernel.language != "generated":
            return best_plans(problem, self, planner=planner)
        offer = self.point_options(PointWork(problem))
        return point_plans(*offer, planner) if offer else []

    def variants(self, problem: Problem, plans: Sequence[Plan]) -> list[Variant]:
        """The general mapping, and then the most promising."""
        if problem.kernel.language == "generated":
            return ranked_variants(plans, self.point_recipes)
        return variants_of(problem, plans, self)
