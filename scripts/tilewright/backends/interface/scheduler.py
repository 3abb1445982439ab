"""A scheduler offers the planner its choices, and writes the recipes that carry out a plan."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import ClassVar, Generic

from tilewright.analysis.survey import Survey
from tilewright.backends.interface.target import T
from tilewright.ir import Problem
from tilewright.plan.models import Wanted
from tilewright.plan.options import Option
from tilewright.plan.planner import PLANS, best_of_both, best_plans
from tilewright.plan.points import PointWork, point_plans
from tilewright.plan.programs.offers import BANDED, Offer
from tilewright.plan.programs.planner import program_plans
from tilewright.plan.programs.survey import ProgramSurvey
from tilewright.plan.programs.variants import first_variants, program_variants
from tilewright.schedule.plans import INFEASIBLE, Plan
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.tiling import Schedule
from tilewright.schedule.variants import KnobValues, Variant, ranked_variants, variants_of
from tilewright.schedule.versions import (
    open_version,
    undone_in_whole_blocks,
    undone_version,
    versions_of,
)
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import Symbols

SITE_PLANS = 4
FIRST_PICKS = 4


class Scheduler(ABC, Generic[T]):
    alignment: ClassVar[int] = 0  # the bytes to which its wide accesses must be aligned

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

    def group_offers(self, survey: ProgramSurvey) -> Iterable[Offer]:
        """For a program: each site on its own, and the groups that this target can make."""
        for name, site in survey.sites.items():
            ms = self.general_ms(Survey(site.problem, specialise(site.problem)))
            moved = sum(use.bytes for use in survey.work[name].uses)
            yield Offer((name,), ms * survey.runs[name], round(moved * survey.runs[name]))

    def banded_recipes(self, problem: Problem) -> list[Variant]:
        """For a launch in a group whose `tuning` is `BANDED`, the best first."""
        return []

    def site_variants(self, problem: Problem, tuning: str, planner: str) -> list[Variant]:
        """For one launch of a program, the best first."""
        if tuning == BANDED:
            return self.banded_recipes(problem)
        problem = self.target.native(problem)
        return variants_of(problem, self.kernel_plans(problem, planner, SITE_PLANS), self)[1:]

    def plans(self, problem: Problem, planner: str = "ilp") -> list[Plan]:
        if problem.kernel.is_program:
            return program_plans(self.target.native(problem), self.group_offers, planner)
        return self.kernel_plans(problem, planner, PLANS)

    def first_picks(self, problem: Problem, any_size: bool) -> Iterator[Variant]:
        """The few most promising variants, the best first. Only the first is quick to find.

        With `any_size` they leave every size open. Otherwise the first is that of `variants`.
        """
        problem = self.target.native(problem)
        if problem.kernel.is_program:
            plans = self.leading_plans(problem, any_size, 1)
            yield from islice(first_variants(problem, plans, self.site_variants), FIRST_PICKS)
            return
        seen: set[str] = set()
        for count in (1, FIRST_PICKS):
            _, *variants = self.variants(problem, self.leading_plans(problem, any_size, count))
            wanted = (it for it in variants if it.name not in seen and it.any_size >= any_size)
            for variant in islice(wanted, count - len(seen)):
                seen.add(variant.name)
                yield variant

    def leading_plans(self, problem: Problem, any_size: bool, count: int) -> list[Plan]:
        """Those of one version: the one for any size, or else the first of `plans`."""
        if problem.kernel.is_program:
            return program_plans(problem, self.group_offers, count=count + 1)
        *narrow, wide = (
            [open_version(problem)] if any_size else versions_of(problem, self.alignment)
        )
        found = self._either_way(problem, narrow[0], "ilp", count) if narrow else []
        if not found:
            behind = self._either_way(problem, wide, "ilp", count)
            whole = None if any_size or narrow else undone_in_whole_blocks(problem, wide)
            found = _beside(behind, self._plans(problem, whole, "ilp", count)) if whole else []
            found += (replace(plan, any_size=True) for plan in behind)
        return [replace(plan, rank=rank) for rank, plan in enumerate(found[:count])]

    def kernel_plans(self, problem: Problem, planner: str, most: int) -> list[Plan]:
        """Those of each version in turn, the best first."""
        *narrow, wide = versions_of(problem, self.alignment)
        found = [plan for one in narrow for plan in self._either_way(problem, one, planner, most)]
        whole = undone_in_whole_blocks(problem, narrow[0] if narrow else wide)
        count = most // 2 if narrow or whole else most
        behind = self._either_way(problem, wide, planner, count)
        found += _beside(behind, self._plans(problem, whole, planner, count)) if whole else ()
        found += (replace(plan, any_size=True) for plan in behind)
        return [replace(plan, rank=rank) for rank, plan in enumerate(found)]

    def _either_way(
        self, problem: Problem, symbols: Symbols, planner: str, count: int
    ) -> list[Plan]:
        """With the author's schedule kept, and with it undone."""
        kept = self._plans(problem, symbols, planner, count)
        undone = undone_version(problem, symbols)
        plain = _beside(kept, self._plans(problem, undone, planner, count)) if undone else []
        return best_of_both(kept, plain, count) if plain else kept

    def _plans(self, problem: Problem, symbols: Symbols, planner: str, count: int) -> list[Plan]:
        if problem.kernel.language != "generated":
            return best_plans(problem, self, count, planner, symbols=symbols)
        offer = self.point_options(PointWork(problem, symbols))
        return (
            [plan.leaving_open(symbols) for plan in point_plans(*offer, planner)] if offer else []
        )

    def variants(self, problem: Problem, plans: Sequence[Plan]) -> list[Variant]:
        """The general mapping, and then the most promising."""
        if problem.kernel.is_program:
            return program_variants(self.target.native(problem), plans, self.site_variants)
        if problem.kernel.language == "generated":
            return ranked_variants(plans, self.point_recipes)
        return variants_of(problem, plans, self)


def _beside(kept: list[Plan], undone: list[Plan]) -> list[Plan]:
    """The general mapping is that of the kernel as written, whichever version a plan is for."""
    usable = (plan for plan in undone if kept and plan.solver_status != INFEASIBLE)
    return [replace(plan, general_ms=kept[0].general_ms) for plan in usable]
