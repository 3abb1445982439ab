"""Calls a built `cpu` program through ctypes."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.ir import Launch, Parameter


@dataclass(frozen=True)
class NativeKernel:
    function: Callable[..., None]
    parameters: Sequence[Parameter]

    def bind(self, arguments: Sequence[Any], launch: Launch) -> Callable[[], None]:
        """Converts the arguments once, so that a call costs about a microsecond."""
        values = [_to_c(*pair) for pair in zip(self.parameters, arguments, strict=True)]
        numbers = (ctypes.c_uint * 7)(*launch.grid, *launch.block, launch.shared_bytes)
        return partial(self.function, *values, numbers)


def load_entry(library: Path, entry: str, parameters: Sequence[Parameter]) -> NativeKernel:
    function = ctypes.CDLL(str(library))[entry]
    function.restype = None
    return NativeKernel(function, parameters)


def _to_c(parameter: Parameter, value: Any) -> Any:
    if parameter.is_array:
        return value.ctypes.data_as(ctypes.c_void_p)  # which keeps the array alive
    dtype = np.dtype(parameter.type.value)
    if parameter.type.is_storage:
        return ctypes.c_uint16(int(np.array(value, dtype).view(np.uint16)))
    return np.ctypeslib.as_ctypes_type(dtype)(dtype.type(value).item())
