"""Modules and launches, after CuPy's `raw.pyx` and `function.pyx` and the driver's rules."""

import math
import re
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from tilewright.emulator.faults import Fault
from tilewright.ir import Launch
from traced_nvrtc import origin_of

from cupy import _context, _modules
from cupy._arrays import MemoryPointer, ndarray
from cupy._context import CUDADriverError
from cupy.cuda import Device

_INVALID = "CUDA_ERROR_INVALID_VALUE: invalid argument"


@cache
def _load(path):
    """CuPy reads a path once, whatever is written there later."""
    _context.check(CUDADriverError)
    origin = origin_of(Path(path).read_bytes())
    if origin is None:
        raise CUDADriverError("CUDA_ERROR_INVALID_IMAGE: device kernel image is invalid")
    return origin


class RawModule:
    def __init__(self, *, path):
        if not isinstance(path, str):
            raise TypeError("Argument 'path' has incorrect type (expected str)")
        self._path = path

    def get_function(self, name):
        return RawKernel(_load(self._path), name, self._built[0])

    def get_global(self, name):
        origin = _load(self._path)
        if name not in origin["mangled"][1:]:
            raise CUDADriverError("CUDA_ERROR_NOT_FOUND: named symbol not found")
        return MemoryPointer(self._built[1][origin["mangled"].index(name) - 1])

    @cached_property
    def _built(self):
        origin = _load(self._path)
        return _modules.build(origin["text"], origin["names"][0], origin["names"][1:])


class RawKernel:
    """What the driver knows of a kernel is read from its real PTX."""

    def __init__(self, origin, name, kernel):
        entry = re.search(rf"\.entry {name}\((.*?)\)(.*?)^}}", origin["ptx"], re.S | re.M)
        if entry is None:
            raise CUDADriverError("CUDA_ERROR_NOT_FOUND: named symbol not found")
        self.name = name
        self._parameters = re.findall(
            r"\.param (?:\.align \d+ )?\.([a-z])(\d+)[^,[]*\[?(\d*)", entry[1]
        )
        bound = re.search(r"\.maxntid (\d+)", entry[2])
        self._most_threads = int(bound[1]) if bound else 1024
        sizes = re.findall(r"\.shared \.align \d+ \.b8 \w+\[(\d+)\]", entry[2])
        self._static_bytes = sum(map(int, sizes))
        self._dynamic_limit = Device.attributes["MaxSharedMemoryPerBlock"] - self._static_bytes
        self._kernel = kernel

    @property
    def max_dynamic_shared_size_bytes(self):
        return self._dynamic_limit

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, size):
        if self._static_bytes + size > Device.attributes["MaxSharedMemoryPerBlockOptin"]:
            raise CUDADriverError(_INVALID)
        self._dynamic_limit = size

    def __call__(self, grid, block, args, *, shared_mem=0):
        if not isinstance(grid, tuple) or not isinstance(block, tuple):
            raise TypeError("the grid and the block must be tuples")
        grid, block = (tuple(max(1, n) for n in (*axes, 1, 1)[:3]) for axes in (grid, block))
        too_large = math.prod(block) > self._most_threads or max(grid[1:]) > 65535
        if too_large or shared_mem > self._dynamic_limit:
            raise CUDADriverError(_INVALID)
        args = args[: len(self._parameters)]  # The driver reads as many as the kernel has.
        values = [_as_parameter(a, *kind) for a, kind in zip(args, self._parameters, strict=True)]
        arguments = {f"argument{number}": value for number, value in enumerate(values)}
        with _context.working(self.name, CUDADriverError):
            try:
                self._kernel.launch(Launch(grid, block, shared_mem), arguments)
            except Fault as fault:  # A launch is asynchronous: the next call reports it.
                _context.fault = f"cudaErrorIllegalAddress: the kernel {fault}"


def _as_parameter(value, kind, bits, count):
    if isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind == "V":
        assert 8 * value.itemsize == int(bits) * int(count or 1), "a GPU expects another size"
        return value[0]
    if isinstance(value, ndarray):
        value = np.uint64(value.data.ptr)
    elif type(value) in (bool, int, float):
        value = np.array(value)[()]  # Python's numbers go as 64 bits.
    elif not isinstance(value, np.generic):
        raise TypeError(f"Unsupported type {type(value)}")
    is_misread = not count and (kind == "f") != (value.dtype.kind == "f")  # A half is a struct.
    if 8 * value.itemsize != int(bits) * int(count or 1) or is_misread:
        raise AssertionError(f"a GPU would read this {value.dtype} as {kind}{bits}")
    return value
