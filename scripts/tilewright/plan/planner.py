"""Finds the best plans for a problem."""

from itertools import islice

from tilewright.analysis.survey import Candidate, Survey
from tilewright.ir import Problem
from tilewright.plan import cpu_costs, cuda_costs, dsp_costs
from tilewright.plan.program import Solution, solutions
from tilewright.recipes.plans import CACHE, Placement, Plan
from tilewright.targets import CpuTarget, DspTarget, Target
from tilewright.transforms.specialise import specialise

PLANS = 32


def best_plans(problem: Problem, target: Target, count: int = PLANS) -> list[Plan]:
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
            tuple(_placement(candidate, found) for candidate in survey.candidates),
            found.ms,
            found.status,
            found.gap,
            general_ms,
        )
        for rank, found in enumerate(islice(solutions(options), count))
    ]


def _placement(candidate: Candidate, solution: Solution) -> Placement:
    home = solution.homes[candidate.name]
    return Placement(
        candidate.name, candidate.array, home.level, home.bytes, _reason(candidate, solution)
    )


def _reason(candidate: Candidate, solution: Solution) -> str:
    home = solution.homes[candidate.name]
    left, *others = solution.option.homes[candidate.name]
    if home.level != CACHE:
        saving = (left.ms - home.ms) / solution.ms
        if saving < 0.01:
            return "tried although the model expects little or no gain"
        return f"the model expects the kernel to take {saving:.0%} longer without this"
    if not others:
        return candidate.obstacle or "no faster memory was offered for it in this plan"
    best = min(others, key=lambda other: other.ms)
    if best.ms >= left.ms:
        return "a copy would cost more than it saves"
    taken = sum(other.bytes for other in solution.homes.values() if other.level == best.level)
    if best.bytes + taken > solution.option.capacities[best.level]:
        return f"no room for its {best.bytes} bytes in {best.level}"
    return "left in place to try something other than the plans before"
