"""A stand-in for the driver's library, which also keeps the contexts that the CuPy double opens.

`ctypes.cdll` remembers each library that it has loaded, and this one is planted there.
"""

import ctypes
import threading
from functools import cached_property
from types import MappingProxyType

LIBRARY = "libcuda.so.1"
# An H100's limits, with an L2 that is quick to flush.
ATTRIBUTES = MappingProxyType(
    {
        "ClockRate": 1980000,
        "GlobalMemoryBusWidth": 5120,
        "L2CacheSize": 1 << 16,
        "MaxBlocksPerMultiprocessor": 32,
        "MaxRegistersPerMultiprocessor": 65536,
        "MaxSharedMemoryPerBlock": 49152,
        "MaxSharedMemoryPerBlockOptin": 232448,
        "MaxSharedMemoryPerMultiprocessor": 233472,
        "MaxThreadsPerMultiProcessor": 2048,
        "MemoryClockRate": 2619000,
        "MultiProcessorCount": 114,
        "ReservedSharedMemoryPerBlock": 1024,
    }
)
_INVALID_VALUE, _NOT_INITIALIZED, _INVALID_CONTEXT = 1, 3, 201


def planted():
    return ctypes.cdll[LIBRARY]


class Driver:
    """Tests may change its attributes."""

    def __init__(self):
        self.version = 13000
        self.status = 0  # of cuInit
        self.models = ["CuPy double"]
        self.capabilities = {}  # by device, where it is not 90
        self.taken = set()  # devices in exclusive mode that another process holds
        self.contexts = set()  # the devices on which this process has opened one
        self.thread = threading.local()
        self._is_started = False

    @cached_property
    def work(self):
        from libcuda_work import Work

        return Work()

    def __getattr__(self, name):
        if not name.startswith("cu"):
            raise AttributeError(name)
        return self.work.native(name)

    @property
    def current(self):
        """The device of this thread's context."""
        return getattr(self.thread, "device", None)

    def cuInit(self, flags):
        self._is_started = not self.status
        return self.status

    def cuDriverGetVersion(self, answer):
        answer[0] = self.version
        return 0

    def cuGetErrorName(self, status, answer):
        from cuda.bindings.driver import CUresult

        answer[0] = CUresult(status).name.encode()
        return 0

    def cuDeviceGetCount(self, answer):
        return self._give(answer, len(self.models))

    def cuDeviceGet(self, answer, ordinal):
        return self._give(answer, ordinal)

    def cuDeviceGetName(self, answer, size, device):
        answer.value = self.models[device].encode()[: size - 1]
        return 0

    def cuDeviceGetAttribute(self, answer, number, device):
        """NVIDIA's own bindings say what the number means."""
        from cuda.bindings.driver import CUdevice_attribute

        asked = CUdevice_attribute(number).name.removeprefix("CU_DEVICE_ATTRIBUTE_")
        major, minor = divmod(self.capabilities.get(device, 90), 10)
        values = ATTRIBUTES | {"ComputeCapabilityMajor": major, "ComputeCapabilityMinor": minor}
        found = [value for name, value in values.items() if name.upper() == asked.replace("_", "")]
        return self._give(answer, found[0]) if found else _INVALID_VALUE

    def cuCtxGetCurrent(self, answer):
        return self._give(answer, None if self.current is None else 0x1000 + self.current)

    def cuCtxGetDevice(self, answer):
        return _INVALID_CONTEXT if self.current is None else self._give(answer, self.current)

    def _give(self, answer, value):
        if not self._is_started:
            return _NOT_INITIALIZED
        answer[0] = value
        return 0
