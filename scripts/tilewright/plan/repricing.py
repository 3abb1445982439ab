"""What the cost model predicts for finished plans on other targets, such as a share of a GPU."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from tilewright.analysis.survey import Survey
from tilewright.ir import Problem
from tilewright.plan.lifetimes import with_lifetimes
from tilewright.plan.models import CostModel
from tilewright.plan.options import Allocation, Option
from tilewright.records.results import Placement
from tilewright.schedule.plans import INFEASIBLE, Plan
from tilewright.schedule.variants import rewrites_of, survey_after


def predicted_ms(
    problem: Problem, plans: Sequence[Plan], models: Sequence[CostModel]
) -> list[list[float]]:
    """By target, then by plan. It is infinite where the model does not offer that plan."""
    found = [[inf] * len(plans) for _ in models]
    usable = [(n, plan) for n, plan in enumerate(plans) if plan.solver_status != INFEASIBLE]
    origins = {n: (plan.symbols, rewrites_of(plan)) for n, plan in usable}
    for origin in dict.fromkeys(origins.values()):
        survey = survey_after(problem, *origin)
        shapes = {n: replace(p.tiling(), phased=0) for n, p in usable if origins[n] == origin}
        for row, model in zip(found, models, strict=True):
            wanted = set(shapes.values()).__contains__
            options = {option.shape: option for option in model.options(survey, wanted)}
            for n, shape in shapes.items():
                row[n] = _cost(survey, options[shape], plans[n]) if shape in options else inf
    return found


def _cost(survey: Survey, option: Option, plan: Plan) -> float:
    phased = plan.tiling().phased
    option = with_lifetimes(survey, option) if phased else option
    sections = {whole.name: whole.name for whole in survey.candidates}
    sections |= {piece.name: name for name, own in survey.pieces.items() for piece in own}

    def matches(alloc: Allocation, placement: Placement) -> bool:
        same_time = not phased or (alloc.first, alloc.last) == (placement.first, placement.last)
        return alloc.level == placement.level and same_time

    placed = {}
    for placement in plan.placements:
        allocations = option.allocations[sections[placement.section]]
        placed[placement.section] = tuple(
            alloc for alloc in allocations if matches(alloc, placement)
        )[:1]
    return option.cost(placed) if all(placed.values()) else inf
