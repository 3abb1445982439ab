"""Tells from a loop's first trips how many are left, and skips over them.

trip   counter   gap to the bound
  1       4          -596
  2       8          -592
  3      12          -588      ->   147 more: the counter jumps to 596, for the last of them
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tilewright.backends.cuda.model.binary.operands import PREDICATES
from tilewright.backends.cuda.model.sample.lanes import YES, Comparisons, Lanes, Values

NEVER = 1 << 40

# For each phase between barriers, a row of counters for each warp.
Tally = dict[int, Values]


@dataclass
class Trip:
    tally: Tally = field(default_factory=dict)
    # For each block that can leave the loop: where to, and what decides it.
    exits: dict[int, tuple[int, Comparisons]] = field(default_factory=dict)
    comparisons: dict[int, tuple[Values, Values]] = field(default_factory=dict)
    registers: dict[int, Values] = field(default_factory=dict)  # at its end
    instructions: int = 0  # that were followed for it
    fetched: float = 0.0  # lines, into L1


def add(total: Tally, part: Tally, weights: Values | None = None) -> None:
    for phase, counts in part.items():
        counts = counts if weights is None else counts * weights[:, None]
        total[phase] = total[phase] + counts if phase in total else counts


def trips_left(trips: list[Trip], on: Values) -> tuple[Values, bool]:
    """Each lane's, until a comparison that moves in even steps changes its outcome, or `NEVER`.

    Also tells whether nothing else can end the loop.
    """
    left, is_counted = np.full(len(on), NEVER), True
    for block in trips[-1].exits:
        histories = (trip.exits.get(block, (0, ()))[1] for trip in trips[-3:])
        for pairs in zip(*histories, strict=False):
            needed, is_even = _until_equal(pairs)
            left, is_counted = np.minimum(left, needed), is_counted and bool((is_even | ~on).all())
    if (left[on] < NEVER).all():
        return np.where(on, left, 0), is_counted
    # The outcome may reach the branch through a flag in a register, so any comparison will do.
    longest = np.full(len(on), -1)
    for key in trips[-1].comparisons:
        needed, _ = _until_equal([trip.comparisons.get(key) for trip in trips[-3:]])
        longest = np.maximum(longest, np.where(needed < NEVER, needed, -1))
    return np.where(on, np.where((left == NEVER) & (longest >= 0), longest, left), 0), False


def _until_equal(pairs: Sequence[tuple[Values, Values] | None]) -> tuple[Values, Values]:
    """The trips after these three, and whether the gap between the two numbers moves evenly."""
    gaps = [a - b for a, b in filter(None, pairs)]
    if len(gaps) < 3:
        return np.array([NEVER]), ~YES
    first, second, third = (gap.view(f"i{gap.itemsize}").astype(np.int64) for gap in gaps)
    step = third - second
    is_even = step == second - first
    closes = is_even & (step != 0) & (np.sign(third) != np.sign(step))
    return np.where(closes, -(-np.abs(third) // np.maximum(np.abs(step), 1)), NEVER), is_even


def skip(lanes: Lanes, trips: list[Trip], count: Values) -> None:
    """Moves on the registers that grew evenly. The others keep values that they could have."""
    first, second, third = (trip.registers for trip in trips[-3:])
    times = count.astype(np.uint32)
    for register, value in third.items():
        if register < PREDICATES and register in first and value is not second[register]:
            step = value - second[register]
            is_even = step == second[register] - first[register]
            if is_even.any():
                lanes.registers[register] = lanes.registers[register] + step * is_even * times
