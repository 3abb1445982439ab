"""Checks and times binaries on a device. All of this runs inside a worker process."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.runner import Gauge, Runner
from tilewright.backends.interface.target import Target
from tilewright.emit.emitted import Emitted
from tilewright.emulator.memory import Array
from tilewright.ir import Problem
from tilewright.measure.locks import cpu_device, give_way, timing_on
from tilewright.measure.noise import Repeats, Timed, watching
from tilewright.measure.sampling import Sampler, Timing, interleave, time_until_stable
from tilewright.records.results import Roofline
from tilewright.tune.against.function import Against, parameters_for
from tilewright.tune.against.process import AgainstProcess
from tilewright.tune.evaluate.candidates import Candidate
from tilewright.tune.evaluate.stressing import Build, program_test
from tilewright.verify.cases import Case
from tilewright.verify.check import Verdict
from tilewright.verify.emitted_cuda import check_on_host
from tilewright.verify.inputs import Arguments
from tilewright.verify.original.reference import Reference
from tilewright.verify.stress.datasets import Dataset
from tilewright.verify.stress.harness import StressTest
from tilewright.verify.stress.programs import ProgramStressTest
from tilewright.workers.cores import allowed_cores
from tilewright.workers.worker_loop import off_the_clock

_RACE_TRIES, _RACE_REPEAT_SECONDS = 3, 15.0

_runner: Runner
_cores: Sequence[int] = ()  # the host's, from before OpenMP pinned this thread to one
_timed_cores: Sequence[int] = ()  # none, unless variants run on them
_sweep_repeats = Repeats(tries=2, seconds=3.0)  # for all of this worker's variants
_against: AgainstProcess | None = None
_gauge: Gauge | None = None
_stress_tests: dict[object, StressTest | ProgramStressTest] = {}  # by size


def set_up(reference: Reference, target: Target, cores: Sequence[int]) -> None:
    """A worker's first call, which pins it to any `cores`. The functions below use its runner."""
    global _runner, _cores, _timed_cores
    if cores and sys.platform == "linux":
        os.sched_setaffinity(0, cores)
    _cores = allowed_cores()
    _timed_cores = _cores if target.host_cores else ()
    _runner = target.runner(reference)


def runner() -> Runner:
    return _runner


def check_binary(binary: Binary) -> Verdict:
    with _runner.watching():
        return _runner.check(binary)


def stress_binary(build: Build, dataset: Dataset) -> Verdict:
    def execute(case: Case, arguments: Arguments) -> None:
        assert build.binary
        _runner.execute(build.binary.at(case.problem), arguments)

    with _runner.watching():
        return _stress_test(build).verdict(dataset, execute)


def is_fair(build: Build, dataset: Dataset) -> bool:
    with _runner.watching():
        return _stress_test(build).is_fair(dataset)


def _stress_test(build: Build) -> StressTest | ProgramStressTest:
    if (key := tuple(build.sizes.items())) not in _stress_tests:
        _stress_tests[key] = program_test(_runner.reference, build) or _runner.stress_test(
            build.sizes
        )
    return _stress_tests[key]


def time_binary(binary: Binary, best_ms: float | None) -> Timing:
    with _runner.watching():
        sampler = _runner.sampler(binary)
        with timing_on(_runner.device):
            timing = partial(time_until_stable, sampler, best_ms)
            timed = _sweep_repeats.until_quiet(timing, watching(_timed_cores))
    return replace(timed.result, noisy=bool(timed.noise))


def time_interleaved(
    binaries: Sequence[Binary], budget_ms: float, against: Against | None = None
) -> Timed[list[list[float]]]:
    """The times of `against` come last."""
    with _runner.watching():
        samplers = [_runner.sampler(binary) for binary in binaries]
        device, accounts = _runner.device, watching(_timed_cores)
        if against:
            samplers.append(against_sampler(against, _runner.problem, _runner.checker.case.inputs))
            accounts = watching(_cores, _process_of(against).pid)
            device = _device_and_host()
        with timing_on(device):
            race = partial(interleave, samplers, budget_ms, *[_gauge.sample] if _gauge else [])
            repeats = Repeats(_RACE_TRIES, _RACE_REPEAT_SECONDS)
            return repeats.until_quiet(race, accounts, rounds_of=lambda times: times)


def start_gauge(target: Target, finalist: Binary, ms: float) -> None:
    """From now on, races also sample its roofs. Whatever is wrong with those shows here."""
    global _gauge
    _gauge = None
    give_way(_runner.device)
    if gauge := target.gauge(finalist, ms, _runner):
        with timing_on(_runner.device):
            gauge.sample()
    _gauge = gauge


def end_gauge(winner: Binary) -> Roofline | None:
    global _gauge
    gauge, _gauge = _gauge, None
    return gauge.roofline(winner) if gauge else None


def against_sampler(against: Against, problem: Problem, arrays: Mapping[str, Array]) -> Sampler:
    """Of the user's function, at any sizes. `arrays` are whole, by name, and on the host.

    This and the sampler raise `KernelError` if the function fails.
    """
    return _process_of(against).sampler(problem, arrays)


def check_against(against: Against) -> None:
    give_way(_device_and_host())
    _process_of(against).check(_runner.checker.case)


def _device_and_host() -> list[str]:
    """The names of their locks. The user's function runs on the host, whatever the target."""
    own = [_runner.device] if isinstance(_runner.device, str) else _runner.device
    return list({*own, *cpu_device()})


def _process_of(against: Against) -> AgainstProcess:
    """A bench has one such function. Its process ends with this one."""
    global _against
    parameters = parameters_for(_runner.problem.kernel, _runner.reference.spec)
    _against = _against or AgainstProcess(against, parameters, _cores)
    return _against


def check_against_without_device(against: Against, reference: Reference) -> None:
    """Where the original is too large for the host, the function is only loaded."""
    give_way(cpu_device())
    parameters = parameters_for(reference.kernel, reference.spec)
    with AgainstProcess(against, parameters, allowed_cores()) as process:
        process.start()
        if case := reference.full_case():
            process.check(case)


def check_without_device(
    reference: Reference, candidate: Candidate, emitted: Emitted, is_finalist: bool
) -> Verdict:
    """Runs CUDA on the host, which also sees races that a GPU may happen to survive."""
    give_way(cpu_device())
    with off_the_clock():
        reference.validate()
    return check_on_host(
        reference,
        lambda problem: emitted if problem == reference.problem else candidate.emit(problem),
        is_finalist=is_finalist,
        may_need_its_size=bool(candidate.setting),
    )
