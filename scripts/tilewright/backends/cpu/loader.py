"""Builds a winner with the vectors that it was tuned for."""

from collections.abc import Sequence

from tilewright.backends.cpu.target import cpu_flags
from tilewright.backends.host.loader import HostLoader


class CpuLoader(HostLoader):
    def flags(self, relaxed: bool) -> Sequence[str]:
        return cpu_flags(relaxed, self.winner.vector_bytes)
