"""The ways to run a workload. Each is called in a process of its own."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import tilewright
from threadpoolctl import threadpool_info
from tilewright.diagnostics import ConfigError
from tilewright.problem.binding import count

from peers.workload import Arrays, Workload

TIMING_SECONDS = 1.0
TRIAL_SECONDS = 0.1

_OPENCL_OPTIONS = ("", "-cl-fast-relaxed-math")
_WORK_GROUPS: dict[int, list[tuple[int, ...]]] = {
    1: [(16,), (64,), (1024,)],
    2: [(16, 1), (64, 4), (256, 1), (16, 64)],
    3: [(16, 1, 1), (64, 1, 1), (16, 4, 4)],
}


class Times(NamedTuple):
    least_ms: float
    median_ms: float


@dataclass(frozen=True)
class Run:
    outputs: Arrays  # after one launch
    times: Times
    detail: str


def times_of(launch: Callable[[], object], seconds: float) -> Times:
    """Of two launches or more, as a runtime may compile during the first."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 2 or time.perf_counter() < deadline:
        start = time.perf_counter()
        launch()
        times.append(time.perf_counter() - start)
    return Times(1e3 * min(times), 1e3 * statistics.median(times))


def run_tuned(workload: Workload, written: Sequence[str], results: Path) -> Run:
    kernel, arguments = tilewright.load(results, workload.name), workload.arguments()
    kernel(*arguments.values())
    if kernel.last_path != "tuned":
        raise ConfigError(f"the winner in {results} has no tuned code for these sizes")
    outputs = {name: arguments[name].copy() for name in written}
    values = list(arguments.values())
    return Run(outputs, times_of(lambda: kernel(*values), TIMING_SECONDS), repr(kernel))


def run_library(workload: Workload, written: Sequence[str]) -> Run:
    routine, arguments = workload.definitions("library.py")[workload.name], workload.arguments()
    routine(**arguments)
    outputs = {name: arguments[name].copy() for name in written}
    libraries = [
        f"{pool['internal_api']} {pool['version']}, {pool.get('architecture', 'unnamed')} kernels, "
        f"{pool['num_threads']} thread(s)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    ]
    times = times_of(lambda: routine(**arguments), TIMING_SECONDS)
    return Run(outputs, times, "; ".join(libraries))


def run_opencl(workload: Workload, written: Sequence[str]) -> Run:
    """Checks the kernel as it is configured, and times it at its best group size and options."""
    import pyopencl as cl

    platform = cl.get_platforms()[0]
    context = cl.Context(platform.get_devices())
    queue, arguments = cl.CommandQueue(context), workload.arguments()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    held = {n: cl.Buffer(context, flags, hostbuf=v) if v.ndim else v for n, v in arguments.items()}
    kernels = {
        options: cl.Kernel(cl.Program(context, workload.opencl).build(options), workload.name)
        for options in _OPENCL_OPTIONS
    }
    threads, groups = _threads_and_groups(workload)

    def launcher(options: str, group: tuple[int, ...]) -> Callable[[], Any]:
        total = [math.ceil(n / size) * size for n, size in zip(threads, group, strict=True)]
        return lambda: kernels[options](queue, total, group, *held.values()).wait()

    launcher("", groups[0])()
    for name in written:
        cl.enqueue_copy(queue, arguments[name], held[name])
    ways = list(product(kernels, groups))
    trials = {way: times_of(launcher(*way), TRIAL_SECONDS) for way in ways}
    options, group = min(trials, key=trials.__getitem__)
    times = min(trials[options, group], times_of(launcher(options, group), TIMING_SECONDS))
    version = context.devices[0].driver_version
    detail = f"version {version}, groups of {'x'.join(map(str, group))} {options}".strip()
    return Run({name: arguments[name] for name in written}, times, detail)


def _threads_and_groups(workload: Workload) -> tuple[list[int], list[tuple[int, ...]]]:
    """The configured group comes first. A kernel with local memory is written for that one."""
    spec, launch = workload.inputs.spec, workload.inputs.problem.launch
    threads = [blocks * size for blocks, size in zip(launch.grid, launch.block, strict=True)]
    if spec.launch.threads:
        threads = [count(text, spec.scalars) for text in spec.launch.threads]
    others = [] if "__local" in workload.opencl else _WORK_GROUPS[len(threads)]
    return threads, [launch.block[: len(threads)], *others]
