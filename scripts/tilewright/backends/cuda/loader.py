"""Builds a `cuda` winner for the current GPU with NVRTC, and runs it on device arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.backends.cuda.device.dlpack import Loan
from tilewright.backends.cuda.device.launch import GpuKernel
from tilewright.backends.cuda.device.programs import GpuProgram
from tilewright.backends.cuda.driver import using
from tilewright.backends.cuda.programs.images import build_program
from tilewright.backends.cuda.target import probe_gpu
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.interface.loader import Loader, library_cache
from tilewright.diagnostics import ToolError
from tilewright.emulator.usertext.original import NVRTC_OPTIONS
from tilewright.ir import Launch, Parameter
from tilewright.launcher.functions import sources_of
from tilewright.launcher.manifest import Manifest, Source


class CudaLoader(Loader):
    def __init__(self, best: Path, manifest: Manifest) -> None:
        if probe_gpu() is None:
            raise ToolError(
                "a `cuda` winner needs a GPU, and this process sees none",
                hint="On this machine, try target='cpu'.",
            )
        import cupy

        self._cupy, self._gpu = cupy, cupy.cuda.Device()
        model = cupy.cuda.runtime.getDeviceProperties(self._gpu.id)["name"].decode()
        architecture = f"sm_{self._gpu.compute_capability}"
        self.winner = manifest.winner_for(model, architecture)
        interface = manifest.interface
        self._optional = [(at, p) for at, p in enumerate(interface.parameters) if p.default]
        self._defaults: list[Any] = []
        self._shared_bytes: dict[str, int] = {}  # static ones, of a kernel

        def build(source: Source) -> GpuKernel | GpuProgram:
            text = (best / self.winner.folder / source.file).read_text(encoding="utf-8")
            kernel = text, source.entry, architecture, interface.relaxed
            options = *interface.cuda_options, *NVRTC_OPTIONS
            if interface.is_program:
                with library_cache() as cache:
                    image = build_program(*kernel, options, cache, for_a_gpu=True)
                    return GpuProgram(image, interface.parameters)
            cubin = compile_cubin(*kernel, options, source.convention)
            self._shared_bytes[source.file] = cubin.shared_bytes
            return GpuKernel(cubin, interface.parameters)

        self._built = {source.file: build(source) for source in sources_of(self.winner)}

    def fits(self, source: Source, launch: Launch) -> bool:
        room: int = self._gpu.attributes["MaxSharedMemoryPerBlockOptin"]
        return self._shared_bytes.get(source.file, 0) + launch.shared_bytes <= room

    @staticmethod
    def present_architecture() -> str:
        return gpu.architecture if (gpu := probe_gpu()) else ""

    def array(self, name: str, value: Any, written: bool) -> tuple[Any, int]:
        array = (
            value if isinstance(value, self._cupy.ndarray) else self._borrow(name, value, written)
        )
        if array.size and array.device.id != self._gpu.id:
            raise ValueError(
                f"`{name}` is on GPU {array.device.id}, but the kernel was loaded on GPU "
                f"{self._gpu.id}"
            )
        return array, array.data.ptr

    def room_before(self, array: Any) -> int | None:
        kinds, allocation = self._cupy.cuda.memory, array.data.mem
        is_whole = isinstance(allocation, (kinds.Memory, kinds.PooledMemory))
        return array.data.ptr - allocation.ptr if is_whole else None

    def copy_of(self, values: np.ndarray[Any, Any]) -> Any:
        self._defaults.append(self._cupy.asarray(values))
        return self._defaults[-1]

    def run(self, source: Source, arguments: Sequence[Any], launch: Launch, wait: bool) -> None:
        at_default = [p.name for at, p in self._optional if self._is_default(p, arguments[at])]
        with using(self._gpu):
            self._built[source.file].bind(arguments, launch, at_default)()
            if wait:
                self._cupy.cuda.get_current_stream().synchronize()

    def _is_default(self, parameter: Parameter, value: Any) -> bool:
        if parameter.is_array:
            return any(value is default for default in self._defaults)
        return repr(value) == repr(parameter.default[0])  # which tells -0.0 from 0.0

    def _borrow(self, name: str, value: Any, written: bool) -> Any:
        if not hasattr(value, "__dlpack_device__"):
            kind = type(value).__name__
            raise TypeError(f"`{name}` must be a CuPy, PyTorch or other DLPack array, not {kind}")
        try:
            array = self._cupy.from_dlpack(loan := Loan(value))
        except (BufferError, RuntimeError, TypeError) as error:
            raise TypeError(f"`{name}` can't be used on the GPU: {error}") from None
        if written and loan.is_read_only:
            raise ValueError(f"`{name}` is read-only, but the kernel writes it")
        return array
