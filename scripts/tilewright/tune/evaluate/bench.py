"""Builds, checks and times variants. Whatever a variant does, it becomes a row."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

from tilewright.backends.interface.target import Target
from tilewright.measure.noise import Timed
from tilewright.problem.spec import AgainstSpec
from tilewright.records.measurements import GENERAL_VARIANT, ORIGINAL_VARIANT, Measurement
from tilewright.schedule.variants import Variant
from tilewright.tune.against.function import Against
from tilewright.tune.evaluate import device_calls
from tilewright.tune.evaluate.attempts import Attempt, Builder
from tilewright.tune.evaluate.candidates import Candidate, candidates_of
from tilewright.tune.evaluate.counts import counted, traffic_columns
from tilewright.tune.evaluate.device_worker import DeviceWorker, Result
from tilewright.tune.evaluate.dispatch import Deadline, Dispatch, Executors
from tilewright.tune.evaluate.sieve import Sieve
from tilewright.tune.evaluate.stressing import (
    Build,
    Judge,
    StressPlan,
    emulated_stress_plan,
    judge_on_host,
    stress_plan_for,
    stressed,
)
from tilewright.verify.check import Verdict
from tilewright.verify.original.reference import Reference
from tilewright.verify.room import COPIES_IN_A_CHECK, require_room
from tilewright.verify.stress.datasets import Dataset
from tilewright.workers.cores import allowed_cores
from tilewright.workers.devices import Device
from tilewright.workers.errors import Crash, Timeout
from tilewright.workers.pool import WorkerPool
from tilewright.workers.worker import Worker

_HANG_SECONDS = 20.0
_SET_UP_SECONDS = 600.0  # The host may have to run the original first.
_RUNS_IN_A_RACE = 6  # of slow code; fast code gets more, within a budget
_SLOWER_ON_HARD_DATA = 3
_SPARE_MEMORY_BYTES = 1 << 30
_ARRAY_COPIES = 16  # inputs, expected outputs, guarded and timed copies; again for harder data
_AGAINST_MEMORY = 4  # times a variant's, as NumPy makes an array of each intermediate result
_CHECKED_BYTES_PER_SECOND = 20e6  # far below what any machine does


@dataclass(frozen=True)
class Shard:
    """What a sweep needs to know when it is one of many."""

    recall: Callable[[str], Measurement | None] = lambda _: None  # an earlier row, by its key
    anchor: Candidate | None = None  # timed on each device beside the variants
    deadline: float = math.inf  # by `time.monotonic`; the baselines or one variant run anyway


_ALONE = Shard()


class Bench:
    """One kernel on one target. Use it in a `with` block, which ends its worker processes.

    `cores` compile at once: by default the target's own, and else all that are allowed.
    A sweep uses all `devices`, and the finals the first.
    A variant has hung when it runs `hang_seconds` longer than ten runs of the baseline.
    """

    def __init__(
        self,
        reference: Reference,
        target: Target,
        cores: int | None = None,
        devices: Sequence[Device] = (Device(),),
        sweep_key: str = "",
        against: AgainstSpec | None = None,
    ) -> None:
        self.target, self.reference = target, reference
        self._first_draw = reference
        self.problem = problem = reference.problem
        self.has_device, self.baseline = target.has_device, target.baseline
        self._builder = Builder(problem, reference.key, target, reference.cache, sweep_key)
        self._sieve = Sieve()
        self._rows: dict[str, Measurement] = {}  # by key
        self._baseline_ms: float | None = None
        self._best_ms: float | None = None

        if self.target.runs_binaries:
            require_room(reference.inputs.array_bytes, COPIES_IN_A_CHECK)
        array_bytes = reference.inputs.bytes
        self.hang_seconds = _HANG_SECONDS + array_bytes / _CHECKED_BYTES_PER_SECOND
        memory_bytes = _SPARE_MEMORY_BYTES + _ARRAY_COPIES * array_bytes
        self._cores = cores or target.host_cores or len(allowed_cores())
        self._pool = WorkerPool(self._cores, memory_bytes)
        self.against = self._against(against, memory_bytes) if against else None
        memory_bytes += target.context_bytes
        set_up_seconds = _SET_UP_SECONDS + self._patience(self.baseline)
        self._device_workers = [
            DeviceWorker(device, target, reference, memory_bytes, set_up_seconds)
            for device in devices
        ]

    def _against(self, spec: AgainstSpec, memory_bytes: int) -> Against:
        return Against(
            spec,
            self.reference.spec.include,
            self.reference.spec.define,
            self.reference.cache,
            threads=self.target.host_cores or self._cores,
            seconds=3 * self.hang_seconds,
            memory_bytes=_AGAINST_MEMORY * memory_bytes,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()
        for on_device in self._device_workers:
            on_device.close()

    def candidates(self, variants: Iterable[Variant]) -> list[Candidate]:
        return candidates_of(variants, self.reference, self.target)

    def try_candidates(
        self, candidates: Iterable[Candidate], known: Iterable[Measurement] = ()
    ) -> Iterator[Measurement]:
        """A row for each candidate, in order."""
        early: dict[int, Measurement] = {}
        due = 0
        for place, row in self.sweep(candidates, known):
            early[place] = row
            while due in early:
                yield early.pop(due)
                due += 1

    def sweep(
        self,
        candidates: Iterable[Candidate],
        known: Iterable[Measurement] = (),
        shard: Shard = _ALONE,
    ) -> Iterator[tuple[int, Measurement]]:
        """Each candidate's place and row, as soon as that is settled.

        Code whose key is that of a `known`, a recalled or an earlier row is not run again.
        """
        for row in known:
            if row.device == self.target.device:
                self._remember(row)
        makers: dict[str, Candidate] = {}  # the first candidate to have each key
        twins: dict[str, list[tuple[int, Attempt]]] = defaultdict(list)
        deadline = Deadline(shard.deadline, spared=len({GENERAL_VARIANT, self.baseline}))
        dispatch = Dispatch(self._executors(shard, makers), candidates, deadline)
        for place, attempt in dispatch.finished():
            key = attempt.row.key
            if makers.get(key) is attempt.candidate:
                self._remember(attempt.row)
                yield place, self._with_prediction(attempt.row, attempt)
            else:
                twins[key].append((place, attempt))
            if key in self._rows:
                for place, twin in twins.pop(key, ()):
                    yield place, self._row_for_twin(twin)

    def _executors(self, shard: Shard, makers: dict[str, Candidate]) -> Executors:
        def build(worker: Worker, candidate: Candidate) -> Attempt:
            attempt = self._builder.emit(worker, candidate)
            key = attempt.row.key
            if key not in self._rows and (earlier := shard.recall(key)):
                self._rows[key] = earlier
            if key in self._rows or makers.setdefault(key, candidate) is not candidate:
                return attempt
            attempt = self._builder.compile(worker, attempt)
            if attempt.ok and attempt.binary and attempt.binary.emitted.specialisation:
                attempt = replace(attempt, row=self._sieve.sifted(attempt.row, attempt.binary))
            if self.target.runs_binaries:
                return attempt
            return counted(
                worker, self._check_on_host(worker, attempt), self.reference, self.target
            )

        @cache
        def anchor() -> Attempt | None:
            """Built when it is first timed, as the sweep itself may have built it by then."""
            built = self.build([shard.anchor] if shard.anchor else [])
            return next((attempt for attempt in built if attempt.ok), None)

        def measure_at(on_device: DeviceWorker, attempt: Attempt) -> Future[Attempt]:
            return on_device.thread.submit(self._measure, on_device, anchor, attempt)

        def warm_up() -> None:
            for on_device in device_workers:
                on_device.warm_up()

        device_workers = self._device_workers if self.target.runs_binaries else []
        return Executors(
            self._cores,
            partial(self._pool.submit, build),
            [partial(measure_at, on_device) for on_device in device_workers],
            takes_turns=bool(self.target.host_cores),
            warm_up=warm_up,
        )

    def _measure(
        self, on_device: DeviceWorker, built_anchor: Callable[[], Attempt | None], attempt: Attempt
    ) -> Attempt:
        name = attempt.candidate.name
        attempt = self._check(on_device, attempt).noting(place=on_device.device.place)
        if not self.has_device or not attempt.ok:
            return attempt
        anchor = built_anchor()
        if anchor and name != anchor.candidate.name:
            on_device.time_anchor_if_due(anchor, 3 * self._patience(anchor.candidate.name))
        best_ms = None if name == self.baseline else self._best_ms
        attempt = attempt.then(lambda _: on_device.time(attempt, best_ms, 3 * self._patience(name)))
        if anchor and name == anchor.candidate.name:
            on_device.anchor_at(attempt)
        return attempt.noting(anchor_ms=on_device.anchor_ms)

    def _remember(self, row: Measurement) -> None:
        self._rows[row.key] = row
        if row.variant == self.baseline:
            self._baseline_ms = row.median_ms
        elif self._baseline_ms is None:
            self._baseline_ms = row.anchor_ms
        if row.median_ms is not None:
            self._best_ms = min(row.median_ms, self._best_ms or math.inf)

    def _row_for_twin(self, twin: Attempt) -> Measurement:
        """It shares the figures of the same code's row, but not what they cost."""
        row = replace(self._rows[twin.row.key], variant=twin.candidate.name, emit_s=twin.row.emit_s)
        row = replace(row, compile_s=None, check_s=None, timing_s=None)
        return self._with_prediction(row, twin)

    def _with_prediction(self, row: Measurement, attempt: Attempt) -> Measurement:
        """The planner's, unless the binary has given one."""
        is_from_binary = row.predicted_ms is not None and not self.target.runs_binaries
        if self.has_device or row.status != "ok" or is_from_binary:
            return row
        return replace(row, predicted_ms=attempt.candidate.predicted_ms)

    def confirm(self, candidates: Sequence[Candidate]) -> list[Attempt]:
        """Builds the candidates again, and checks them on harder inputs and on any fresh ones."""
        prepared = list(self._pool.map(self._confirm_off_device, self.build(candidates)))
        if not self.target.runs_binaries:
            return [attempt for attempt, _ in prepared]
        # The original's run on fresh inputs takes one core, and the harder data take another.
        on_device, validated = self._device_workers[0], self._pool.submit(_validate, self.reference)
        attempts = stressed(prepared, partial(self._limited, on_device.stress))
        wait([validated])  # Any fault that it found is found again by the checks.
        on_device.use(self.reference)
        return [self._check(on_device, attempt) for attempt in attempts]

    def _confirm_off_device(
        self, worker: Worker, attempt: Attempt
    ) -> tuple[Attempt, StressPlan | None]:
        def judge(build: Build, dataset: Dataset, seconds: float) -> Verdict:
            return worker.call(judge_on_host, self.reference, build, dataset, seconds=seconds)

        is_on_host = self.target.is_emulated and self.reference.runs_on_host
        if is_on_host:
            attempt = self._check_on_host(worker, attempt, is_finalist=not self.has_device)
        if not attempt.ok or attempt.candidate.is_original or self.reference.spec.mechanism:
            return attempt, None  # A mechanism's states are drawn to be hard in the first place.
        assert attempt.emitted
        full = Build({}, attempt.emitted, attempt.binary if self.target.runs_binaries else None)
        try:
            job = self._first_draw, attempt.candidate, full, self.target
            stress = worker.call(stress_plan_for, *job, seconds=_SET_UP_SECONDS)
            on_host = stress if is_on_host else None
            if attempt.candidate.setting and not self.target.is_emulated:
                on_host = worker.call(
                    emulated_stress_plan, *job[:2], stress, seconds=_SET_UP_SECONDS
                )
        except (Crash, Timeout) as error:
            return attempt.failed("compile_error", f"it could not be built again: {error}"), None
        return stressed([(attempt, on_host)], partial(self._limited, judge))[0], stress

    def _limited(self, judge: Callable[..., Verdict], attempt: Attempt) -> Judge:
        return partial(judge, seconds=_SLOWER_ON_HARD_DATA * self._patience(attempt.candidate.name))

    def use_fresh_inputs(self) -> None:
        """From the next `confirm` on."""
        self.reference = self.reference.fresh()

    def race(self, attempts: Sequence[Attempt], budget_ms: float) -> list[list[float]]:
        """Times built attempts in turns. Raises `Crash` or `Timeout`."""
        return self._race(attempts, budget_ms, None).result

    def duel(self, attempts: Sequence[Attempt], budget_ms: float) -> Timed[list[list[float]]]:
        """As `race`, with what disturbed it. The times of any `against` come last."""
        return self._race(attempts, budget_ms, self.against)

    def check(self, attempt: Attempt) -> Attempt:
        """As the sweep does, on the device of the finals."""
        return self._check(self._device_workers[0], attempt)

    def check_against(self) -> None:
        """Raises `KernelError` if the user's function fails, or disagrees with the kernel."""
        if self.against and self.target.runs_binaries:
            self.on_device(device_calls.check_against, self.against, seconds=_SET_UP_SECONDS)
        elif self.against:
            job = device_calls.check_against_without_device, self.against, self.reference
            with Worker() as worker:
                worker.call(*job, seconds=_SET_UP_SECONDS)

    def _race(
        self, attempts: Sequence[Attempt], budget_ms: float, against: Against | None
    ) -> Timed[list[list[float]]]:
        binaries = [attempt.binary for attempt in attempts]
        seconds = sum(_RUNS_IN_A_RACE * self._patience(a.candidate.name) for a in attempts)
        return self._device_workers[0].run(
            device_calls.time_interleaved, binaries, budget_ms, against, seconds=seconds
        )

    def on_device(self, function: Callable[..., Result], *arguments: Any, seconds: float) -> Result:
        """Calls a function where `device_calls.runner()` is set. Raises `Crash` or `Timeout`."""
        return self._device_workers[0].run(function, *arguments, seconds=seconds)

    def build(self, candidates: Sequence[Candidate]) -> list[Attempt]:
        def build(worker: Worker, candidate: Candidate) -> Attempt:
            return self._builder.compile(worker, self._builder.emit(worker, candidate))

        return list(self._pool.map(build, candidates))

    def _check(self, on_device: DeviceWorker, attempt: Attempt) -> Attempt:
        return attempt.then(lambda _: on_device.check(attempt, self._patience(attempt.row.variant)))

    def _check_on_host(
        self, worker: Worker, attempt: Attempt, is_finalist: bool = False
    ) -> Attempt:
        # The original is the reference there, and has been validated as such.
        if attempt.candidate.is_original or not attempt.ok or not self.reference.runs_on_host:
            return attempt

        def check(_: Attempt) -> Attempt:
            asked = self.reference, attempt.candidate, attempt.emitted, is_finalist
            job = device_calls.check_without_device, *asked
            verdict = worker.call(*job, seconds=self._patience(attempt.candidate.name))
            return attempt.judged(verdict).noting(**traffic_columns(verdict.traffic))

        return attempt.then(check).noting(check_s=worker.spent)

    def _patience(self, variant: str) -> float:
        """Seconds until a run counts as hung. The user's own kernel may be as slow as it likes."""
        if variant in (GENERAL_VARIANT, ORIGINAL_VARIANT):
            return 100 * self.hang_seconds
        if self._baseline_ms is None:
            return 3 * self.hang_seconds
        return self.hang_seconds + 10 * self._baseline_ms / 1000


def _validate(worker: Worker, reference: Reference) -> None:
    worker.call(reference.validate, seconds=_SET_UP_SECONDS)
