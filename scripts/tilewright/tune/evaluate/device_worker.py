"""One device of a bench: the worker that checks and times binaries on it, one at a time."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from tilewright.backends.interface.target import Target
from tilewright.diagnostics import KernelError
from tilewright.tune.evaluate import device_calls
from tilewright.tune.evaluate.attempts import Attempt
from tilewright.tune.evaluate.stressing import Build
from tilewright.verify.check import PASSED, Verdict
from tilewright.verify.original.reference import Reference
from tilewright.verify.stress.datasets import Dataset
from tilewright.workers.devices import Device
from tilewright.workers.errors import CompileError, Crash, Timeout
from tilewright.workers.worker import Worker

Result = TypeVar("Result")

_CHECKS_PER_WORKER = 1000  # A process never unloads a binary.
_ANCHOR_SECONDS = 30.0  # between two timings of the anchor, at least
_ANCHOR_SHARE = 0.02  # of the time, at most, after the first


class DeviceWorker:
    def __init__(
        self,
        device: Device,
        target: Target,
        reference: Reference,
        memory_bytes: int,
        set_up_seconds: float,
    ) -> None:
        self.device, self.thread = device, ThreadPoolExecutor(1)
        self.anchor_ms: float | None = None  # the latest
        self._target, self._reference, self._set_up_seconds = target, reference, set_up_seconds
        self._worker = Worker(target.host_cores or 1, device.environment, memory_bytes)
        self._checks, self._anchor_due = 0, 0.0
        self._unfair: set[object] = set()

    def close(self) -> None:
        self._worker.kill()
        self.thread.shutdown()
        self._worker.close()

    def use(self, reference: Reference) -> None:
        if reference is not self._reference:
            self._reference = reference
            self._worker.close()

    def check(self, attempt: Attempt, seconds: float) -> Attempt:
        self._checks += 1
        if self._checks % _CHECKS_PER_WORKER == 0:
            self._worker.close()
        verdict = self.run(device_calls.check_binary, attempt.binary, seconds=seconds)
        if not verdict.ok:
            self._worker.close()  # Wrong code may have written anywhere.
        return attempt.noting(check_s=self._worker.spent).judged(verdict)

    def stress(self, build: Build, dataset: Dataset, seconds: float) -> Verdict:
        """A crash or a hang is not held against a binary where the original has one too."""
        if (trial := (dataset, *build.sizes.items())) in self._unfair:
            return PASSED
        try:
            verdict = self.run(device_calls.stress_binary, build, dataset, seconds=seconds)
        except (Crash, Timeout) as error:
            if self._is_fair(build, dataset, seconds):
                raise type(error)(f"{_place(build)}on {dataset.name}: {error}") from None
            self._unfair.add(trial)
            return PASSED
        if not verdict.ok:
            self._worker.close()
        return verdict

    def _is_fair(self, build: Build, dataset: Dataset, seconds: float) -> bool:
        try:
            return self.run(device_calls.is_fair, build, dataset, seconds=seconds)
        except (Crash, Timeout):
            return False

    def time(self, attempt: Attempt, best_ms: float | None, seconds: float) -> Attempt:
        timing = self.run(device_calls.time_binary, attempt.binary, best_ms, seconds=seconds)
        return attempt.noting(
            median_ms=timing.median_ms,
            low_ms=timing.low_ms,
            high_ms=timing.high_ms,
            samples=timing.samples,
            noisy=timing.noisy,
            timing_s=self._worker.spent,
        )

    def time_anchor_if_due(self, anchor: Attempt, seconds: float) -> None:
        """The anchor is the baseline, so a faulty one gets its own row elsewhere."""
        if time.monotonic() >= self._anchor_due:
            try:
                self.anchor_at(self.time(anchor, None, seconds))
            except (CompileError, Crash, Timeout):
                self._anchor_due = float("inf")

    def anchor_at(self, timed: Attempt) -> None:
        self.anchor_ms = timed.row.median_ms
        pause = max(_ANCHOR_SECONDS, (timed.row.timing_s or 0) / _ANCHOR_SHARE)
        self._anchor_due = time.monotonic() + pause

    def warm_up(self) -> None:
        """Sets the worker up in the background. What fails there fails again in `run`."""
        self.thread.submit(self._set_up)

    def run(self, function: Callable[..., Result], *arguments: Any, seconds: float) -> Result:
        """Calls a function of `device_calls`, after setting the worker up if it is new."""
        try:
            self._set_up()
        except (Crash, Timeout) as error:
            raise KernelError(f"the kernel's arrays can't be set up: {error}") from None
        return self._worker.call(function, *arguments, seconds=seconds)

    def _set_up(self) -> None:
        if self._worker.running:
            return
        given = self._reference, self._target, self.device.cores
        try:
            self._worker.call(device_calls.set_up, *given, seconds=self._set_up_seconds)
        except Exception:
            self._worker.close()
            raise


def _place(build: Build) -> str:
    sizes = ", ".join(f"{name}={value}" for name, value in build.sizes.items())
    return sizes and f"at {sizes}, "
