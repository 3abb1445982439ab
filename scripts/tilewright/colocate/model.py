"""What kernels cost each other on one device. No GPU has calibrated this.

Shares that don't overlap contend only for bandwidth. Where they overlap, each kernel keeps the part
of its share that the crowd leaves it, and runs as its variant does on that smaller share. So code
that was tuned for a small share may be the best to run on a large one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, log2

import numpy as np

from tilewright.colocate.shares import reach
from tilewright.tune.search.space import Floats

_STEPS_PER_DOUBLING = 12  # Pressure is rounded up to these steps, which makes the program linear.
_OVERLAP_COST = 0.1  # for the caches and schedulers that overlapping kernels spoil
SLACK = 1e-6


@dataclass(frozen=True)
class Profile:
    """One kernel's table. Each sequence has an entry for 1, 2, ... slots."""

    throughputs: Mapping[str, Sequence[float]]  # by variant, relative to running alone
    bandwidth: Sequence[float]  # the part of the device's that it takes
    weight: float = 1.0


@dataclass(frozen=True)
class Pressure:
    crowding: float | None  # work for each slot; None where shares don't overlap
    bandwidth: float  # demand over supply


@dataclass(frozen=True)
class Contention:
    slots: int
    hidden: float  # the part of a wait for memory in which another kernel can use the slot

    @property
    def counts(self) -> Floats:
        return np.arange(1.0, self.slots + 1)

    def waiting(self, profile: Profile) -> Floats:
        """The part of its time that a kernel waits for memory."""
        reaches = [reach(count / self.slots) for count in self.counts]
        waiting: Floats = np.minimum(np.array(profile.bandwidth) / reaches, 1)
        return waiting

    def load(self, profile: Profile) -> Floats:
        """The part of the device that it keeps busy."""
        return self.counts / self.slots * (1 - self.hidden * self.waiting(profile))

    def pressure(self, profiles: Sequence[Profile], counts: Sequence[int]) -> Pressure:
        pairs = list(zip(profiles, counts, strict=True))
        load = sum(self.load(profile)[count - 1] for profile, count in pairs)
        demand = sum(profile.bandwidth[count - 1] for profile, count in pairs)
        return Pressure(steps(load)[-1] if sum(counts) > self.slots else None, steps(demand)[-1])

    def throughputs(self, profile: Profile, pressure: Pressure) -> Floats:
        """By variant and count of slots."""
        return np.minimum(
            self.crowded(profile, pressure.crowding), self.starved(profile, pressure.bandwidth)
        )

    def crowded(self, profile: Profile, crowding: float | None) -> Floats:
        if crowding is None:
            return np.array(list(profile.throughputs.values()))
        kept, known = self.counts / crowding, [0, *self.counts]
        curves = [np.interp(kept, known, [0, *own]) for own in profile.throughputs.values()]
        return np.array([curve / (1 + _OVERLAP_COST) for curve in curves])

    def starved(self, profile: Profile, demand: float) -> Floats:
        alone = np.array(list(profile.throughputs.values()))
        slowed: Floats = alone / (1 + self.waiting(profile) * (demand - 1))
        return slowed


def steps(most: float) -> list[float]:
    """The pressures from 1 up to the first that holds `most`."""
    last = ceil(_STEPS_PER_DOUBLING * log2(max(most - SLACK, 1)))
    return [2 ** (step / _STEPS_PER_DOUBLING) for step in range(last + 1)]
