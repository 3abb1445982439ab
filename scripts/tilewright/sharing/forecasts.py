"""What the planner makes of a kernel on each share."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tilewright.ir import Problem
from tilewright.plan.planner import best_plans, predicted_ms
from tilewright.recipes.plans import Plan
from tilewright.recipes.variants import Variant, variants_of
from tilewright.sharing.shares import Machine, share_of
from tilewright.targets import CudaTarget

PLANS_PER_RUNG = 12


@dataclass
class Forecast:
    problem: Problem
    machine: Machine
    shares: Sequence[int]  # the cores or multiprocessors of 1, 2, ... slots
    planner: str = "ilp"
    plans: dict[str, Plan] = field(default_factory=dict)  # by variant
    _curves: dict[str, list[float]] = field(default_factory=dict)

    def variants(self, count: int, plans: int = PLANS_PER_RUNG) -> list[Variant]:
        """Those that are planned for `count` slots, the most promising first."""
        share = share_of(self.machine, self.shares[count - 1])
        found = best_plans(self.problem, share, plans, planner=self.planner)
        by_rank = {plan.rank: plan for plan in found}
        variants = [v for v in variants_of(self.problem, found, share) if v.plan is not None]
        for variant in variants:
            assert variant.plan is not None
            self.plans.setdefault(variant.name, by_rank[variant.plan])
        return variants

    def ms(self, variant: Variant, count: int) -> float:
        """On a GPU. A variant with no plan is taken to scale with the multiprocessors."""
        if variant.name not in self.plans:
            return (variant.predicted_ms or 1.0) * self.shares[-1] / self.shares[count - 1]
        if variant.name not in self._curves:
            shares = [share_of(self.machine, units) for units in self.shares]
            gpus = [share for share in shares if isinstance(share, CudaTarget)]
            found = predicted_ms(self.problem, [self.plans[variant.name]], gpus)
            self._curves[variant.name] = [ms for (ms,) in found]
        return self._curves[variant.name][count - 1]
