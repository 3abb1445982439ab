"""Finds the best plans for a problem."""

from itertools import islice

from tilewright.analysis.survey import Survey
from tilewright.ir import Problem
from tilewright.plan import cpu_costs, cuda_costs, dsp_costs
from tilewright.plan.placements import placements
from tilewright.plan.program import solutions
from tilewright.recipes.plans import Plan
from tilewright.targets import CpuTarget, DspTarget, Target
from tilewright.transforms.specialise import specialise

PLANS = 32


def best_plans(
    problem: Problem, target: Target, count: int = PLANS, planner: str = "ilp"
) -> list[Plan]:
    """None if the kernel does nothing at these sizes."""
    survey = Survey(problem, specialise(problem))
    if not survey.axes:
        return []
    if isinstance(target, CpuTarget):
        options = list(cpu_costs.cpu_options(survey, target))
        general_ms = cpu_costs.general_ms(survey, target)
    elif isinstance(target, DspTarget):
        options = list(dsp_costs.dsp_options(survey, target))
        general_ms = dsp_costs.general_ms(survey, target)
    else:
        options = list(cuda_costs.cuda_options(survey, target))
        general_ms = cuda_costs.general_ms(survey, target)
    options = [option.without_trifles() for option in options]
    return [
        Plan(
            rank,
            found.option.shape.stated(),
            tuple(placements(survey, found, planner)),
            found.ms,
            found.status,
            found.gap,
            general_ms,
        )
        for rank, found in enumerate(islice(solutions(options), count))
    ]
