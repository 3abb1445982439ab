"""Describes a CUDA architecture from `architectures.toml`, or a present GPU from its driver."""

import os
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Self

from tilewright.backends.cuda.toolkit.nvrtc import cubin_flags, nvrtc_bindings, nvrtc_identity
from tilewright.backends.interface.divisible import Divisible
from tilewright.backends.interface.target import Roofs, Settings
from tilewright.diagnostics import ConfigError, ToolError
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
        architecture, gpu = name.partition(":")[2], probe_gpu()
        if gpu and architecture in ("", gpu.architecture):
            return gpu
        return describe_architecture(architecture or DEFAULT_ARCHITECTURE)

    @classmethod
    def missing_extra(cls) -> str:
        with suppress(ToolError):
            nvrtc_bindings()
            return ""
        return "cuda"

    @classmethod
    def abilities(cls) -> dict[str, Callable[[], str]]:
        def compiler() -> str:
            cls.probe("cuda", 1, {})
            return f"{nvrtc_identity()} compiles variants, and the host checks them"

        def gpu() -> str:
            if gpu := probe_gpu():
                return f"{gpu.device} ({gpu.architecture}), {gpu.multiprocessors} multiprocessors"
            raise ToolError("CuPy finds no GPU here, so times on `cuda` are predictions.")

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
    """The first GPU that this process can see, if there is one."""
    try:
        import cupy
    except ImportError:
        return None
    if not (visible := visible_gpus()):
        return None
    _, name = visible[0]
    device = cupy.cuda.Device(0)
    return _from_attributes(name, int(device.compute_capability), device.attributes)


def _from_attributes(name: str, capability: int, attributes: dict[str, Any]) -> CudaTarget:
    """What the driver doesn't tell is taken from the nearest older architecture."""
    older = [known for known in architectures().values() if known.capability <= capability]
    if not older:
        raise ToolError(f"{name} is sm_{capability}, and NVRTC 13 needs sm_75 or later")
    bus_bytes = attributes["GlobalMemoryBusWidth"] / 8
    return replace(
        older[-1],
        device=name,
        architecture=f"sm_{capability}",
        present=True,
        multiprocessors=attributes["MultiProcessorCount"],
        clock_ghz=attributes["ClockRate"] / 1e6,  # from kHz
        memory_gb_per_s=2 * attributes["MemoryClockRate"] * bus_bytes / 1e6,  # two moves a clock
        l2_bytes=attributes["L2CacheSize"],
        threads_per_multiprocessor=attributes["MaxThreadsPerMultiProcessor"],
        blocks_per_multiprocessor=attributes["MaxBlocksPerMultiprocessor"],
        registers_per_multiprocessor=attributes["MaxRegistersPerMultiprocessor"],
        shared_per_multiprocessor=attributes["MaxSharedMemoryPerMultiprocessor"],
        shared_per_block=attributes["MaxSharedMemoryPerBlockOptin"],
        shared_reserved=attributes["ReservedSharedMemoryPerBlock"],
    )


def visible_gpus() -> list[tuple[Device, str]]:
    """Each with its model. `CUDA_VISIBLE_DEVICES` may hold numbers or UUIDs, and is obeyed."""
    import cupy

    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError:
        return []
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [name.strip() for name in listed.split(",")] if listed else map(str, range(count))
    return [
        (
            Device(f"gpu {name}", {"CUDA_VISIBLE_DEVICES": name}),
            cupy.cuda.runtime.getDeviceProperties(index)["name"].decode(),
        )
        for index, name in zip(range(count), names, strict=False)
    ]
