"""Arrays that lie alone between wide unreadable gaps, and that forked workers share.

    | gap | slack | the array | under 48 bytes of slack | gap |

A stray access therefore never lands in another array, and says which array it strayed from.
"""

import ctypes
import mmap
import os
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

GAP_BYTES = 64 << 20
ALIGNMENT = 16  # all that NumPy promises
CACHE_LINE = 64
_PROT_NONE, _MAP_FIXED, _MAP_NORESERVE = 0, 0x10, 0x4000

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
_libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
_libc.mmap.restype = ctypes.c_void_p


@dataclass(frozen=True)
class Pointer:
    """An argument that does not point at the start of its array, which may be on any device."""

    array: Any
    offset: int | None  # in the array's numbers; None makes it a null pointer

    def view(self) -> Any:
        return None if self.offset is None else self.array.reshape(-1)[self.offset :]


def taken_apart(
    arguments: Mapping[str, Array | np.generic | Pointer],
) -> tuple[dict[str, Array | np.generic], dict[str, int | None]]:
    """The arguments with whole arrays, and the offset of each `Pointer`."""
    whole = {name: it.array if isinstance(it, Pointer) else it for name, it in arguments.items()}
    return whole, {name: it.offset for name, it in arguments.items() if isinstance(it, Pointer)}


class _Isolated(mmap.mmap):
    """The mapping under such an array."""

    pattern: Array | None = None  # what it repeats


def allocate(shape: tuple[int, ...], dtype: DTypeLike, *, flush: bool = False) -> Array:
    """Zeros, aligned to 16 bytes but not to a cache line. A page costs memory once touched.

    With `flush`, it ends as near the gap as that alignment allows, on a cache line or not.
    """
    size = prod(shape) * np.dtype(dtype).itemsize
    open_bytes = _round_up(size + CACHE_LINE, mmap.PAGESIZE) + mmap.PAGESIZE
    pages = _Isolated(-1, open_bytes + 2 * GAP_BYTES, flags=mmap.MAP_SHARED | _MAP_NORESERVE)
    start = np.frombuffer(pages, np.uint8).ctypes.data
    for gap in (start, start + GAP_BYTES + open_bytes):
        _require(_libc.mprotect(gap, GAP_BYTES, _PROT_NONE) == 0)
    offset = GAP_BYTES + open_bytes - _round_up(size, ALIGNMENT)
    if not flush:
        offset -= 2 * ALIGNMENT if offset % CACHE_LINE == ALIGNMENT else ALIGNMENT
    return np.ndarray(shape, dtype, pages, offset)


def allocate_copy(values: Array, *, flush: bool = False) -> Array:
    array = allocate(values.shape, values.dtype, flush=flush)
    array[...] = values
    return array


def allocate_repeating(shape: tuple[int, ...], pattern: Array) -> Array:
    """An array of any size that repeats `pattern`, whole pages long, in the memory of one copy.

    What a worker writes to it is lost.
    """
    array = allocate(shape, pattern.dtype)
    assert isinstance(array.base, _Isolated)
    array.base.pattern = pattern
    pages = _open_bytes(array)
    with os.fdopen(os.memfd_create("pattern"), "wb") as file:
        file.write(pattern.tobytes())
        file.flush()
        for offset in range(0, pages.size, pattern.nbytes):
            part = pages[offset : offset + pattern.nbytes]
            access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
            address = part.ctypes.data
            mapped = _libc.mmap(
                address, part.size, access, flags | _MAP_NORESERVE, file.fileno(), 0
            )
            _require(mapped == address)
    return array


def is_float(value: Array | np.generic) -> bool:
    """Also for bfloat16, which is not of NumPy's kind "f"."""
    return value.dtype.kind == "f" or value.dtype.name == "bfloat16"


def is_isolated(array: Array) -> bool:
    """Whether `array` is, or is a view of, one from this module."""
    return _mapping(array) is not None


def pattern_of(array: Array) -> Array | None:
    """None unless `array` is from `allocate_repeating`."""
    mapping = _mapping(array)
    return None if mapping is None else mapping.pattern


def _mapping(array: Array) -> _Isolated | None:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, _Isolated) else None


def slack_around(array: Array) -> tuple[Array, Array]:
    """The accessible bytes before and after an array from `allocate`."""
    pages = _open_bytes(array)
    start = array.ctypes.data - pages.ctypes.data
    return pages[:start], pages[start + array.nbytes :]


def _open_bytes(array: Array) -> Array:
    assert isinstance(array.base, _Isolated)
    return np.frombuffer(array.base, np.uint8)[GAP_BYTES:-GAP_BYTES]


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def _require(succeeded: bool) -> None:
    if not succeeded:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
