"""Builds a `cuda` winner for the current GPU with NVRTC, and runs it on device arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tilewright.backends.cuda.device.launch import GpuKernel
from tilewright.backends.cuda.device.programs import GpuProgram
from tilewright.backends.cuda.driver import using
from tilewright.backends.cuda.memory import CudaMemory
from tilewright.backends.cuda.programs.images import build_program
from tilewright.backends.cuda.target import probe_gpu
from tilewright.backends.cuda.toolkit.nvrtc import compile_cubin
from tilewright.backends.interface.loader import Loader, source_text
from tilewright.backends.interface.memory import HostArray
from tilewright.diagnostics import ToolError
from tilewright.emulator.usertext.original import NVRTC_OPTIONS
from tilewright.ir import Launch, Parameter
from tilewright.launcher.functions import sources_of
from tilewright.launcher.manifest import Manifest, Source
from tilewright.workers.user_cache import user_cache


class CudaLoader(Loader):
    def __init__(self, best: Path, manifest: Manifest) -> None:
        if probe_gpu() is None:
            raise ToolError(
                "a `cuda` winner needs a GPU, and this process sees none",
                hint="On this machine, try target='cpu'.",
            )
        import cupy

        self._cupy, self._gpu = cupy, cupy.cuda.Device()
        self.memory = CudaMemory(self._gpu.id)
        self._architecture = f"sm_{self._gpu.compute_capability}"
        self.winner = manifest.winner_for(self.memory.model, self._architecture)
        self._interface, folder = manifest.interface, best / self.winner.folder
        self._optional = [(at, p) for at, p in enumerate(self._interface.parameters) if p.default]
        self._defaults: list[Any] = []
        self._texts = {
            source.file: source_text(folder, source) for source in sources_of(self.winner)
        }
        self._built: dict[str, GpuKernel | GpuProgram] = {}
        self._shared_bytes: dict[str, int] = {}  # static ones, of a kernel

    def build_all(self) -> None:
        for source in sources_of(self.winner):
            self._kernel(source)

    def fits(self, source: Source, launch: Launch) -> bool:
        room: int = self._gpu.attributes["MaxSharedMemoryPerBlockOptin"]
        self._kernel(source)
        return self._shared_bytes.get(source.file, 0) + launch.shared_bytes <= room

    @staticmethod
    def present_architecture() -> str:
        return gpu.architecture if (gpu := probe_gpu()) else ""

    def default_of(self, values: HostArray) -> Any:
        self._defaults.append(self.memory.copy_of(values))
        return self._defaults[-1]

    def run(self, source: Source, arguments: Sequence[Any], launch: Launch, wait: bool) -> None:
        at_default = [p.name for at, p in self._optional if self._is_default(p, arguments[at])]
        with using(self._gpu):
            self._kernel(source).bind(arguments, launch, at_default)()
            if wait:
                self._cupy.cuda.get_current_stream().synchronize()

    def _kernel(self, source: Source) -> GpuKernel | GpuProgram:
        if source.file not in self._built:
            self._built[source.file] = self._build(source)
        return self._built[source.file]

    def _build(self, source: Source) -> GpuKernel | GpuProgram:
        interface = self._interface
        kernel = self._texts[source.file], source.entry, self._architecture, interface.relaxed
        options = *interface.cuda_options, *NVRTC_OPTIONS
        if interface.is_program:
            image = build_program(*kernel, options, user_cache(), for_a_gpu=True)
            return GpuProgram(image, interface.parameters)
        cubin = compile_cubin(*kernel, options, source.convention)
        self._shared_bytes[source.file] = cubin.shared_bytes
        return GpuKernel(cubin, interface.parameters)

    def _is_default(self, parameter: Parameter, value: Any) -> bool:
        if parameter.is_array:
            return any(value is default for default in self._defaults)
        return repr(value) == repr(parameter.default[0])  # which tells -0.0 from 0.0
