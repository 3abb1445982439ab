"""Finds plans by trying every choice of shares on the model, for a machine that has no solver."""

from collections.abc import Sequence
from itertools import product

from tilewright.colocate.ilp import Choice, choice_of
from tilewright.colocate.model import Contention, Profile

_MOST_CHOICES = 5000  # all of them for three kernels on 16 slots


def plans_by_enumeration(
    profiles: Sequence[Profile], contention: Contention, max_slowdown: float | None
) -> list[Choice]:
    """Those within the limit, best first, or else the fairest.

    A large group gets only evenly spaced sizes of share.
    """
    slots = contention.slots
    sizes = min(slots, int(_MOST_CHOICES ** (1 / len(profiles))))
    counts = [round(slots * step / sizes) for step in range(1, sizes + 1)]
    choices = [
        choice_of(profiles, contention, own) for own in product(counts, repeat=len(profiles))
    ]
    floor = 1 / max_slowdown - 1e-12 if max_slowdown else 1e-12
    allowed = [choice for choice in choices if min(choice.throughputs) >= floor]
    allowed.sort(key=lambda choice: -choice.total)
    return allowed or [max(choices, key=lambda choice: min(choice.throughputs))]
