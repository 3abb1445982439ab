"""Launches a cubin through CuPy."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.backends.cuda.occupancy import STATIC_SHARED_BYTES
from tilewright.backends.cuda.toolkit.nvrtc import Cubin
from tilewright.ir import Launch, Parameter
from tilewright.workers.errors import Crash


class GpuKernel:
    """A kernel loaded on the current device."""

    def __init__(self, cubin: Cubin, parameters: Sequence[Parameter]) -> None:
        import cupy

        self.parameters = parameters
        self._dynamic_limit = STATIC_SHARED_BYTES - cubin.shared_bytes
        # CuPy remembers a module by its path, so no path is used twice.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "kernel.cubin"
            path.write_bytes(cubin.image)
            self._function = cupy.RawModule(path=str(path)).get_function(cubin.symbol)

    def bind(self, arguments: Sequence[Any], launch: Launch) -> Callable[[], None]:
        """A call of the result queues the kernel on the current stream, and does not wait."""
        if launch.blocks == 0:
            return lambda: None  # CuPy would launch one block.
        if launch.shared_bytes > self._dynamic_limit:
            self._function.max_dynamic_shared_size_bytes = launch.shared_bytes
            self._dynamic_limit = launch.shared_bytes
        # CuPy passes a scalar's bytes as they are, whatever type the kernel declares.
        values = tuple(
            value if parameter.is_array else np.dtype(parameter.type.value).type(value)
            for parameter, value in zip(self.parameters, arguments, strict=True)
        )
        return partial(
            self._function, launch.grid, launch.block, values, shared_mem=launch.shared_bytes
        )


@contextmanager
def faults_as_crashes() -> Iterator[None]:
    """After a fault every call in the context fails, so the process must be replaced."""
    import cupy

    try:
        yield
    except (cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError) as error:
        raise Crash(str(error)) from None


def gpu_device() -> str:
    """Names the current GPU in a way that does not depend on CUDA_VISIBLE_DEVICES."""
    import cupy

    return f"gpu {cupy.cuda.Device().pci_bus_id}"
