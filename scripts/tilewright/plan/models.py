"""Asks the cost model that belongs to a target."""

from collections.abc import Callable, Iterator

from tilewright.analysis.survey import Survey
from tilewright.backends import CpuTarget, DspTarget, Target
from tilewright.backends.cpu import costs as cpu_costs
from tilewright.backends.cuda.planning import costs as cuda_costs
from tilewright.backends.dsp import costs as dsp_costs
from tilewright.plan.lifetimes import phased_options
from tilewright.plan.options import Option
from tilewright.schedule.plans import Shape

Wanted = Callable[[Shape], bool]


def options_for(survey: Survey, target: Target, wanted: Wanted = lambda _: True) -> list[Option]:
    """All that any planner may choose from, with the shapes that don't fit among them."""
    options = list(shape_options(survey, target, wanted))
    return [option.without_negligible() for option in (*options, *phased_options(survey, options))]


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
