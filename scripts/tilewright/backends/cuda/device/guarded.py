"""Arrays on the device between guard zones, in which a stray write shows."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

# A multiple of 256, so that an array is aligned as by `cudaMalloc`, and timed as in an application.
_GUARD_BYTES = 64 << 10
_GUARD_VALUE = 0xFF  # NaN as a float, so that a stray read shows in the results


class GuardedArray:
    """`array` is flat, and on the device."""

    def __init__(self, size: int, dtype: DTypeLike) -> None:
        import cupy

        self._block = cupy.empty(size * np.dtype(dtype).itemsize + 2 * _GUARD_BYTES, np.uint8)
        self._block.data.memset_async(_GUARD_VALUE, self._block.nbytes)
        self.array: Any = self._block[_GUARD_BYTES:-_GUARD_BYTES].view(dtype)

    def guards_intact(self) -> bool:
        zones = self._block[:_GUARD_BYTES], self._block[-_GUARD_BYTES:]
        return all((zone.get() == _GUARD_VALUE).all() for zone in zones)


class GuardedCopy(GuardedArray):
    """It starts with the contents of `host`."""

    def __init__(self, host: np.ndarray) -> None:
        super().__init__(host.size, host.dtype)
        self._host = host.reshape(-1)
        self.restore()

    def restore(self) -> None:
        self.array.set(self._host)

    def copy_back(self) -> None:
        self.array.get(out=self._host)
