"""Calls a built program on CuPy's arrays. Its host function is native, and launches by itself."""

import ctypes
import re
import weakref
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.backends.cuda.device.launch import Call
from tilewright.backends.cuda.driver import entry_points, using
from tilewright.backends.cuda.programs.images import OwnImage, ProgramImage
from tilewright.ir import Launch, Parameter


class GpuProgram:
    """As `GpuKernel`. It keeps its graphs and its own arrays for as long as it lives."""

    def __init__(self, image: ProgramImage, parameters: Sequence[Parameter]) -> None:
        import cupy

        assert image.library
        self._cupy, self._parameters = cupy, parameters
        self._library, self._opened = ctypes.CDLL(str(image.library)), ctypes.c_void_p()
        device, functions = cupy.cuda.Device(), entry_points(driver_functions())
        device.synchronize()  # The driver needs a current context, which this makes.
        with using(device):
            opened = ctypes.byref(self._opened)
            self._require(self._library.tw_open(opened, functions, image.module.image))
        weakref.finalize(self, _close, self._library, self._opened, device).atexit = False

    def bind(
        self, arguments: Sequence[Any], launch: Launch, at_default: Collection[str] = ()
    ) -> Call:
        """An array that is None is a null pointer."""
        addresses = _addresses(self._parameters, arguments)

        def whole() -> None:
            stream = ctypes.c_void_p(self._cupy.cuda.get_current_stream().ptr)
            self._require(self._library.tw_call(self._opened, addresses, stream))

        return Call(whole, lambda: whole)

    def _require(self, status: int) -> None:
        if status:
            raise self._cupy.cuda.driver.CUDADriverError(status)


class OwnProgram:
    """The user's own host function. It keeps to the default stream, or to streams of its own."""

    def __init__(self, image: OwnImage, parameters: Sequence[Parameter]) -> None:
        import cupy

        self._cupy, self._parameters = cupy, parameters
        self._library = ctypes.CDLL(str(image.library))

    def bind(self, arguments: Sequence[Any], launch: Launch) -> Call:
        addresses = _addresses(self._parameters, arguments)

        def step(name: str) -> None:
            if status := self._library[name](addresses):
                raise self._cupy.cuda.runtime.CUDARuntimeError(status)

        def set_up() -> Callable[[], None]:
            step("tw_set_up")
            return partial(step, "tw_call")

        def whole() -> None:
            set_up()()
            step("tw_finish")

        return Call(whole, set_up)


def _addresses(parameters: Sequence[Parameter], arguments: Sequence[Any]) -> Any:
    """Of each argument's value. The result keeps them all alive."""
    values = [_as_value(*pair) for pair in zip(parameters, arguments, strict=True)]
    addresses: Any = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
    addresses.held = arguments, values
    return addresses


def _as_value(parameter: Parameter, value: Any) -> np.ndarray[Any, Any]:
    if parameter.is_array:
        return np.array(0 if value is None else value.data.ptr, np.uintp)
    return np.array(value, parameter.type.value)


def _close(library: ctypes.CDLL, opened: ctypes.c_void_p, device: Any) -> None:
    with suppress(RuntimeError), using(device):  # After a fault, every call fails.
        library.tw_close(opened)


@cache
def driver_functions() -> list[str]:
    header = Path(__file__).with_name("program_driver.hpp").read_text(encoding="utf-8")
    return re.findall(r"int \(\*(cu\w+)\)", header)
