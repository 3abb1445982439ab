"""Builds roofline.cpp for this processor, and runs it on the cores that the contenders get."""

import ctypes
import tempfile
from pathlib import Path

from tilewright.runtime.cxx import build_library, program_flags
from tilewright.runtime.worker import Worker
from tilewright.targets.cpu import probe_cpu

from racing.rows import Roofline

_LEAST_BYTES = 256 << 20
_ROUNDS = 3  # apart in time, as a virtual machine may lose half its speed for a second


def measure_roofline(cores: int) -> Roofline:
    cpu = probe_cpu(cores)
    flags = [*program_flags(relaxed=True), f"-DVECTOR_BYTES={cpu.vector_bytes}"]
    beyond_caches = max(_LEAST_BYTES, 4 * cpu.l3_bytes)
    with tempfile.TemporaryDirectory() as cache, Worker(cpu.cores) as worker:
        library = build_library([Path(__file__).with_suffix(".cpp")], flags, Path(cache))
        return Roofline(
            cpu.device, cpu.cores, *worker.call(_rates, library, beyond_caches, seconds=120)
        )


def _rates(path: Path, size: int) -> list[float]:
    library = ctypes.CDLL(str(path))
    peaks = library.float32_gflops, library.float64_gflops
    bandwidths = library.read_gb_per_s, library.copy_gb_per_s
    for function in (*peaks, *bandwidths):
        function.restype = ctypes.c_double
    rounds = [
        [peak() for peak in peaks] + [rate(ctypes.c_long(size)) for rate in bandwidths]
        for _ in range(_ROUNDS)
    ]
    return [max(rates) for rates in zip(*rounds, strict=True)]
