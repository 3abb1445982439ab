"""A device is cut into at most 16 slots. A share is some of them, and is a target of its own."""

from collections.abc import Sequence
from itertools import accumulate

from tilewright.backends.interface.divisible import Divisible

MAX_SLOTS = 16
RUNGS = 8  # shares that are tuned for
_PULL = 2.0  # A share can draw this many times its even part of the bandwidth.


def even_slots(machine: Divisible) -> tuple[int, ...]:
    """The cores or multiprocessors of each slot. The last takes what is left over."""
    units = machine.units
    size = next(size for size in machine.slot_sizes if units // size <= MAX_SLOTS)
    others = max(units // size - 1, 0)
    return (*[size] * others, units - size * others)


def rungs(slots: int) -> list[int]:
    """Counts of slots, from all down to one, closer together among the small."""
    if slots <= RUNGS:
        return list(range(slots, 0, -1))
    found = [1]
    for left in range(RUNGS - 1, 0, -1):
        found.append(max(found[-1] + 1, round(found[-1] * (slots / found[-1]) ** (1 / left))))
    return found[::-1]


def reach(fraction: float) -> float:
    """The part of the memory bandwidth that this part of the device can draw."""
    return min(1.0, _PULL * fraction)


def share_of(machine: Divisible, units: int) -> Divisible:
    """What the planner sees: fewer cores or multiprocessors, and less cache and bandwidth."""
    return machine.share(units, reach(units / machine.units))


def bandwidth_taken(
    machine: Divisible, units: int, moved: int, ms: float | None, gb_per_s: float
) -> float:
    """The part of `gb_per_s`, if a call moves each of its bytes once, unless they stay cached."""
    is_cached = moved <= share_of(machine, units).cache_bytes
    return min(moved / ms / 1e6 / gb_per_s, 1) if ms and not is_cached else 0.0


def lay_out(counts: Sequence[int], slots: int) -> list[tuple[int, ...]]:
    """Each share starts where the last ended, round and round, so that overlap is spread evenly."""
    return [
        tuple(sorted(slot % slots for slot in range(end - length, end)))
        for length, end in zip(counts, accumulate(counts), strict=True)
    ]
