"""Checks and times binaries on a device. All of this runs inside a worker process."""

import os
import sys
from collections.abc import Sequence

from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.runner import Runner
from tilewright.backends.interface.target import Target
from tilewright.emit.emitted import Emitted
from tilewright.measure.locks import cpu_device, give_way, timing_on
from tilewright.measure.sampling import Timing, interleave, time_until_stable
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
from tilewright.workers.worker_loop import off_the_clock

_runner: Runner
_stress_tests: dict[object, StressTest | ProgramStressTest] = {}  # by size


def set_up(reference: Reference, target: Target, cores: Sequence[int]) -> None:
    """A worker's first call, which pins it to any `cores`. The functions below use its runner."""
    global _runner
    if cores and sys.platform == "linux":
        os.sched_setaffinity(0, cores)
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
            return time_until_stable(sampler, best_ms)


def time_interleaved(binaries: Sequence[Binary], budget_ms: float) -> list[list[float]]:
    with _runner.watching():
        samplers = [_runner.sampler(binary) for binary in binaries]
        with timing_on(_runner.device):
            return interleave(samplers, budget_ms)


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
