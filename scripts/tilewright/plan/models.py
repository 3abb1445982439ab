"""Asks the cost model that belongs to a target."""

from collections.abc import Callable, Iterator

from tilewright.analysis.survey import Survey
from tilewright.plan import cpu_costs, cuda_costs, dsp_costs
from tilewright.plan.lifetimes import phased_options
from tilewright.plan.options import Option
from tilewright.recipes.plans import Shape
from tilewright.targets import CpuTarget, DspTarget, Target

Wanted = Callable[[Shape], bool]


def options_for(survey: Survey, target: Target, wanted: Wanted = lambda _: True) -> list[Option]:
    """All that any planner may choose from, with the shapes that don't fit among them."""
    options = list(shape_options(survey, target, wanted))
    return [option.without_trifles() for option in (*options, *phased_options(survey, options))]


def shape_options(survey: Survey, target: Target, wanted: Wanted) -> Iterator[Option]:
    if isinstance(target, CpuTarget):
        return cpu_costs.cpu_options(survey, target, wanted)
    if isinstance(target, DspTarget):
        return dsp_costs.dsp_options(survey, target, wanted)
    return cuda_costs.cuda_options(survey, target, wanted)


def general_ms(survey: Survey, target: Target) -> float:
    if isinstance(target, CpuTarget):
        return cpu_costs.general_ms(survey, target)
    if isinstance(target, DspTarget):
        return dsp_costs.general_ms(survey, target)
    return cuda_costs.general_ms(survey, target)
