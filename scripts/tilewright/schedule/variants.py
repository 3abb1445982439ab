"""Turns plans into the variants that may be measured."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Protocol

from tilewright.analysis.survey import Survey
from tilewright.ir import Problem
from tilewright.records.results import VariantRow
from tilewright.schedule.plans import INFEASIBLE, Plan
from tilewright.schedule.recipe import GENERAL, Recipe, from_json, to_json
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.steps.nests import RewriteLoops
from tilewright.schedule.tiling import Schedule
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import Symbols

# A plan's later variants rank just behind its first, and the search decides among them.
_KNOB_HANDICAP = 1.05
KnobValues = dict[str, int]


@dataclass(frozen=True)
class Variant:
    name: str
    plan: int | None  # its plan's rank
    recipe: Recipe
    choices: Mapping[str, int | str]  # its coordinates, for the search
    predicted_ms: float
    any_size: bool = False

    @staticmethod
    def of(row: VariantRow) -> "Variant":
        recipe = from_json(row.recipe)
        return Variant(row.variant, row.plan, recipe, row.choices, row.predicted_ms, row.any_size)


class Scheduling(Protocol):
    def schedules(self, survey: Survey, plan: Plan) -> Iterable[Schedule]: ...


def variants_of(problem: Problem, plans: Sequence[Plan], scheduler: Scheduling) -> list[Variant]:
    surveyed = cache(partial(survey_after, problem))

    def recipes(plan: Plan) -> Iterator[tuple[Recipe, KnobValues]]:
        if plan.solver_status == INFEASIBLE:
            return
        rewrites = rewrites_of(plan)
        survey = surveyed(plan.symbols, rewrites)
        for schedule in scheduler.schedules(survey, plan):
            values = {name: int(value) for name, value in asdict(schedule.knobs).items()}
            values |= {"rewritten": len(rewrites)} if rewrites else {}
            yield (*rewrites, *schedule.steps(), *schedule.last_steps()), values

    return ranked_variants(plans, recipes)


def ranked_variants(
    plans: Sequence[Plan], recipes: Callable[[Plan], Iterable[tuple[Recipe, KnobValues]]]
) -> list[Variant]:
    """The general mapping, then every plan's first variant, then their others."""
    found: dict[str, tuple[int, Variant]] = {}
    loops = {schedule.loop for plan in plans for schedule in plan.tiling().loops}
    for plan in plans:
        for place, (recipe, values) in enumerate(recipes(plan)):
            choices = plan.tiling().coordinates(loops) | values
            choices |= {f"place {p.section}": p.level for p in plan.placements}
            variant = plan_variant(plan, place, recipe, choices)
            found.setdefault(variant.name, (place, variant))
    general = Variant("general", None, GENERAL, {}, plans[0].general_ms if plans else 0.0)
    return [general, *(variant for _, variant in sorted(found.values(), key=lambda row: row[0]))]


def plan_variant(
    plan: Plan, place: int, recipe: Recipe, choices: Mapping[str, int | str]
) -> Variant:
    """`recipe` follows specialising, and `place` is its number among the plan's variants.

    Equal recipes get the same name.
    """
    recipe = (Specialise.leaving(plan.symbols), *recipe)
    choices = {**choices, "pinned": 1} if plan.open and not plan.any_size else choices
    choices = {**choices, "undone": 1} if plan.undone else choices
    name = hashlib.sha256(to_json(recipe).encode()).hexdigest()[:10]
    predicted = plan.predicted_ms * (_KNOB_HANDICAP if place else 1)
    return Variant(name, plan.rank, recipe, choices, predicted, plan.any_size)


def rewrites_of(plan: Plan) -> tuple[RewriteLoops, ...]:
    return tuple(RewriteLoops(s.kind, s.loops, s.at) for s in plan.suggestions if s.applied)


def survey_after(problem: Problem, symbols: Symbols, rewrites: Sequence[RewriteLoops]) -> Survey:
    """The kernel that a plan with these rewrites was made for."""
    kernel = specialise(problem, symbols)
    for rewrite in rewrites:
        kernel = rewrite.apply(kernel, problem)
    return Survey(problem, kernel)
