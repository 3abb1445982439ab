"""Launches a cubin through CuPy."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.backends.cuda.device.convention import HostCode
from tilewright.backends.cuda.device.textures import Unfit
from tilewright.backends.cuda.occupancy import STATIC_SHARED_BYTES
from tilewright.backends.cuda.toolkit.nvrtc import Cubin
from tilewright.ir import Launch, Parameter
from tilewright.workers.errors import Crash


@dataclass(frozen=True)
class Call:
    """Calling it queues the kernel on the current stream, and does not wait."""

    whole: Callable[[], None]
    # Queues the globals and textures that a user's host code sets once, and gives the rest.
    set_up: Callable[[], Callable[[], None]]

    def __call__(self) -> None:
        self.whole()


class GpuKernel:
    """A kernel loaded on the current device."""

    def __init__(self, cubin: Cubin, parameters: Sequence[Parameter]) -> None:
        import cupy

        self.parameters, self._is_baseline = parameters, cubin.is_baseline
        self._dynamic_limit = STATIC_SHARED_BYTES - cubin.shared_bytes
        # CuPy remembers a module by its path, so no path is used twice.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "kernel.cubin"
            path.write_bytes(cubin.image)
            module = cupy.RawModule(path=str(path))
            self._function = module.get_function(cubin.symbol)
            self._host = cubin.convention and HostCode(module, cubin.convention, parameters)

    def bind(
        self, arguments: Sequence[Any], launch: Launch, at_default: Collection[str] = ()
    ) -> Call:
        """An array that is None is a null pointer."""
        if launch.blocks == 0:
            return _unsplit(lambda: None)  # CuPy would launch one block.
        if launch.shared_bytes > self._dynamic_limit:
            self._function.max_dynamic_shared_size_bytes = launch.shared_bytes
            self._dynamic_limit = launch.shared_bytes
        start = partial(self._function, launch.grid, launch.block, shared_mem=launch.shared_bytes)
        pairs = zip(self.parameters, arguments, strict=True)
        if not (host := self._host):
            return _unsplit(partial(start, tuple(_as_passed(*pair) for pair in pairs)))
        set_up = partial(host.set_up, {p.name: value for p, value in pairs}, at_default)

        def whole() -> None:
            with host.turn():
                start(set_up())
                host.copy_back()

        if self._is_baseline:
            return Call(whole, lambda: partial(start, set_up()))
        return _unsplit(whole)


def _unsplit(whole: Callable[[], None]) -> Call:
    return Call(whole, lambda: whole)


def _as_passed(parameter: Parameter, value: Any) -> Any:
    """CuPy passes a scalar's bytes as they are, whatever type the kernel declares."""
    if parameter.is_array:
        return np.uint64(0) if value is None else value
    return np.dtype(parameter.type.value).type(value)


@contextmanager
def faults_as_crashes() -> Iterator[None]:
    """After a fault every call in the context fails, so the process must be replaced."""
    import cupy

    try:
        yield
    except (cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError, Unfit) as error:
        raise Crash(str(error)) from None


def gpu_device() -> str:
    """Names the current GPU in a way that does not depend on CUDA_VISIBLE_DEVICES."""
    import cupy

    return f"gpu {cupy.cuda.Device().pci_bus_id}"
