"""Finds the best plans for a problem."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import inf
from operator import attrgetter

from tilewright.analysis.survey import Survey
from tilewright.ir import Problem
from tilewright.plan.greedy import greedy_solutions
from tilewright.plan.models import CostModel, options_for
from tilewright.plan.options import Option, Solution
from tilewright.plan.placements import placements
from tilewright.plan.ranking import SECONDS, solutions
from tilewright.plan.suggestions import Advice, advise
from tilewright.records.results import Suggestion
from tilewright.schedule.plans import INFEASIBLE, Plan
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import FIXED, Symbols

PLANS = 32
PLANNERS = ("ilp", "greedy", "none")
LEAST_SHARE = 0.25  # of the plans, for the kernel as written and for one that has been changed
LEADING = 4  # places, among which each of the two has its best plan


def best_plans(
    problem: Problem,
    model: CostModel,
    count: int = PLANS,
    planner: str = "ilp",
    seconds: float = SECONDS,
    symbols: Symbols = FIXED,
) -> list[Plan]:
    """There are none if the kernel does nothing at these sizes.

    `seconds` limits each of three searches: for suggestions, and for plans without and with them.
    """
    if planner not in PLANNERS:
        raise ValueError(f"there is no planner {planner!r}")
    survey = Survey(problem, specialise(problem, symbols))
    if not survey.axes:
        return []
    options, general = options_for(survey, model), model.general_ms(survey)
    if all(option.bound == inf for option in options):
        limit = _limit(options, model)
        return [Plan(0, {}, (), general, INFEASIBLE, 0.0, general, planner, limit=limit)]

    def plans(
        survey: Survey, options: Sequence[Option], suggestions: Sequence[Suggestion]
    ) -> Iterator[Plan]:
        for solution in islice(_ranked(options, planner, seconds), count):
            yield Plan(
                0,
                solution.option.shape.stated(),
                tuple(placements(survey, solution, planner)),
                solution.ms,
                solution.status,
                solution.gap,
                general,
                planner,
                tuple(str(region.nest.position or "") for region in survey.regions),
                dict(solution.option.capacities),
                tuple(suggestions),
            )

    # Both planners get the same suggestions, so that they differ only in what they place.
    advice = Advice((), survey) if planner == "none" else advise(survey, model, options, seconds)
    unapplied = [replace(suggestion, applied=False) for suggestion in advice.suggestions]
    found = list(plans(survey, options, unapplied))
    if advice.survey is not survey:
        rewritten = plans(advice.survey, options_for(advice.survey, model), advice.suggestions)
        found = best_of_both(found, list(rewritten), count)
    return [replace(plan, rank=rank).leaving_open(symbols) for rank, plan in enumerate(found)]


def best_of_both(one: list[Plan], other: list[Plan], count: int) -> list[Plan]:
    """The best of both. Each keeps its share, in case the model is wrong about the other."""
    kept, by_time = int(count * LEAST_SHARE), attrgetter("predicted_ms")
    found = one[:kept] + other[:kept] + sorted(one[kept:] + other[kept:], key=by_time)
    found = sorted(found[:count], key=by_time)
    leaders = [side[0] for side in (one, other) if side and side[0] in found[LEADING:]]
    rest = [plan for plan in found if plan not in leaders]
    return rest[: LEADING - 1] + leaders + rest[LEADING - 1 :]


def _ranked(options: Sequence[Option], planner: str, seconds: float) -> Iterator[Solution]:
    if planner == "ilp":
        return solutions(options, seconds)
    if planner == "none":
        options = [
            option.leaving(option.allocations) for option in options if not option.shape.phased
        ]
    return greedy_solutions(options)


def _limit(options: Sequence[Option], model: CostModel) -> str:
    """What the shape that comes nearest to fitting lacks."""
    lacks = (min((room, level) for level, room in option.capacities.items()) for option in options)
    room, level = max(lacks, default=(0, ""))
    cause = f"the nearest needs {-room} more bytes of {level}" if level else "none suits its grid"
    return f"no tile shape fits {model.device}, so the kernel is left as it is: {cause}"
