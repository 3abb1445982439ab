"""What the planner makes of a kernel on each share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, isfinite

from tilewright.backends.interface.divisible import Divisible
from tilewright.colocate.shares import share_of
from tilewright.ir import Problem
from tilewright.plan.planner import best_plans
from tilewright.plan.repricing import predicted_ms
from tilewright.schedule.plans import Plan
from tilewright.schedule.variants import Variant, variants_of
from tilewright.schedule.versions import open_version

PLANS_PER_RUNG = 12


@dataclass
class Forecast:
    problem: Problem
    machine: Divisible
    shares: Sequence[int]  # the cores or multiprocessors of 1, 2, ... slots
    planner: str = "ilp"
    plans: dict[str, Plan] = field(default_factory=dict)  # by variant
    _curves: dict[str, list[float]] = field(default_factory=dict)
    _made_for: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.problem = self.machine.native(self.problem)

    def variants(self, count: int, plans: int = PLANS_PER_RUNG) -> list[Variant]:
        """Those that are planned for `count` slots, the most promising first."""
        share = share_of(self.machine, self.shares[count - 1]).scheduler
        found = best_plans(
            self.problem, share, plans, planner=self.planner, symbols=open_version(self.problem)
        )
        by_rank = {plan.rank: plan for plan in found}
        variants = [v for v in variants_of(self.problem, found, share) if v.plan is not None]
        for variant in variants:
            assert variant.plan is not None
            self.plans.setdefault(variant.name, by_rank[variant.plan])
            self._made_for.setdefault(variant.name, self.shares[count - 1])
        return variants

    def ms(self, variant: Variant, count: int) -> float:
        """What the model can't price is taken to scale with the share."""
        if variant.name in self.plans and variant.name not in self._curves:
            models = [share_of(self.machine, units).scheduler for units in self.shares]
            found = predicted_ms(self.problem, [self.plans[variant.name]], models)
            self._curves[variant.name] = [ms for (ms,) in found]
        if isfinite(sum(curve := self._curves.get(variant.name, [inf]))):
            return curve[count - 1]
        made_for = self._made_for.get(variant.name, self.shares[-1])
        return (variant.predicted_ms or 1.0) * made_for / self.shares[count - 1]
