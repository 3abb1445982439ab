"""The variants whose warps are specialised, and their place among the others."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from tilewright.backends.cuda.planning.schedule import threads_of
from tilewright.ir import MAX_THREADS_PER_BLOCK, WARP_SIZE
from tilewright.schedule.plans import REGISTERS, SHARED, Plan, specialises_warps
from tilewright.schedule.steps.gpu import Pipeline, Resident
from tilewright.schedule.steps.warps import LoadingWarps, SpecialiseWarps
from tilewright.schedule.variants import Variant, plan_variant

REGISTER_BYTES = 4
_KNOBS = ((1, False), (2, False), (1, True), (2, True))  # operations jammed; constants striped
_PLANS_WITH_LOADERS = 4
_LOADING_WARPS = (2, 4)


def with_warp_variants(plans: Sequence[Plan], others: Sequence[Variant]) -> list[Variant]:
    """`others` are the variants of the remaining plans, the general mapping first.

    The models of the two kinds can't be compared closely, so the kinds take turns.
    """
    own = [plan for plan in plans if specialises_warps(plan)]
    divided = [_divided(plan, place) for place in range(len(_KNOBS)) for plan in own]
    mixed = chain.from_iterable(zip_longest(divided, others[1:]))
    return [*others[:1], *filter(None, mixed), *_with_loaders(plans, others)]


def _divided(plan: Plan, place: int) -> Variant:
    shape, (jam, striped) = plan.tiling(), _KNOBS[place]
    limits = plan.capacities[REGISTERS] // REGISTER_BYTES, plan.capacities[SHARED]
    fields = (shape.warps, shape.buffer, shape.resident, *limits, jam, striped, shape.copies)
    choices = {**plan.shape, "jam": jam, "striped": int(striped)}
    return plan_variant(plan, place, (SpecialiseWarps(*fields),), choices)


def _with_loaders(plans: Sequence[Plan], variants: Sequence[Variant]) -> Iterator[Variant]:
    """From the first variant of the best plans whose buffers rotate."""
    rotating = (plan for plan in plans if not specialises_warps(plan) and plan.tiling().rotating)
    firsts = {variant.plan: variant for variant in reversed(variants)}
    for plan in islice((plan for plan in rotating if plan.rank in firsts), _PLANS_WITH_LOADERS):
        first, threads = firsts[plan.rank], threads_of(plan.tiling())
        if threads % WARP_SIZE or sum(isinstance(step, Pipeline) for step in first.recipe) != 1:
            continue
        for warps in _LOADING_WARPS:
            if 2 * warps * WARP_SIZE <= threads <= MAX_THREADS_PER_BLOCK - warps * WARP_SIZE:
                recipe = tuple(
                    LoadingWarps(step.loop, warps, step.buffers, step.asynchronous)
                    if isinstance(step, Pipeline)
                    else step
                    for step in first.recipe[1:]
                    if not isinstance(step, Resident)  # Its cap is for a smaller block.
                )
                yield plan_variant(plan, 1, recipe, {**first.choices, "loading warps": warps})
