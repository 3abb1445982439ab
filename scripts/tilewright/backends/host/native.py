"""Calls the function of a shared library through ctypes."""

import ctypes
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.ir import Launch, Parameter


@dataclass(frozen=True)
class NativeKernel:
    function: Callable[..., None]
    parameters: Sequence[Parameter]
    openmp: ctypes.CDLL | None = None  # the library, if it links to OpenMP

    def bind(self, arguments: Sequence[Any], launch: Launch) -> Callable[[], None]:
        """Converts the arguments once, so that a call costs about a microsecond."""
        values = [_to_c(*pair) for pair in zip(self.parameters, arguments, strict=True)]
        call = partial(self.function, *values, _numbers(launch))
        return partial(_nested, self.openmp, call) if self.openmp and _forks() else call

    def repeat(
        self, arguments: Sequence[Any], launch: Launch, changing: Sequence[int]
    ) -> Callable[[Sequence[Any]], None]:
        """It holds addresses and no array, so whoever calls it must know that they are alive."""
        values = [_to_c(*pair) for pair in zip(self.parameters, arguments, strict=True)]
        values = [type(value)(value.value) for value in values] + [_numbers(launch)]
        kinds = [(at, type(values[at])) for at in changing]
        function, openmp, forks = self.function, self.openmp, _forks()

        def call(given: Sequence[Any]) -> None:
            own = values.copy()
            for at, kind in kinds:
                own[at] = kind(given[at])
            if forks and openmp:
                _nested(openmp, partial(function, *own))
            else:
                function(*own)

        return call


def _numbers(launch: Launch) -> Any:
    return (ctypes.c_uint * 7)(*launch.grid, *launch.block, launch.shared_bytes)


@cache
def _forks() -> list[None]:
    """An entry for each fork that has led to this process, since the first kernel was loaded."""
    forks: list[None] = []
    os.register_at_fork(after_in_child=partial(forks.append, None))
    return forks


def _nested(openmp: ctypes.CDLL, call: Callable[[], None]) -> None:
    """Does what `tw::on_all_cores` does after a fork, as a stored winner's source may not."""
    openmp.GOMP_parallel_start(None, None, 1)
    try:
        call()
    finally:
        openmp.GOMP_parallel_end()


def load_entry(library: Path, entry: str, parameters: Sequence[Parameter]) -> NativeKernel:
    _forks()
    loaded = ctypes.CDLL(str(library))
    function = loaded[entry]
    function.restype = None
    return NativeKernel(function, parameters, loaded if hasattr(loaded, "GOMP_parallel") else None)


def _to_c(parameter: Parameter, value: Any) -> Any:
    if parameter.is_array and value is None:
        return ctypes.c_void_p(None)
    if parameter.is_array:
        return value.ctypes.data_as(ctypes.c_void_p)  # which keeps the array alive
    dtype = np.dtype(parameter.type.value)
    if parameter.type.is_storage:
        return ctypes.c_uint16(int(np.array(value, dtype).view(np.uint16)))
    return _c_type(dtype)(dtype.type(value).item())


@cache
def _c_type(dtype: np.dtype[Any]) -> Any:
    return np.ctypeslib.as_ctypes_type(dtype)
