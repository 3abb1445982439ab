"""Orders variants so that the first few differ, as a short search tries no others.

The plans with the lowest predictions are often one idea in slightly different blocks. If the model
is wrong about one of them, it is wrong about all.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import log

from tilewright.schedule.plans import CACHE
from tilewright.schedule.variants import Variant

VARIED = 16  # places
DOUBT = 0.25  # A variant counts as so much slower for each one just like it that has gone before.
LATER_KNOBS = 0.03  # and as so much for each likelier setting of its own plan's knobs
SLIGHT = 0.5  # a difference in a tile's or a block's size, where another choice counts as 1


def varied_first(variants: Sequence[Variant]) -> list[Variant]:
    """The first stays first, and those for any size keep their places among the others."""
    kinds = {
        any_size: _varied([it for it in variants if it.any_size == any_size])
        for any_size in (False, True)
    }
    return [next(kinds[variant.any_size]) for variant in variants]


def _varied(variants: Sequence[Variant]) -> Iterator[Variant]:
    scores, earlier = dict[int, float](), Counter[int | None]()
    for place, variant in enumerate(variants):
        scores[place] = log(variant.predicted_ms or 1.0) + LATER_KNOBS * earlier[variant.plan]
        earlier[variant.plan] += 1
    # The planner has put the best of each form of the kernel as late as it may come.
    forms = {_form(it): place for place, it in reversed([*enumerate(variants)])}
    for place in range(min(VARIED, len(variants))):
        is_due = place in scores and place in forms.values()
        del scores[chosen := place if is_due else min(scores, key=scores.__getitem__)]
        yield variants[chosen]
        for other in scores:
            scores[other] += DOUBT * 0.25 ** _distance(variants[chosen], variants[other])
    yield from (variants[place] for place in scores)


def _form(variant: Variant) -> object:
    return variant.recipe[0], variant.choices.get("rewritten")


def _distance(one: Variant, other: Variant) -> float:
    distance = 0.0
    for name in one.choices.keys() | other.choices.keys():
        own, theirs = one.choices.get(name), other.choices.get(name)
        if name.startswith("place "):  # Any level but the cache is a copy.
            distance += (own == CACHE) != (theirs == CACHE)
        elif own != theirs:
            distance += SLIGHT if name.endswith(("tiles", "copies")) else 1
    return distance
