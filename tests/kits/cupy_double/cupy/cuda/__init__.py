import os
import threading
from types import SimpleNamespace

from libcuda_double import ATTRIBUTES, planted

from cupy import _context
from cupy.cuda import driver, runtime

__all__ = [
    "Device",
    "Event",
    "MemoryPointer",
    "Stream",
    "UnownedMemory",
    "driver",
    "get_current_stream",
    "get_elapsed_time",
    "runtime",
    "set_allocator",
]


class _Stacks(threading.local):
    def __init__(self):
        self.devices, self.streams = [], []


_entered = _Stacks()


class Device:
    """It sets the current device wherever CuPy's `device.pyx` does."""

    attributes = ATTRIBUTES

    def __init__(self, device=None):
        self.id = runtime.getDevice() if device is None else device
        self.pci_bus_id = os.environ["CUPY_DOUBLE_CACHE"]  # so that test runs don't share a lock

    @property
    def compute_capability(self):
        with self:
            return str(planted().capabilities.get(self.id, 90))

    def use(self):
        runtime.setDevice(self.id)

    def __enter__(self):
        _entered.devices.append(runtime.getDevice())
        self.use()
        return self

    def __exit__(self, *_):
        runtime.setDevice(_entered.devices.pop())

    def synchronize(self):
        with self:
            _context.check()


class Stream:
    def __init__(self, null=False, non_blocking=False):
        self.ptr, self.device_id = 0, -1
        if not null:
            self.device_id = runtime.getDevice()
            runtime.setDevice(self.device_id)

    @classmethod
    def from_external(cls, obj):
        stream = cls(null=True)
        version, stream.ptr = obj.__cuda_stream__()
        assert version == 0
        return stream

    def __enter__(self):
        if self.device_id not in (-1, runtime.getDevice()):
            raise RuntimeError("The device that the stream is created on does not match")
        _entered.streams.append(self)
        return self

    def __exit__(self, *_):
        _entered.streams.pop()

    def synchronize(self):
        _context.check()
        _context.log.append("synchronize")

    def is_capturing(self):
        return False

    def wait_event(self, event):
        _context.log.append("wait")


def UnownedMemory(ptr, size, owner):
    return SimpleNamespace(ptr=ptr)


def MemoryPointer(mem, offset):
    return SimpleNamespace(ptr=mem.ptr + offset)


def set_allocator(allocator=None):
    """Every array of the double is an allocation of its own already."""


def get_current_stream():
    return _entered.streams[-1] if _entered.streams else Stream(null=True)


class Event:
    def __init__(self, disable_timing=False):
        self._ms, self._reached = None, False

    def record(self, stream=None):
        _context.check()
        _context.log.append("event")
        self._ms, self._reached = _context.busy_ms, False

    def synchronize(self):
        _context.check()
        self._reached = True


def get_elapsed_time(start_event, end_event):
    _context.check()
    if start_event._ms is None or end_event._ms is None:
        raise runtime.CUDARuntimeError("cudaErrorInvalidResourceHandle: invalid resource handle")
    if not end_event._reached:
        raise runtime.CUDARuntimeError("cudaErrorNotReady: device not ready")
    return end_event._ms - start_event._ms
