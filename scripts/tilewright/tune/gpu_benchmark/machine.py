"""The processes of one command: one that owns the GPU, and others that compile ahead of it."""

import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypeVar

from tilewright.backends.cuda.device import yardsticks
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.cuda.toolkit.nvrtc import nvrtc_identity
from tilewright.backends.interface.compiler import Binary
from tilewright.ir import Problem
from tilewright.records.files import repr_digest
from tilewright.records.measurements import Measurement
from tilewright.tune.gpu_benchmark.pack import PackedKernel, PackedVariant
from tilewright.workers.cxx import COMPILE_SECONDS
from tilewright.workers.errors import CompileError, Crash, Timeout
from tilewright.workers.pool import WorkerPool
from tilewright.workers.worker import Worker

Result = TypeVar("Result")


class OutOfTime(Exception):
    """The deadline has come, which says nothing of the variant in hand."""


@dataclass(frozen=True)
class Built:
    row: Measurement
    binary: Binary | None = None  # None unless the row is `ok`


class Machine:
    """Use it in a `with` block. Whatever waits raises `OutOfTime` at the deadline."""

    def __init__(self, target: CudaTarget, jobs: int, deadline: float) -> None:
        self.target, self.jobs, self._deadline = target, jobs, deadline
        self._compiler = nvrtc_identity()
        self._gpu = Worker(environment=yardsticks.ENVIRONMENT)
        self._compilers = WorkerPool(jobs, memory_bytes=None)
        self._builds: dict[tuple[str, str], Future[Built]] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="tilewright-")
        self.scratch = Path(self._scratch.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._compilers.close()
        self._gpu.close()
        self._scratch.cleanup()

    def seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return left

    def key(self, variant: PackedVariant) -> str:
        """The same on another machine with this model of GPU and this compiler."""
        return repr_digest(variant.row.key, self.target.device, self._compiler)

    def call(self, function: Callable[..., Result], *arguments: object, seconds: float) -> Result:
        """On the GPU. A worker's limit counts processor time, but a deadline is by the clock."""
        alarm = threading.Timer(self.seconds_left(), self._gpu.kill)
        alarm.start()
        try:
            return self._gpu.call(function, *arguments, seconds=seconds)
        except Crash:
            self.seconds_left()
            raise
        finally:
            alarm.cancel()

    def free_gpu(self) -> None:
        self._gpu.close()

    def start_building(self, kernel: PackedKernel, variant: PackedVariant) -> Future[Built]:
        def build(worker: Worker, row: Measurement) -> Built:
            if not variant.emitted:
                return Built(row)
            job = variant, kernel.outlines[0].inputs.problem, self.target, self.scratch
            try:
                binary = worker.call(_compile, *job, seconds=COMPILE_SECONDS)
            except (CompileError, Crash, Timeout) as error:
                return Built(row.failed("compile_error", str(error)))
            columns, cause = self.target.compiler.resources(binary)
            row = replace(row, compile_s=worker.spent, **columns)
            if cause := cause or self.target.compiler.misfit(binary.launch):
                return Built(row.failed("skipped", cause))
            return Built(row, binary)

        if (names := (kernel.name, variant.name)) not in self._builds:
            row = replace(variant.row, device=self.target.device, key=self.key(variant))
            self._builds[names] = self._compilers.submit(build, row)
        return self._builds[names]

    def built(self, kernel: PackedKernel, variant: PackedVariant) -> Built:
        try:
            return self.start_building(kernel, variant).result(self.seconds_left())
        except TimeoutError:
            raise OutOfTime from None


def _compile(variant: PackedVariant, problem: Problem, target: CudaTarget, cache: Path) -> Binary:
    assert variant.emitted
    return target.compiler.compile(variant.emitted, problem, cache)
