"""The most arithmetic and memory traffic that this processor gives in a second."""

import ctypes
from pathlib import Path

from tilewright.backends.cpu.target import CpuTarget, cpu_flags
from tilewright.backends.interface.target import Roofs
from tilewright.measure.locks import cpu_device, timing_on
from tilewright.workers.cxx import build_library
from tilewright.workers.worker import Worker

_LEAST_BYTES, _MOST_BYTES = 256 << 20, 2 << 30
_BYTES_PER_CORE = 16 << 20  # Where each group of cores has an L3, they report only their own.
_PATIENCE_SECONDS = 120


def measure_roofs(cpu: CpuTarget, cache: Path, seconds: float = 0.08) -> Roofs:
    """In six tests of `seconds` each."""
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
