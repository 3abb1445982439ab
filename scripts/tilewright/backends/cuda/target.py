"""Describes a CUDA architecture from `architectures.toml`, or a present GPU from its driver."""

import os
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Self

from tilewright.backends.cuda.driver import Gpu, current_gpu, driver_version, gpus
from tilewright.backends.cuda.toolkit.extras import suitable_extra
from tilewright.backends.cuda.toolkit.mismatches import require_compiler_for, require_packages_for
from tilewright.backends.cuda.toolkit.nvrtc import cubin_flags, nvrtc_bindings, nvrtc_identity
from tilewright.backends.interface.divisible import Divisible
from tilewright.backends.interface.target import Roofs, Settings
from tilewright.diagnostics import ConfigError, ToolError
from tilewright.ir import Problem
from tilewright.records.measurements import ORIGINAL_VARIANT
from tilewright.workers.devices import Device, WrongNode
from tilewright.workers.toolchain import cxx_identity

DEFAULT_ARCHITECTURE = "sm_90"


@dataclass(frozen=True)
class CudaTarget(Divisible):
    """Where no GPU is present, the `device` is the architecture."""

    kind = runs_on = "cuda"
    is_default = is_emulated = True
    baseline = ORIGINAL_VARIANT
    context_bytes = 4 << 30
    suffix = ".cu"
    baseline_text = "your kernel as you launch it"
    baseline_name = "your kernel as written"
    why_unmeasured = "there was no {device} GPU to time it on"
    unit_name = "SM"
    hidden_wait = 0.7

    architecture: str  # as "sm_90"
    present: bool  # False: nothing can be timed, and times are predictions
    multiprocessors: int
    clock_ghz: float
    float32_lanes: int  # multiply-adds per clock and multiprocessor
    float64_lanes: int
    memory_gb_per_s: float
    l2_bytes: int
    threads_per_multiprocessor: int
    blocks_per_multiprocessor: int
    registers_per_multiprocessor: int
    shared_per_multiprocessor: int
    shared_per_block: int  # the most that a block can opt in to
    shared_reserved: int  # taken by the driver from each block
    shared_unit: int  # a block's shared memory is rounded up to this

    @classmethod
    def names(cls) -> list[str]:
        return ["cuda", *(f"cuda:{name}" for name in architectures())]

    @classmethod
    def architectures(cls) -> dict[str, int]:
        return dict(known.source_architecture for known in architectures().values())

    @classmethod
    def probe(cls, name: str, cores: int, settings: Settings) -> "CudaTarget":
        nvrtc_bindings()
        cxx_identity()  # The host's compiler builds the checks for races, so it must work too.
        wanted = name.partition(":")[2]
        try:
            if (not wanted or _is_present(wanted)) and (gpu := probe_gpu()):
                return gpu
        except ToolError as error:
            hint = 'To predict times without the GPU, set CUDA_VISIBLE_DEVICES="".'
            raise ToolError(str(error), hint=hint) from None
        described = describe_architecture(wanted or DEFAULT_ARCHITECTURE)
        require_compiler_for(described.capability)
        return described

    @classmethod
    def missing_extra(cls) -> str:
        with suppress(ToolError):
            nvrtc_bindings()
            return ""
        return suitable_extra()

    @classmethod
    def abilities(cls) -> dict[str, Callable[[], str]]:
        def compiler() -> str:
            cxx_identity()
            return f"{nvrtc_identity()} compiles variants, and the host checks them"

        def gpu() -> str:
            if not (gpu := probe_gpu()):
                raise ToolError("There is no GPU to use here, so times on `cuda` are predictions.")
            major, minor = driver_version()
            size = f"{gpu.multiprocessors} multiprocessors"
            return f"{gpu.device} ({gpu.architecture}), {size}, a driver for CUDA {major}.{minor}"

        return {"cuda": compiler, "gpu": gpu}

    @property
    def has_device(self) -> bool:
        return self.present

    @property
    def capability(self) -> int:
        return int(self.architecture.removeprefix("sm_"))

    @property
    def source_architecture(self) -> tuple[str, int]:
        return self.architecture, 10 * self.capability

    def native(self, problem: Problem) -> Problem:
        return replace(problem, kernel=problem.kernel.on_gpu or problem.kernel)

    def toolchain(self) -> str:
        return f"{nvrtc_identity()} {cxx_identity()}"

    def compiler_name(self) -> str:
        return nvrtc_identity()

    def flags(self, relaxed: bool) -> list[str]:
        return cubin_flags(self.architecture, relaxed)

    def roofs(self, cache: Path) -> Roofs:
        per_lane, bandwidth = 2 * self.multiprocessors * self.clock_ghz, self.memory_gb_per_s
        peaks = per_lane * self.float32_lanes, per_lane * self.float64_lanes
        return Roofs(*peaks, bandwidth, bandwidth, measured=False)

    def devices(self, cores: int) -> list[Device]:
        if not self.present:
            return [Device()]
        visible = visible_gpus()
        if found := [gpu for gpu, model in visible if model == self.device]:
            return found
        raise WrongNode(", ".join(sorted({model for _, model in visible})) or "no GPU", self.device)

    @property
    def units(self) -> int:
        return self.multiprocessors

    @property
    def slot_sizes(self) -> Iterator[int]:
        """Those of green contexts."""
        return count(8, 8) if self.capability >= 90 else count(4, 2)

    @property
    def cache_bytes(self) -> int:
        return self.l2_bytes

    def share(self, units: int, bandwidth: float) -> Self:
        l2_bytes, gb_per_s = (
            int(self.l2_bytes * (units / self.units)),
            self.memory_gb_per_s * bandwidth,
        )
        return replace(self, multiprocessors=units, l2_bytes=l2_bytes, memory_gb_per_s=gb_per_s)


@cache
def architectures() -> dict[str, CudaTarget]:
    """Each known architecture as a target with no GPU, oldest first."""
    tables = tomllib.loads(Path(__file__).with_name("architectures.toml").read_text())
    usual = tables.pop("usual")
    return {name: CudaTarget(name, name, False, **usual | table) for name, table in tables.items()}


def describe_architecture(name: str) -> CudaTarget:
    if name not in architectures():
        raise ConfigError(
            f"unknown CUDA architecture `{name}`", hint=f"Known: {', '.join(architectures())}."
        )
    return architectures()[name]


def probe_gpu() -> CudaTarget | None:
    """The current GPU, if there is one. Raises `ToolError` if there is one that can't be used."""
    return _describe_gpu(gpu) if (gpu := current_gpu()) else None


def _is_present(architecture: str) -> bool:
    """Predicting for an architecture needs no driver, so a broken one doesn't matter."""
    with suppress(ToolError):
        return bool((gpu := current_gpu()) and architecture == f"sm_{gpu.capability}")
    return False


def _describe_gpu(gpu: Gpu) -> CudaTarget:
    """What the driver doesn't tell is taken from the nearest older architecture."""
    name, capability = gpu.name, gpu.capability
    older = [known for known in architectures().values() if known.capability <= capability]
    if not older:
        oldest = next(iter(architectures()))
        raise ToolError(f"{name} is sm_{capability}, and Tilewright needs {oldest} or later")
    require_packages_for(gpu)
    bus_bytes = gpu.attribute("GlobalMemoryBusWidth") / 8
    return replace(
        older[-1],
        device=name,
        architecture=f"sm_{capability}",
        present=True,
        multiprocessors=gpu.attribute("MultiProcessorCount"),
        clock_ghz=gpu.attribute("ClockRate") / 1e6,  # from kHz
        memory_gb_per_s=2 * gpu.attribute("MemoryClockRate") * bus_bytes / 1e6,  # two moves a clock
        l2_bytes=gpu.attribute("L2CacheSize"),
        threads_per_multiprocessor=gpu.attribute("MaxThreadsPerMultiProcessor"),
        blocks_per_multiprocessor=gpu.attribute("MaxBlocksPerMultiprocessor"),
        registers_per_multiprocessor=gpu.attribute("MaxRegistersPerMultiprocessor"),
        shared_per_multiprocessor=gpu.attribute("MaxSharedMemoryPerMultiprocessor"),
        shared_per_block=gpu.attribute("MaxSharedMemoryPerBlockOptin"),
        shared_reserved=gpu.attribute("ReservedSharedMemoryPerBlock"),
    )


def visible_gpus() -> list[tuple[Device, str]]:
    """Each with its model. `CUDA_VISIBLE_DEVICES` may hold numbers or UUIDs, and is obeyed."""
    found, listed = gpus(), os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [name.strip() for name in listed.split(",")] if listed else map(str, range(len(found)))
    return [
        (Device(f"gpu {name}", {"CUDA_VISIBLE_DEVICES": name}), gpu.name)
        for gpu, name in zip(found, names, strict=False)
    ]
