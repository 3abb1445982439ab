"""The variants whose warps are specialised, and their place among the others."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from tilewright.ir import Problem
from tilewright.recipes.plans import REGISTERS, SHARED, Plan
from tilewright.recipes.recipe import Recipe
from tilewright.recipes.steps import Specialise
from tilewright.recipes.variants import Variant, plan_variant
from tilewright.recipes.warp_steps import SpecialiseWarps, SpecialiseWarpsForPoints

REGISTER_BYTES = 4
_KNOBS = ((1, False), (2, False), (1, True), (2, True))  # operations jammed; constants striped


def specialises_warps(plan: Plan) -> bool:
    return "warps" in plan.shape


def with_warp_variants(
    problem: Problem, plans: Sequence[Plan], others: Sequence[Variant]
) -> list[Variant]:
    """`others` are the variants of the remaining plans, the general mapping first.

    The models of the two kinds can't be compared closely, so the kinds take turns.
    """
    own = [plan for plan in plans if specialises_warps(plan)]
    divided = [_divided(problem, plan, place) for place in range(len(_KNOBS)) for plan in own]
    mixed = chain.from_iterable(zip_longest(divided, others[1:]))
    return [*others[:1], *filter(None, mixed)]


def _divided(problem: Problem, plan: Plan, place: int) -> Variant:
    shape, (jam, striped) = plan.tiling(), _KNOBS[place]
    limits = plan.capacities[REGISTERS] // REGISTER_BYTES, plan.capacities[SHARED]
    fields = (shape.warps, shape.buffer, shape.resident, *limits, jam, striped, shape.copies)
    recipe: Recipe = (Specialise(), SpecialiseWarps(*fields))
    if problem.kernel.language == "generated":
        recipe = (SpecialiseWarpsForPoints(*fields),)
    choices = {**plan.shape, "jam": jam, "striped": int(striped)}
    return plan_variant(plan, place, recipe, choices)
