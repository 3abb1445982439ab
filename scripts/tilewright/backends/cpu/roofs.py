"""The most arithmetic and memory traffic that a device gives in a second."""

import ctypes
from dataclasses import dataclass
from pathlib import Path

from tilewright.backends import CpuTarget, CudaTarget, DspTarget, Target
from tilewright.measure.locks import cpu_device, timing_on
from tilewright.workers.cxx import build_library, cpu_flags
from tilewright.workers.worker import Worker

_LEAST_BYTES, _MOST_BYTES = 256 << 20, 2 << 30
_BYTES_PER_CORE = 16 << 20  # Where each group of cores has an L3, they report only their own.
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Roofs:
    float32_gflops: float
    float64_gflops: float
    read_gb_per_s: float
    copy_gb_per_s: float  # bytes read plus bytes written
    measured: bool  # if not, they follow from the device's description


def roofs_of(target: Target, cache: Path, seconds: float = 0.08) -> Roofs:
    """A processor is measured, in six tests of `seconds` each. That may raise as a worker does."""
    match target:
        case CpuTarget():
            return _measured(target, cache, seconds)
        case CudaTarget(memory_gb_per_s=bandwidth):
            per_lane = 2 * target.multiprocessors * target.clock_ghz
            peaks = per_lane * target.float32_lanes, per_lane * target.float64_lanes
        case DspTarget():
            ghz = target.clock_mhz / 1000
            peaks, bandwidth = (2 * target.lanes * ghz,) * 2, target.dma_bytes_per_cycle * ghz
    return Roofs(*peaks, bandwidth, bandwidth, measured=False)


def _measured(cpu: CpuTarget, cache: Path, seconds: float) -> Roofs:
    flags = [*cpu_flags(True, cpu.vector_bytes), f"-DVECTOR_BYTES={cpu.vector_bytes}"]
    library = build_library([Path(__file__).with_suffix(".cpp")], flags, cache)
    beyond_caches = max(_LEAST_BYTES, 4 * cpu.l3_bytes, cpu.cores * _BYTES_PER_CORE)
    size = min(beyond_caches, _MOST_BYTES)
    with Worker(cpu.cores) as worker:
        return worker.call(_time_loops, library, size, seconds, seconds=_PATIENCE_SECONDS)


def _time_loops(path: Path, size: int, seconds: float) -> Roofs:
    rates = (ctypes.c_double * 4)()
    with timing_on(cpu_device()):
        ctypes.CDLL(str(path)).measure_roofs(ctypes.c_long(size), ctypes.c_double(seconds), rates)
    float32, float64, read, copy = rates
    return Roofs(float32, float64, read, copy, measured=True)
