"""The launcher of a `cuda` winner, which queues it on a stream of the current GPU."""

from pathlib import Path

from tilewright.launcher.defaults import Defaults
from tilewright.launcher.dispatch import DispatchingLauncher
from tilewright.launcher.functions import c_type
from tilewright.launcher.manifest import Source, Winner


class _DeviceDefaults(Defaults):
    array_storage = "static __device__"

    def array_tests(self, name: str, default: str) -> tuple[str, str]:
        """A GPU's memory can't be compared without waiting for it."""
        found = f"if (!{name} && !tw::find({name}, {default})) return TILEWRIGHT_CUDA_ERROR;"
        return f"!{name}", found


class CudaLauncher(DispatchingLauncher):
    templates = Path(__file__).with_name("templates")
    support = ("launch.hpp", "launch_cuda.hpp")
    suffix = ".cu"
    stream = "struct CUstream_st* stream"
    defaults_kind = _DeviceDefaults

    def prototype(self, winner: Winner, source: Source) -> str:
        types = ", ".join(map(c_type, self.interface.parameters))
        return f"__global__ void {self.symbol(winner, source)}({types});"

    def device_tests(self, symbol: str, launch: str) -> list[str]:
        return [f"tw::fits({symbol}, {launch})"]

    def start(self, symbol: str, launch: str, outcome: str) -> str:
        started = f"tw::start({symbol}, {launch}, addresses, stream)"
        return f"return {started}\n    ? {outcome} : TILEWRIGHT_CUDA_ERROR;"

    def flags(self) -> dict[str, str]:
        numbers = sorted({winner.architecture.removeprefix("sm_") for winner in self.winners})
        fused = "true" if self.interface.relaxed else "false"
        return {"flags": f"-std=c++17 -O3 --fmad={fused}", "architectures": " ".join(numbers)}
