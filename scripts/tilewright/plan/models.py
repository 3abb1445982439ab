"""What a planner asks of a target's cost model."""

from collections.abc import Callable, Iterable
from typing import Protocol

from tilewright.analysis.survey import Survey
from tilewright.plan.lifetimes import phased_options
from tilewright.plan.options import Option
from tilewright.schedule.shapes import Shape

Wanted = Callable[[Shape], bool]


class CostModel(Protocol):
    device: str

    def options(self, survey: Survey, wanted: Wanted) -> Iterable[Option]: ...

    def general_ms(self, survey: Survey) -> float: ...


def options_for(survey: Survey, model: CostModel, wanted: Wanted = lambda _: True) -> list[Option]:
    """All that any planner may choose from, with the shapes that don't fit among them."""
    options = list(model.options(survey, wanted))
    return [option.without_negligible() for option in (*options, *phased_options(survey, options))]
