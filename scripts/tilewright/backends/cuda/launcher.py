"""The launcher of a `cuda` winner, which queues it on a stream of the current GPU."""

from pathlib import Path

from tilewright.backends.cuda.host_code import host_code
from tilewright.launcher.defaults import Defaults
from tilewright.launcher.dispatch import DispatchingLauncher
from tilewright.launcher.functions import sources_of
from tilewright.launcher.manifest import Source, Winner

_VISIBLE = "__attribute__((externally_visible))"
_FOR_PROGRAMS = tuple(f"program_{part}.hpp" for part in ("runtime", "run", "graphs", "memory"))


class _DeviceDefaults(Defaults):
    array_storage = "static __device__"

    def array_tests(self, name: str, default: str) -> tuple[str, str]:
        """A GPU's memory can't be compared without waiting for it."""
        found = f"if (!{name} && !tw::find({name}, {default})) return TILEWRIGHT_CUDA_ERROR;"
        return f"!{name}", found


class CudaLauncher(DispatchingLauncher):
    templates = Path(__file__).with_name("templates")
    support = ("launch.hpp", "launch_cuda.hpp", "launch_convention.hpp")
    suffix = ".cu"
    stream = "struct CUstream_st* stream"
    defaults_kind = _DeviceDefaults

    def files(self) -> dict[str, str]:
        more = _FOR_PROGRAMS if self.interface.is_program else ()
        return super().files() | {name: self.read(name) for name in more}

    def fill(self, template: str, **fields: str) -> str:
        is_own = self.interface.is_program and template in ("unit", "declarations")
        return super().fill("program_" * is_own + template, **fields)

    def fields(self) -> dict[str, str]:
        sources = [source for winner in self.winners for source in sources_of(winner)]
        is_flat = not any(source.convention for source in sources)
        visible = (f"{_VISIBLE} {self.signature(*form)};" for form in self.forms())
        support = "launch_cuda.hpp" if is_flat else "launch_convention.hpp"
        return super().fields() | {"support": support, "exported": "\n".join(visible)}

    def unit_fields(self, winner: Winner, source: Source) -> dict[str, str]:
        records = source.convention.globals if source.convention else ()
        names = (source.entry, *(record.symbol for record in records))
        symbols = ", ".join(f"(const void*)&{name}" for name in names)
        return super().unit_fields(winner, source) | {"symbols": symbols}

    def prototype(self, winner: Winner, source: Source) -> str:
        if self.interface.is_program:
            return f"bool {self.symbol(winner, source)}(void** addresses, void* stream);"
        return f"const void* {self.symbol(winner, source)}(int);"

    def device_tests(self, symbol: str, launch: str) -> list[str]:
        return [] if self.interface.is_program else [f"tw::fits({symbol}(0), {launch})"]

    def start(self, source: Source, symbol: str, launch: str, outcome: str) -> str:
        if source.convention:
            lines = host_code(self, source.convention, symbol, launch, outcome)
            return "\n".join(["{", *(f"  {line}" for line in lines), "}"])
        started = f"tw::start({symbol}(0), {launch}, addresses, stream)"
        if self.interface.is_program:
            started = f"{symbol}(addresses, stream)"
        return f"return {started}\n    ? {outcome} : TILEWRIGHT_CUDA_ERROR;"

    def flags(self) -> dict[str, str]:
        numbers = sorted({winner.architecture.removeprefix("sm_") for winner in self.winners})
        fused = "true" if self.interface.relaxed else "false"
        options = " ".join([*self.interface.cuda_options, f"--fmad={fused}"])
        return {"flags": f"-std=c++17 -O3 {options}", "architectures": " ".join(numbers)}
