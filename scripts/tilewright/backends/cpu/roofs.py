"""The most arithmetic and memory traffic that this processor gives in a second."""

import ctypes
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tilewright.backends.cpu.target import CpuTarget, cpu_flags
from tilewright.backends.interface.target import Roofs
from tilewright.measure.locks import cpu_device, timing_on
from tilewright.workers.cxx import build_library
from tilewright.workers.worker import Worker

_LEAST_BYTES, _MOST_BYTES = 256 << 20, 2 << 30
_BYTES_PER_CORE = 16 << 20  # Where each group of cores has an L3, they report only their own.
_PATIENCE_SECONDS = 120
_COPIED_BYTES = 128 << 20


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


def copy_gb_per_s(cores: int) -> float:
    """What all cores can copy at once, timed in this process. It counts reads and writes."""
    parts = [np.ones(_COPIED_BYTES // cores, np.uint8) for _ in range(cores)]
    copies, seconds = [part.copy() for part in parts], []
    with ThreadPoolExecutor(cores) as threads:
        for _ in range(3):
            start = time.perf_counter()
            list(threads.map(np.copyto, copies, parts))
            seconds.append(time.perf_counter() - start)
    return 2 * _COPIED_BYTES / min(seconds) / 1e9
