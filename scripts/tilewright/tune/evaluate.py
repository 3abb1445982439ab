"""Builds, checks and times variants. Whatever a variant does, it becomes a row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from tilewright.config.spec import KernelSpec
from tilewright.diagnostics import KernelError
from tilewright.ir import Kernel
from tilewright.measure.prediction import slowdown
from tilewright.recipes.variants import Variant
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT, Measurement
from tilewright.runtime.errors import Crash, Timeout
from tilewright.runtime.original import Original
from tilewright.runtime.pool import WorkerPool
from tilewright.runtime.worker import Worker
from tilewright.targets import CpuTarget, CudaTarget, DspTarget, Target
from tilewright.targets.cpu import allowed_cores
from tilewright.tune import rigs
from tilewright.tune.attempts import Attempt, Workshop
from tilewright.tune.candidates import Candidate, candidates_of
from tilewright.verify.reference import Reference

Result = TypeVar("Result")

_HANG_SECONDS = 20.0
_SET_UP_SECONDS = 600.0  # The host may have to run the original first.
_BATCH_PER_CORE = 8  # Cores idle at a batch's end, and its rows wait for all of it to compile.
_RUNS_IN_A_RACE = 6  # of slow code; fast code gets more, within a budget
_SPARE_MEMORY_BYTES = 1 << 30
_GPU_CONTEXT_BYTES = 4 << 30
_ARRAY_COPIES = 8  # inputs, expected outputs, guarded and timed copies, and room to compare
_CHECKED_BYTES_PER_SECOND = 20e6  # far below what any machine does


class Bench:
    """One kernel on one target. Use it in a `with` block, which ends its worker processes.

    `cores` compile at once: by default those of a `cpu` target, and else all that are allowed.
    A variant has hung when it runs `hang_seconds` longer than ten runs of the baseline.
    """

    def __init__(
        self,
        kernel: Kernel,
        spec: KernelSpec,
        original: Original,
        target: Target,
        cache: Path,
        seed: int,
        cores: int | None = None,
    ) -> None:
        self.target, self.original = target, original
        self._reference = Reference(original, kernel, spec, seed, cache)
        self.problem = problem = self._reference.problem
        self._workshop = Workshop(problem, self._reference.key, target, cache)
        self._rows: dict[str, Measurement] = {}  # by key
        self._baseline_ms: float | None = None

        array_bytes = sum(problem.sizes.get(p.name, 0) * p.type.size for p in kernel.parameters)
        self.hang_seconds = _HANG_SECONDS + array_bytes / _CHECKED_BYTES_PER_SECOND
        memory_bytes = _SPARE_MEMORY_BYTES + _ARRAY_COPIES * array_bytes
        if isinstance(target, CpuTarget):
            self._cores = cores or target.cores
            self._runner = Worker(target.cores, memory_bytes=memory_bytes)
        else:
            self._cores = cores or len(allowed_cores())
            self._runner = Worker(memory_bytes=memory_bytes + _GPU_CONTEXT_BYTES)
        self._pool = WorkerPool(self._cores, memory_bytes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()
        self._runner.close()

    @property
    def has_device(self) -> bool:
        """Whether anything can be timed."""
        if isinstance(self.target, CudaTarget):
            return self.target.present
        return isinstance(self.target, CpuTarget)

    @property
    def _runs_binaries(self) -> bool:
        """A `dsp` binary is the host's, so it runs although there is no device."""
        return self.has_device or isinstance(self.target, DspTarget)

    @property
    def baseline(self) -> str:
        return ORIGINAL_VARIANT if isinstance(self.target, CudaTarget) else GENERAL_VARIANT

    def evaluate(
        self, variants: Iterable[Variant], known: Iterable[Measurement] = ()
    ) -> Iterator[Measurement]:
        """A row for each variant, in order. On `cuda`, "original" comes before "general".

        Code whose key is that of a `known` or an earlier row is not run again.
        """
        return self.try_candidates(candidates_of(variants, self.original, self.target), known)

    def try_candidates(
        self, candidates: Sequence[Candidate], known: Iterable[Measurement] = ()
    ) -> Iterator[Measurement]:
        for row in known:
            if row.device == self.target.device:
                self._remember(row)
        size = _BATCH_PER_CORE * self._cores
        for start in range(0, len(candidates), size):
            batch = list(self._pool.map(self._workshop.emit, candidates[start : start + size]))
            yield from self._settle(batch)

    def _settle(self, batch: list[Attempt]) -> Iterator[Measurement]:
        new: dict[str, Attempt] = {}
        for attempt in batch:
            if attempt.row.key not in self._rows:
                new.setdefault(attempt.row.key, attempt)
        compiled = self._pool.map(self._compile, new.values())
        if isinstance(self.target, CpuTarget):
            compiled = iter(list(compiled))  # No compiler may run beside a timing.
        for attempt in batch:
            if attempt.row.key not in self._rows:
                done = next(compiled)
                if self._runs_binaries:
                    done = done.then(self._check)
                if self.has_device:
                    done = done.then(self._time)
                self._remember(done.row)
            yield self._row_for(attempt)

    def _remember(self, row: Measurement) -> None:
        self._rows[row.key] = row
        if row.variant == self.baseline:
            self._baseline_ms = row.median_ms

    def _row_for(self, attempt: Attempt) -> Measurement:
        row = replace(self._rows[attempt.row.key], variant=attempt.candidate.name)
        planned_ms = attempt.candidate.predicted_ms
        if self.has_device or row.status != "ok" or planned_ms is None:
            return row
        if not isinstance(self.target, CudaTarget):
            return replace(row, predicted_ms=planned_ms)
        assert attempt.program
        threads = (attempt.program.launch or self.problem.launch).threads_per_block
        return replace(row, predicted_ms=planned_ms * slowdown(row, self.target, threads))

    def confirm(self, candidates: Sequence[Candidate]) -> list[Attempt]:
        """Builds the candidates again, and checks them on inputs that no variant has seen."""
        attempts = list(self._pool.map(self._workshop.emit, candidates))
        attempts = list(self._pool.map(self._workshop.compile, attempts))
        if isinstance(self.target, CudaTarget):
            attempts = list(self._pool.map(self._check_on_host, attempts))
        return [each.then(self._check) for each in attempts] if self._runs_binaries else attempts

    def use_fresh_inputs(self) -> None:
        self._reference = self._reference.fresh()
        self._runner.close()

    def race(self, attempts: Sequence[Attempt], budget_ms: float) -> list[list[float]]:
        """Times confirmed attempts in turns. Raises `Crash` or `Timeout`."""
        binaries = [attempt.binary for attempt in attempts]
        seconds = sum(_RUNS_IN_A_RACE * self._patience(a.candidate.name) for a in attempts)
        return self._run(rigs.time_interleaved, binaries, budget_ms, seconds=seconds)

    def _compile(self, worker: Worker, attempt: Attempt) -> Attempt:
        attempt = self._workshop.compile(worker, attempt)
        return attempt if self._runs_binaries else self._check_on_host(worker, attempt)

    def _check_on_host(self, worker: Worker, attempt: Attempt) -> Attempt:
        if attempt.candidate.is_original:
            return attempt  # There it is the reference, and has been examined as such.
        job = rigs.check_without_device, self._reference, attempt.candidate
        seconds = self._patience(attempt.candidate.name)
        return attempt.then(lambda _: attempt.judged(worker.call(*job, seconds=seconds)))

    def _check(self, attempt: Attempt) -> Attempt:
        seconds = self._patience(attempt.candidate.name)
        verdict = self._run(rigs.check_binary, attempt.binary, seconds=seconds)
        if not verdict.ok:
            self._runner.close()  # Wrong code may have written anywhere.
        return attempt.judged(verdict)

    def _time(self, attempt: Attempt) -> Attempt:
        times = [row.median_ms for row in self._rows.values() if row.median_ms is not None]
        seconds = 3 * self._patience(attempt.candidate.name)
        timing = self._run(
            rigs.time_binary, attempt.binary, min(times, default=None), seconds=seconds
        )
        row = replace(
            attempt.row,
            median_ms=timing.median_ms,
            low_ms=timing.low_ms,
            high_ms=timing.high_ms,
            samples=timing.samples,
        )
        return replace(attempt, row=row)

    def _run(self, function: Callable[..., Result], *arguments: Any, seconds: float) -> Result:
        if not self._runner.running:
            patience = _SET_UP_SECONDS + self._patience(self.baseline)
            try:
                self._runner.call(rigs.set_up, self._reference, self.target, seconds=patience)
            except (Crash, Timeout) as error:
                raise KernelError(f"the kernel's arrays can't be set up: {error}") from None
        return self._runner.call(function, *arguments, seconds=seconds)

    def _patience(self, variant: str) -> float:
        """Seconds until a run counts as hung. The user's own kernel may be as slow as it likes."""
        if variant in (GENERAL_VARIANT, ORIGINAL_VARIANT):
            return 100 * self.hang_seconds
        if self._baseline_ms is None:
            return 3 * self.hang_seconds
        return self.hang_seconds + 10 * self._baseline_ms / 1000
