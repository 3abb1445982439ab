"""Builds a winner for the host, which stands in for the machine."""

from collections.abc import Sequence

from tilewright.backends.dsp.target import DSP_FLAGS
from tilewright.backends.host.loader import HostLoader


class DspLoader(HostLoader):
    def flags(self, relaxed: bool) -> Sequence[str]:
        return DSP_FLAGS
