"""Device arrays. As in CuPy, they never turn into NumPy arrays by themselves."""

import ctypes
import math
from dataclasses import dataclass

import numpy as np
from tilewright.emulator.memory import allocate

from cupy import _context
from cupy.cuda import Device
from cupy.cuda.memory import PooledMemory

_ALIGNMENT = 512  # of CuPy's pool
_DLPACK_CUDA = 2


@dataclass(frozen=True)
class MemoryPointer:
    ptr: int
    mem: object = None  # the allocation

    def __add__(self, offset):
        return MemoryPointer(self.ptr + offset, self.mem)

    def memset_async(self, value, size, stream=None):
        with _context.working("memset"):
            ctypes.memset(self.ptr, value, size)

    def copy_from_device_async(self, src, size, stream=None):
        with _context.working("copy"):
            ctypes.memmove(self.ptr, src.ptr, size)


class ndarray:
    def __init__(self, memory, dtype=None, memptr=None, *, mem=None):
        if memptr:  # as CuPy's constructor is called
            size = memory * np.dtype(dtype).itemsize
            memory = np.frombuffer((ctypes.c_char * size).from_address(memptr.ptr), dtype)
        self._memory = memory
        self.data, self.device = MemoryPointer(memory.ctypes.data, mem), Device()
        for name in ("dtype", "shape", "strides", "ndim", "size", "nbytes", "itemsize", "flags"):
            setattr(self, name, getattr(memory, name))

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`")

    def __dlpack_device__(self):
        return _DLPACK_CUDA, self.device.id

    def __dlpack__(self, **_):
        return self

    def __getitem__(self, index):
        return ndarray(self._memory[index], mem=self.data.mem)

    @property
    def T(self):
        return ndarray(self._memory.T)

    def view(self, dtype):
        return ndarray(self._memory.view(dtype), mem=self.data.mem)

    def reshape(self, *shape):
        return ndarray(self._memory.reshape(*shape), mem=self.data.mem)

    def get(self, *, out=None):
        _context.check()
        if out is None:
            return self._memory.copy()
        self._require_alike(out)
        out[...] = self._memory
        return out

    def set(self, arr):
        _context.check()
        self._require_alike(arr)
        self._memory[...] = arr

    def _require_alike(self, host):
        if not isinstance(host, np.ndarray) or host.dtype != self.dtype:
            raise TypeError(f"a numpy.ndarray of {self.dtype} is needed")
        if host.shape != self.shape:
            raise ValueError(f"Shape mismatch: {self.shape} and {host.shape}")


def empty(shape, dtype=float):
    _context.check()
    shape = (shape,) if isinstance(shape, int) else shape
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = allocate((size + _ALIGNMENT,), np.uint8)
    block[...] = 0xA5  # The pool hands out used memory.
    start = -block.ctypes.data % _ALIGNMENT
    mem = PooledMemory(block.ctypes.data + start)
    return ndarray(block[start : start + size].view(dtype).reshape(shape), mem=mem)


def asarray(a, dtype=None):
    if isinstance(a, ndarray):
        return a
    host = np.asarray(a, dtype)
    if host.flags.fnc:  # CuPy keeps the order, so a kernel that expects rows gets columns.
        return asarray(host.T).T
    array = empty(host.shape, host.dtype)
    array.set(host)
    return array


def asnumpy(a):
    return a.get() if isinstance(a, ndarray) else np.asarray(a)


def from_dlpack(array):
    if array.__dlpack_device__()[0] != _DLPACK_CUDA:
        raise BufferError("CuPy can only consume arrays that are on a CUDA device")
    return array.__dlpack__(stream=1)


def matmul(x1, x2, out):
    with _context.working("matmul"):
        np.matmul(x1._memory, x2._memory, out=out._memory)
    return out
