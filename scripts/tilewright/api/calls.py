"""One call as its caller makes it, and the device that its arrays choose."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any

import numpy as np

from tilewright.backends import KINDS, target_class
from tilewright.backends.interface.memory import Memory
from tilewright.drafting.calls.facts import Axis
from tilewright.ir import MAX_THREADS_PER_BLOCK, Launch, Triple
from tilewright.problem.binding import MAX_BLOCKS_PER_AXIS

_HOST = 1, 0  # as DLPack names it


@dataclass(frozen=True)
class Call:
    """Only in `tune` may the launch have expressions."""

    grid: tuple[Axis, ...]
    block: tuple[Axis, ...]
    shared_bytes: Axis
    arguments: Sequence[Any]
    named: Mapping[str, Any]  # the globals
    is_empty: bool = False

    def launch(self, local_bytes: int) -> Launch:
        """`local_bytes` are those that OpenCL's `__local` arguments ask for."""
        shared = max(int(self.shared_bytes), local_bytes)
        return Launch(_triple(self.grid), _triple(self.block), shared)

    def arrays(self) -> Iterator[Any]:
        return _arrays_in([*self.arguments, *self.named.values()])

    def bytes(self) -> int:
        return sum(getattr(array, "nbytes", 0) for array in self.arrays())

    def device(self) -> tuple[str, Memory]:
        """A target and its memory. Beside a GPU's arrays, NumPy's can only be values."""
        places = [array.__dlpack_device__() for array in self.arrays()]
        found = [_device(int(kind), number) for kind, number in dict.fromkeys(places)]
        host = _device(*_HOST)
        return next((device for device in found if device != host), host)


def call_of(
    grid: Any, block: Any, shared: Any, arguments: Any, named: Mapping[str, Any], *, texts: bool
) -> Call:
    """With `texts`, an axis may be an expression.

    CuPy takes an axis of 0 as 1, and programs rely on that. With an empty array, 0 is meant.
    """
    if not isinstance(arguments, tuple | list):
        raise TypeError(f"the arguments must be a tuple, not {type(arguments).__name__}")
    grid, block = _axes("grid", grid, texts), _axes("block", block, texts)
    is_empty = 0 in grid and any(0 in array.shape for array in _arrays_in(arguments))
    grid, block = (tuple(axis or 1 for axis in axes) for axes in (grid, block))
    if all(isinstance(axis, int) for axis in block) and prod(block) > MAX_THREADS_PER_BLOCK:
        raise ValueError(f"a block has {prod(block)} threads, but must have 1 to 1024")
    shared = _count("shared_mem", shared or 0, texts)
    return Call(grid, block, shared, arguments, named, is_empty)


def _axes(name: str, given: Any, texts: bool) -> tuple[Any, ...]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    axes = [_count(name, axis, texts) for axis in (given if is_several else [given])]
    if not 1 <= len(axes) <= 3:
        raise ValueError(f"`{name}` must have one to three axes, not {len(axes)}")
    return (*axes, 1, 1)[:3]


def _count(name: str, given: Any, texts: bool) -> Axis:
    if texts and isinstance(given, str):
        return given
    try:
        is_whole = isinstance(given, float | np.floating) and given.is_integer()
        number = int(given if is_whole else operator.index(given))
    except TypeError:
        raise TypeError(f"`{name}` must hold whole numbers, not {given!r}") from None
    if not 0 <= number <= MAX_BLOCKS_PER_AXIS:
        raise ValueError(f"`{name}` has {number}, but must be from 0 to {MAX_BLOCKS_PER_AXIS}")
    return number


def _triple(axes: Sequence[Axis]) -> Triple:
    x, y, z = map(int, axes)
    return x, y, z


def _arrays_in(values: Iterable[Any]) -> Iterator[Any]:
    """Those in a struct too."""
    for value in values:
        if hasattr(value, "__dlpack_device__"):
            yield value
        elif isinstance(value, tuple | list | Mapping):
            yield from _arrays_in(value.values() if isinstance(value, Mapping) else value)
        elif hasattr(value, "__dict__"):
            yield from (it for it in vars(value).values() if hasattr(it, "__dlpack_device__"))


@cache
def _device(dlpack_type: int, number: int) -> tuple[str, Memory]:
    for kind in KINDS:
        if dlpack_type in (memory := target_class(kind).memory()).dlpack_types:
            return kind, memory.numbered(number)
    raise TypeError(f"no target runs on arrays of DLPack's device type {dlpack_type}")
