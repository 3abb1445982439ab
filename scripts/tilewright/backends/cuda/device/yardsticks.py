"""What the GPU can do at best: a copy in its memory, and a float32 product by cuBLAS."""

import math
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

from tilewright.backends.cuda.device.launch import faults_as_crashes, gpu_device
from tilewright.backends.cuda.device.routines import Routines
from tilewright.backends.cuda.device.timer import GpuStopwatch, copy_on_device
from tilewright.backends.cuda.target import CudaTarget
from tilewright.measure.locks import give_way, timing_on
from tilewright.measure.sampling import interleave

# CuPy reads this when it is imported. TF32 would be another, less exact, product.
ENVIRONMENT = {"CUPY_TF32": "0"}
_BUDGET_MS = 300.0


def copy_gb_per_s(target: CudaTarget) -> float:
    """Counts the bytes read and the bytes written."""
    count = 10 * target.l2_bytes // 4
    return 2 * 4 * count / _time(target, copy_on_device, [(count,)] * 2) / 1e6


def product_tflop_per_s(target: CudaTarget) -> float:
    import cupy

    side = 1 << round(math.log2(target.l2_bytes / 4) / 2)  # A matrix about fills the L2.
    ms = _time(target, lambda a, b, c: cupy.matmul(a, b, out=c), [(side, side)] * 3)
    return 2 * side**3 / ms / 1e9


def _time(target: CudaTarget, run: Callable[..., object], shapes: list[tuple[int, ...]]) -> float:
    """As the finals time a winner, so that the two can be compared."""
    import cupy

    with faults_as_crashes():
        give_way(gpu_device())
        routines = Routines(target)
        arrays: list[Any] = [cupy.empty(shape, np.float32) for shape in shapes]
        for seed, array in enumerate(arrays):
            routines.draw(array, -1, 1, seed)  # A GPU draws less power on zeros, and runs faster.
        sampler = GpuStopwatch(target, {}, in_place=()).sampler(lambda: run(*arrays))
        sampler()  # The first call loads the library.
        with timing_on(gpu_device()):
            return statistics.median(interleave([sampler], _BUDGET_MS)[0])
