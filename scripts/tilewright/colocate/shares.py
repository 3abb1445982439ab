"""A device is cut into at most 16 slots. A share is some of them, and is a target of its own."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, count

from tilewright.backends import CpuTarget, CudaTarget

Machine = CpuTarget | CudaTarget

MAX_SLOTS = 16
RUNGS = 8  # shares that are tuned for
_PULL = 2.0  # A share can draw this many times its even part of the bandwidth.


def units_of(machine: Machine) -> int:
    return machine.cores if isinstance(machine, CpuTarget) else machine.multiprocessors


def slot_size(machine: Machine) -> int:
    """Green contexts come in multiples of 8 multiprocessors from sm_90, and of 2 from 4 before."""
    least, step = 1, 1
    if isinstance(machine, CudaTarget):
        least, step = (8, 8) if int(machine.architecture[3:].rstrip("af")) >= 90 else (4, 2)
    return next(size for size in count(least, step) if units_of(machine) // size <= MAX_SLOTS)


def even_slots(machine: Machine) -> tuple[int, ...]:
    """The cores or multiprocessors of each slot. The last takes what is left over."""
    size, units = slot_size(machine), units_of(machine)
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


def share_of(machine: Machine, units: int) -> Machine:
    """What the planner sees: fewer cores or multiprocessors, and less cache and bandwidth."""
    fraction = units / units_of(machine)
    if isinstance(machine, CpuTarget):
        return replace(machine, cores=units, l3_bytes=int(machine.l3_bytes * fraction))
    return replace(
        machine,
        multiprocessors=units,
        l2_bytes=int(machine.l2_bytes * fraction),
        memory_gb_per_s=machine.memory_gb_per_s * reach(fraction),
    )


def cache_bytes(machine: Machine) -> int:
    if isinstance(machine, CpuTarget):
        return machine.l3_bytes + machine.cores * machine.l2_bytes
    return machine.l2_bytes


def lay_out(counts: Sequence[int], slots: int) -> list[tuple[int, ...]]:
    """Each share starts where the last ended, round and round, so that overlap is spread evenly."""
    return [
        tuple(sorted(slot % slots for slot in range(end - length, end)))
        for length, end in zip(counts, accumulate(counts), strict=True)
    ]
