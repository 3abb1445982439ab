import os
from types import MappingProxyType

from cupy import _context
from cupy.cuda import driver, runtime

__all__ = ["Device", "Event", "driver", "get_current_stream", "get_elapsed_time", "runtime"]


class Device:
    """An H100's limits, with an L2 that is quick to flush."""

    compute_capability = "90"
    attributes = MappingProxyType(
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

    def __init__(self, device=None):
        self.id = device or 0
        self.pci_bus_id = os.environ["CUPY_DOUBLE_CACHE"]  # so that test runs don't share a lock

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def synchronize(self):
        _context.check()


class Stream:
    ptr = 0

    def synchronize(self):
        _context.check()
        _context.log.append("synchronize")


def get_current_stream():
    return Stream()


class Event:
    def __init__(self):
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
