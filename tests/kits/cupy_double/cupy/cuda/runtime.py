from cupy._context import CUDARuntimeError

__all__ = ["CUDARuntimeError", "getDeviceCount", "getDeviceProperties"]


def getDeviceCount():
    return 1


def getDeviceProperties(device):
    return {"name": b"CuPy double"}
