"""Measures, on this machine's GPU, the variants in a results folder. It ends by a deadline.

It needs neither Snakemake, PuLP nor libclang, and it leaves the results folder as it is.
"""

import argparse
import itertools
import math
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from tilewright.backends.cuda.device import yardsticks
from tilewright.backends.cuda.target import CudaTarget
from tilewright.diagnostics import ConfigError, ToolError, UserError
from tilewright.records.gpu_benchmark import BenchmarkFiles, KernelResult, Yardstick
from tilewright.records.layout import TargetFiles
from tilewright.tune.gpu_benchmark.carried import generated_for
from tilewright.tune.gpu_benchmark.sweep import WRITER, Setting, sweep_kernel
from tilewright.workers.cores import allowed_cores
from tilewright.workers.errors import Crash, Timeout
from tilewright.workers.pool import WorkerPool
from tilewright.workers.worker import Worker

Result = TypeVar("Result")

_CORES_PER_KERNEL = 2
_YARDSTICK_SECONDS = 30.0
_YARDSTICKS = (
    ("device copy", "GB/s", yardsticks.copy_gb_per_s),
    ("cuBLAS float32 product", "TFLOP/s", yardsticks.product_tflop_per_s),
)


def main(arguments: Sequence[str] | None = None) -> int:
    """0 if all was measured and no variant was rejected, 2 for a wrong call, and else 1."""
    options = _parser().parse_args(arguments)
    try:
        return _benchmark(options, deadline=time.monotonic() + options.seconds)
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m tilewright.tune.gpu_benchmark", None, __doc__)
    parser.add_argument("results", type=Path, help="a results folder with a cuda target")
    parser.add_argument("--out", type=Path, default=Path("results-gpu"), help="where rows go")
    parser.add_argument("--seconds", type=_positive, default=540, help="the deadline")
    parser.add_argument("--budget", type=_positive, default=64, help="most variants a kernel")
    parser.add_argument("--only", action="append", metavar="KERNEL")
    parser.add_argument("--jobs", type=_positive, help="kernels in progress at once")
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not a positive whole number")
    return int(text)


def _benchmark(options: argparse.Namespace, deadline: float) -> int:
    target = CudaTarget.probe("cuda", 1, {})
    if not target.present:
        raise ToolError("CuPy finds no GPU", hint="Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.")
    kernels = _chosen(generated_for(options.results, target.architecture), options.only)
    output, cores = BenchmarkFiles(options.out), len(allowed_cores())
    print(f"{target.device} ({target.architecture}): {len(kernels)} kernel(s)", flush=True)
    rulers = [_measure_yardstick(target, output, *ruler, deadline) for ruler in _YARDSTICKS]
    # Checking on the host takes far longer than timing, so several kernels take turns on the GPU.
    jobs = min(len(kernels), options.jobs or max(1, cores // _CORES_PER_KERNEL))
    with tempfile.TemporaryDirectory(prefix="tilewright-") as cache:
        setting = Setting(target, output, Path(cache), max(1, cores // jobs), options.budget)
        results = list(_sweep_all(kernels, setting, jobs, deadline))
    print("", *_table(results), *map(_yardstick_line, rulers), sep="\n")
    failed = [result for result in results if result.status == "failed" or result.rejected]
    return int(bool(failed) or any(ruler.value is None for ruler in rulers))


def _chosen(kernels: list[TargetFiles], only: list[str] | None) -> list[TargetFiles]:
    names = [files.kernel for files in kernels]
    for name in only or ():
        if name not in names:
            raise ConfigError(f"no kernel is called `{name}`", hint=f"Known: {', '.join(names)}.")
    return [files for files in kernels if not only or files.kernel in only]


def _measure_yardstick(
    target: CudaTarget,
    output: BenchmarkFiles,
    name: str,
    unit: str,
    measure: Callable[[CudaTarget], float],
    deadline: float,
) -> Yardstick:
    deadline = min(deadline, time.monotonic() + _YARDSTICK_SECONDS)
    try:
        with Worker(environment=yardsticks.ENVIRONMENT) as worker:
            row = Yardstick(name, target.device, unit, _call_by(deadline, worker, measure, target))
    except Exception as error:  # Whatever is wrong with cuBLAS, the kernels are still wanted.
        row = Yardstick(name, target.device, unit, message=repr(error))
    output.yardsticks.append(WRITER, row)
    return row


def _sweep_all(
    kernels: list[TargetFiles], setting: Setting, jobs: int, deadline: float
) -> Iterator[KernelResult]:
    """Each kernel has a process, which is stopped at the deadline, and a fair part of the time."""
    started = itertools.count()

    def sweep(worker: Worker, files: TargetFiles) -> KernelResult:
        left = deadline - time.monotonic()
        share = left / math.ceil((len(kernels) - next(started)) / jobs)
        try:
            result = _call_by(deadline, worker, sweep_kernel, files, setting, share)
        except Exception as error:  # One kernel's failure, of any kind, doesn't stop the others.
            result = KernelResult(
                files.kernel, setting.target.device, "failed", message=_why(error)
            )
        setting.output.kernels.append(WRITER, result)
        print(_line(result), flush=True)
        return result

    with closing(WorkerPool(jobs, memory_bytes=None)) as pool:
        yield from pool.map(sweep, kernels)


def _call_by(
    deadline: float, worker: Worker, function: Callable[..., Result], *arguments: object
) -> Result:
    """A worker's own limit counts processor time, but the machine is lent by the clock."""
    if (left := deadline - time.monotonic()) <= 0:
        raise Timeout
    alarm = threading.Timer(left, worker.kill)
    alarm.start()
    try:
        return worker.call(function, *arguments, seconds=left * len(allowed_cores()))
    except Crash:
        if time.monotonic() >= deadline:
            raise Timeout from None
        raise
    finally:
        alarm.cancel()


def _why(error: Exception) -> str:
    if isinstance(error, Timeout):
        return "the deadline came before its finals ended"
    if isinstance(error, UserError | Crash):
        return str(error)
    return "\n".join([repr(error), *getattr(error, "__notes__", [])])


def _table(results: list[KernelResult]) -> Iterator[str]:
    yield f"{'kernel':16}{'original ms':>12}{'best block':>12}{'tuned ms':>12}  speed-up"
    yield from map(_line, results)
    if speedups := [result.speedup for result in results if result.speedup]:
        yield f"geometric mean of {len(speedups)}: {statistics.geometric_mean(speedups):.2f}x"


def _line(result: KernelResult) -> str:
    if result.status == "failed":
        return f"{result.kernel:16}failed: {result.message}"
    times = result.original_ms, result.best_block_ms, result.best_ms
    cells = "".join(f"{ms:12.4g}" if ms else f"{'-':>12}" for ms in times)
    interval = f"{result.speedup_low:.2f} to {result.speedup_high:.2f}"
    counts = f"{result.tried} tried, {result.rejected} rejected"
    return f"{result.kernel:16}{cells}  {result.speedup:.2f}x ({interval}), {counts}"


def _yardstick_line(row: Yardstick) -> str:
    return f"{row.name}: {row.message or f'{row.value:.4g} {row.unit}'}"


if __name__ == "__main__":
    sys.exit(main())
