"""Describes a CUDA architecture from `architectures.toml`, or a present GPU from its driver."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from tilewright.backends.machines import CudaTarget
from tilewright.diagnostics import ConfigError, ToolError

DEFAULT_ARCHITECTURE = "sm_90"


@cache
def architectures() -> dict[str, CudaTarget]:
    """Each known architecture as a target with no GPU, oldest first."""
    tables = tomllib.loads(Path(__file__).with_name("architectures.toml").read_text())
    return {name: CudaTarget(name, name, False, **table) for name, table in tables.items()}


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
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError:
        return None
    if count == 0:
        return None
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    device = cupy.cuda.Device(0)
    return _from_attributes(name, int(device.compute_capability), device.attributes)


def _from_attributes(name: str, capability: int, attributes: dict[str, Any]) -> CudaTarget:
    """What the driver doesn't tell is taken from the nearest older architecture."""
    older = [known for key, known in architectures().items() if int(key[3:]) <= capability]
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
