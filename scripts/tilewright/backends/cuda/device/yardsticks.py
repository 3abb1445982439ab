"""What the GPU can do at best: a copy in its memory, and a float32 product by cuBLAS."""

import math
from collections.abc import Callable

import numpy as np

from tilewright.backends.cuda.device.launch import faults_as_crashes, gpu_device
from tilewright.backends.cuda.device.timer import GpuStopwatch, copy_on_device
from tilewright.backends.cuda.target import CudaTarget
from tilewright.measure.locks import give_way, timing_on
from tilewright.measure.sampling import time_until_stable

# CuPy reads this when it is imported. TF32 would be another, less exact, product.
ENVIRONMENT = {"CUPY_TF32": "0"}


def copy_gb_per_s(target: CudaTarget) -> float:
    """Counts the bytes read and the bytes written."""
    values = _random(10 * target.l2_bytes // 4)
    ms = _time(target, {"to": values, "source": values}, copy_on_device)
    return 2 * values.nbytes / ms / 1e6


def product_tflop_per_s(target: CudaTarget) -> float:
    import cupy

    side = 1 << round(math.log2(target.l2_bytes / 4) / 2)  # A matrix about fills the L2.
    values = _random(side * side).reshape(side, side)
    arrays = {"a": values, "b": values, "c": values}
    ms = _time(target, arrays, lambda a, b, c: cupy.matmul(a, b, out=c))
    return 2 * side**3 / ms / 1e9


def _random(count: int) -> np.ndarray:
    """A GPU draws less power on zeros, and so runs faster."""
    return np.random.default_rng(0).random(count, np.float32)


def _time(target: CudaTarget, inputs: dict[str, np.ndarray], run: Callable[..., object]) -> float:
    with faults_as_crashes():
        give_way(gpu_device())
        stopwatch = GpuStopwatch(target, inputs, in_place=())
        sampler = stopwatch.sampler(lambda: run(*stopwatch.arrays.values()))
        sampler()  # The first call loads the library.
        with timing_on(gpu_device()):
            return time_until_stable(sampler, None).median_ms
