"""Device copies of NumPy arrays, between guard zones."""

from typing import Any

import numpy as np

# Not a multiple of 32, so that code which assumes more than 16-byte alignment faults here.
_GUARD_BYTES = (64 << 10) + 16
_GUARD_VALUE = 0xFF  # NaN as a float, so that a stray read shows in the results


class GuardedCopy:
    """`array` is on the device, with the contents of `host`."""

    def __init__(self, host: np.ndarray) -> None:
        import cupy

        self._host = host.reshape(-1)
        self._block = cupy.empty(host.nbytes + 2 * _GUARD_BYTES, np.uint8)
        self._block.data.memset_async(_GUARD_VALUE, self._block.nbytes)
        self.array: Any = self._block[_GUARD_BYTES:-_GUARD_BYTES].view(host.dtype)
        self.array.set(self._host)

    def copy_back(self) -> None:
        self.array.get(out=self._host)

    def guards_intact(self) -> bool:
        zones = self._block[:_GUARD_BYTES], self._block[-_GUARD_BYTES:]
        return all((zone.get() == _GUARD_VALUE).all() for zone in zones)
