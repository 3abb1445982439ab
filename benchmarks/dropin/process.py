"""What is timed in a new process. `python -m dropin.process WHAT ARGUMENTS...` prints JSON."""

import json
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tilewright

from dropin.launches import Launch

_RACE_MS = 800.0
_SAXPY = """__global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""


def _kernel(launch: Launch, copy: str) -> Any:
    """Copies differ in a comment, so that the cache has one with its first pick and one tuned."""
    return tilewright.Kernel(f"{launch.text}\n// {copy}", launch.entry)


def _call(launch: Launch, copy: str) -> Callable[[], None]:
    kernel, shared = _kernel(launch, copy), launch.shared_bytes
    return partial(kernel, launch.grid, launch.block, launch.arguments, shared_mem=shared)


def call(file: str, copy: str) -> float:
    launch, start = Launch.load(Path(file)), time.perf_counter()
    _call(launch, copy)()
    return time.perf_counter() - start


def tune(file: str, copy: str, seconds: str) -> float:
    launch, start = Launch.load(Path(file)), time.perf_counter()
    call = launch.grid, launch.block, launch.arguments
    _kernel(launch, copy).tune(*call, shared_mem=launch.shared_bytes, seconds=float(seconds))
    return time.perf_counter() - start


def race(file: str, *entrants: str) -> list[float]:
    """The milliseconds of each entrant, which is a results folder or the name of a copy."""
    from tilewright.measure.sampling import interleave

    launch = Launch.load(Path(file))
    inputs = [(it, it.copy()) for it in launch.arguments if isinstance(it, np.ndarray)]

    def sampler(entrant: str) -> Callable[[], float]:
        best = Path(entrant, launch.name, "cpu", "best")
        run = _winner(best, launch) if best.exists() else _call(launch, entrant)
        run()
        written = [pair for pair in inputs if not np.array_equal(*pair, equal_nan=True)]
        once = [array.copy() for array, _ in written]
        run()
        # What a second call changes again would drift.
        updated = [
            pair
            for pair, then in zip(written, once, strict=True)
            if not np.array_equal(pair[0], then, equal_nan=True)
        ]
        return partial(_milliseconds, run, updated)

    return list(map(statistics.median, interleave(list(map(sampler, entrants)), _RACE_MS)))


def _winner(best: Path, launch: Launch) -> Callable[[], None]:
    """Its call is checked once, as that of a `Kernel` is, or else short kernels would seem slow."""
    from tilewright.export.loading import load_best

    winner = load_best(best)
    run, _ = winner.repeat(winner.start(launch.arguments, {}))
    assert run
    return partial(run, launch.arguments)


def _milliseconds(run: Callable[[], None], restored: Sequence[tuple[Any, Any]]) -> float:
    for array, values in restored:
        np.copyto(array, values)
    start = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - start)


def tiny(file: str) -> dict[str, float]:
    """The microseconds of a whole call. `file` has a matrix product."""
    product, saxpy = _kernel(Launch.load(Path(file)), "tiny"), tilewright.Kernel(_SAXPY)
    x, y, (a, b, c) = np.ones(16, np.float32), np.ones(16, np.float32), np.ones((3, 4, 4), "f4")
    calls: dict[str, Callable[[], object]] = {
        "saxpy on 16 numbers": lambda: saxpy((1,), (256,), (0.5, x, y, 16)),
        "a product of 4 by 4": lambda: product((1, 1), (16, 16), (a, b, c, 4, 4, 4)),
        "NumPy's y += 0.5 * x": lambda: np.add(y, 0.5 * x, out=y),
    }
    for run in calls.values():
        run()
    return {
        name: 1e3 * statistics.median(timeit.repeat(run, number=1000, repeat=21))
        for name, run in calls.items()
    }


if __name__ == "__main__":
    actions: dict[str, Callable[..., object]] = {it.__name__: it for it in (call, tune, race, tiny)}
    print(json.dumps(actions[sys.argv[1]](*sys.argv[2:])))
