"""Asks NVIDIA's driver about itself and its GPUs, without opening a context.

A context takes hundreds of MiB, and a GPU in exclusive mode has room for only one. The library is
called directly, so that the answers don't depend on packages that may not suit it.
"""

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tilewright.diagnostics import ToolError

LIBRARY = "libcuda.so.1"
DEVICE_FILES = Path("/dev")

# The numbers of `CUdevice_attribute`, by the runtime's names.
ATTRIBUTES = {
    "ClockRate": 13,
    "MultiProcessorCount": 16,
    "MemoryClockRate": 36,
    "GlobalMemoryBusWidth": 37,
    "L2CacheSize": 38,
    "MaxThreadsPerMultiProcessor": 39,
    "ComputeCapabilityMajor": 75,
    "ComputeCapabilityMinor": 76,
    "MaxSharedMemoryPerMultiprocessor": 81,
    "MaxRegistersPerMultiprocessor": 82,
    "MaxSharedMemoryPerBlockOptin": 97,
    "MaxBlocksPerMultiprocessor": 106,
    "ReservedSharedMemoryPerBlock": 111,
}
_STUB_LIBRARY, _NO_DEVICE = 34, 100  # of `CUresult`
_NAME_BYTES = 256


@dataclass(frozen=True)
class Gpu:
    handle: int

    @property
    def name(self) -> str:
        name = ctypes.create_string_buffer(_NAME_BYTES)
        _call("cuDeviceGetName", name, _NAME_BYTES, self.handle)
        return name.value.decode(errors="replace")

    @property
    def capability(self) -> int:
        major, minor = (self.attribute(f"ComputeCapability{part}") for part in ("Major", "Minor"))
        return 10 * major + minor

    def attribute(self, name: str) -> int:
        return _ask("cuDeviceGetAttribute", ATTRIBUTES[name], self.handle)


def driver_version() -> tuple[int, int]:
    """The newest CUDA that the driver runs, as (12, 4)."""
    major, rest = divmod(_ask("cuDriverGetVersion"), 1000)
    return major, rest // 10


def gpus() -> list[Gpu]:
    """Those that this process may use. Raises `ToolError` if the driver hides them by failing."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return []
    library = _library()
    status = library.cuInit(0) if library else None
    if status in (None, _STUB_LIBRARY) and any(DEVICE_FILES.glob("nvidia[0-9]*")):
        state = "is a toolkit's stub" if library else "can't be loaded"
        raise ToolError(
            f"this machine has an NVIDIA GPU, but its driver's {LIBRARY} {state}",
            hint="Check LD_LIBRARY_PATH, or start the container with its GPUs.",
        )
    if status in (None, _STUB_LIBRARY, _NO_DEVICE):
        return []
    if status:
        cause = f"NVIDIA's driver does not start: {_name_of(status)}"
        raise ToolError(cause, hint="`nvidia-smi` may tell why.")
    return [Gpu(_ask("cuDeviceGet", index)) for index in range(_ask("cuDeviceGetCount"))]


def current_gpu() -> Gpu | None:
    """The one that CuPy or PyTorch has chosen in this thread, or else the first."""
    if not (found := gpus()):
        return None
    return Gpu(_ask("cuCtxGetDevice")) if _has_context() else found[0]


@contextmanager
def using(device: Any) -> Iterator[None]:
    """Makes a `cupy.cuda.Device` current. A thread that had chosen no GPU then keeps this one.

    CuPy's own `with` would leave such a thread on GPU 0, and so open a context there.
    """
    if not _has_context():
        device.use()
    with device:
        yield


def entry_points(functions: Sequence[str]) -> "ctypes.Array[ctypes.c_void_p]":
    """Their addresses, for native code that is not linked with the driver."""
    found = (ctypes.cast(getattr(_library(), name), ctypes.c_void_p) for name in functions)
    return (ctypes.c_void_p * len(functions))(*found)


def _has_context() -> bool:
    context = ctypes.c_void_p()
    _call("cuCtxGetCurrent", ctypes.pointer(context))
    return bool(context)


def _library() -> Any:
    try:
        return ctypes.cdll[LIBRARY]
    except (OSError, AttributeError):  # It is the latter from Python 3.12.
        return None


def _ask(function: str, *arguments: int) -> int:
    answer = ctypes.c_int()
    _call(function, ctypes.pointer(answer), *arguments)
    return answer.value


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_library(), function)(*arguments):
        raise ToolError(f"NVIDIA's driver failed in {function}: {_name_of(status)}")


def _name_of(status: int) -> str:
    name = ctypes.c_char_p()
    _library().cuGetErrorName(status, ctypes.pointer(name))
    return name.value.decode() if name.value else f"error {status}"
