"""Compares a kernel's laps with each other and with the roofline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from peers.rows import PEERS, TUNED, Lap, Roofline


@dataclass(frozen=True)
class Standing:
    kernel: str
    laps: Mapping[str, Lap]  # by contender
    roofline: Roofline

    def ms(self, contender: str) -> float | None:
        return self.laps[contender].ms if contender in self.laps else None

    def lead_over(self, *contenders: str) -> float | None:
        """The tuned kernel's speed over the fastest one's. None unless all of them were right."""
        tuned, times = self.ms(TUNED), [ms for name in contenders if (ms := self.ms(name))]
        return min(times) / tuned if tuned and times and len(times) == len(contenders) else None

    @property
    def installed_peers(self) -> list[str]:
        return [peer for peer in PEERS if self.laps[peer].status != "missing"]

    @property
    def lead(self) -> float | None:
        return self.lead_over(*self.installed_peers)

    @property
    def limit_ms(self) -> float | None:
        """The time that the kernel's work takes at the machine's measured limit."""
        lap = self.laps[TUNED]
        work = lap.flops or lap.bytes
        return work / getattr(self.roofline, lap.roof) / 1e6 if work and lap.roof else None


def standings_of(laps: Sequence[Lap], roofline: Roofline) -> list[Standing]:
    kernels: dict[str, dict[str, Lap]] = {}
    for lap in laps:
        kernels.setdefault(lap.kernel, {})[lap.contender] = lap
    return [Standing(kernel, own, roofline) for kernel, own in kernels.items()]
