"""Describes this machine's processor."""

import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tilewright.backends.host.processor import (
    PLAIN_VECTOR_UNIT,
    cache_sizes,
    processor_model,
    vector_unit,
)
from tilewright.backends.interface.divisible import Divisible
from tilewright.backends.interface.target import Settings
from tilewright.diagnostics import ConfigError
from tilewright.workers.cores import allowed_cores, granted_cores
from tilewright.workers.devices import Device, WrongNode
from tilewright.workers.toolchain import cxx_command, native_macros, require_openmp
from tilewright.workers.worker import Worker

if TYPE_CHECKING:
    from tilewright.backends.interface.compiler import Binary
    from tilewright.backends.interface.runner import Gauge, Runner

_COPY_SECONDS = 120


def x86_width_flags(vector_bytes: int | None) -> list[str]:
    """They forbid instructions that a processor with these vectors lacks, whatever -march says."""
    return {16: ["-mno-avx"], 32: ["-mno-avx512f"]}.get(vector_bytes or 0, [])


def cpu_flags(relaxed: bool, vector_bytes: int | None = None) -> list[str]:
    """The flags of emitted code, for this machine."""
    narrowing = x86_width_flags(vector_bytes) if platform.machine() == "x86_64" else []
    return [
        *("-std=c++17", "-O3", "-march=native", *narrowing, "-fopenmp", "-Wno-psabi"),
        *("-fno-math-errno", "-fno-trapping-math", f"-ffp-contract={'fast' if relaxed else 'off'}"),
    ]


@dataclass(frozen=True)
class CpuTarget(Divisible):
    kind = "cpu"
    is_default = True
    suffix = ".cpp"
    headers = Path(__file__).with_name("include")
    unit_name = "core"

    cores: int  # those granted to the job
    vector_bytes: int
    vector_registers: int
    l1_bytes: int  # data cache, per core
    l2_bytes: int  # per core
    l3_bytes: int  # shared; 0 where there is none

    @classmethod
    def probe(cls, name: str, cores: int, settings: Settings) -> Self:
        command = cxx_command()
        vectors, caches = vector_unit(native_macros(command)), cache_sizes()
        require_openmp(command)
        granted = max(1, min(cores, granted_cores()))
        probed = cls(processor_model(), granted, *vectors, caches[1], caches[2], caches[3])
        return probed.with_settings(settings)

    def with_settings(self, settings: Settings) -> Self:
        width = settings.get("vector_bytes", self.vector_bytes)
        if width > self.vector_bytes:
            raise ConfigError(
                f"cpu.vector_bytes is {width}, but the vectors of {self.device} have "
                f"{self.vector_bytes} bytes"
            )
        if width < self.vector_bytes:  # Only x86 has several widths, and the narrower have fewer.
            settings = {"vector_registers": PLAIN_VECTOR_UNIT[1], **settings}
        return replace(self, **settings)

    @classmethod
    def abilities(cls) -> dict[str, Callable[[], str]]:
        def processor() -> str:
            cpu = probe_cpu(granted_cores())
            return f"{cpu.device}, {cpu.cores} core(s), vectors of {cpu.vector_bytes} bytes"

        return {"cpu": processor}

    @property
    def has_device(self) -> bool:
        return True

    @property
    def host_cores(self) -> int:
        return self.cores

    @property
    def host_vector_bytes(self) -> int:
        return self.vector_bytes

    host_flags = staticmethod(cpu_flags)

    def gauge(self, finalist: "Binary", ms: float, runner: "Runner") -> "Gauge":
        from tilewright.backends.cpu.roofline.gauge import CpuGauge

        return CpuGauge(finalist, ms, runner, self)

    def copy_gb_per_s(self, cache: Path) -> float:
        from tilewright.backends.cpu.roofline.gauge import copy_gb_per_s

        with Worker(self.cores) as worker:
            return worker.call(copy_gb_per_s, self, cache, seconds=_COPY_SECONDS)

    def devices(self, cores: int) -> list[Device]:
        if processor_model() != self.device:
            raise WrongNode(processor_model(), self.device)
        if cores < self.cores:
            raise WrongNode(f"{cores} core(s) for this job", str(self.cores))
        allowed, size = allowed_cores(), self.cores
        count = min(cores, len(allowed)) // size
        if count < 2 or sys.platform != "linux":
            return [Device()]
        sets = [tuple(allowed[index * size : (index + 1) * size]) for index in range(count)]
        return [Device(f"cores {','.join(map(str, own))}", cores=own) for own in sets]

    @property
    def units(self) -> int:
        return self.cores

    @property
    def cache_bytes(self) -> int:
        return self.l3_bytes + self.cores * self.l2_bytes

    def share(self, units: int, bandwidth: float) -> Self:
        return replace(self, cores=units, l3_bytes=int(self.l3_bytes * (units / self.cores)))


def probe_cpu(cores: int) -> CpuTarget:
    return CpuTarget.probe("cpu", cores, {})
