import ctypes

from libcuda_double import planted

from cupy._context import CUDARuntimeError, working

__all__ = [
    "CUDARuntimeError",
    "getDevice",
    "getDeviceCount",
    "getDeviceProperties",
    "memcpyAsync",
    "setDevice",
]


def getDeviceCount():
    return len(planted().models)


def getDeviceProperties(device):
    return {"name": planted().models[device].encode()}


def getDevice():
    return planted().current or 0


def memcpyAsync(dst, src, size, kind, stream):
    with working("copy"):
        ctypes.memmove(dst, src, size)


def setDevice(device):
    """From CUDA 12, this opens the device's primary context."""
    driver = planted()
    if device in driver.taken:
        raise CUDARuntimeError("cudaErrorDevicesUnavailable: the device is busy or unavailable")
    driver.cuInit(0)
    driver.contexts.add(device)
    driver.thread.device = device
