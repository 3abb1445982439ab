"""Checks and times binaries on the GPU. All of this runs inside the worker that owns it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from tilewright.backends.cuda.device.case import DeviceCase
from tilewright.backends.cuda.device.launch import GpuKernel, faults_as_crashes, gpu_device
from tilewright.backends.cuda.device.routines import Routines
from tilewright.backends.cuda.device.timer import GpuStopwatch
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.interface.compiler import Binary
from tilewright.ir import Problem
from tilewright.measure.locks import give_way, timing_on
from tilewright.measure.sampling import Sampler, Timing, interleave, time_until_stable
from tilewright.verify.check import PASSED, Verdict
from tilewright.verify.original.outline import Outline

_routines = cache(Routines)


@dataclass(frozen=True)
class Subject:
    """A kernel on one draw of its inputs."""

    name: str
    target: CudaTarget
    outlines: Sequence[Outline]
    in_place: frozenset[str]
    original: Binary

    def fresh(self) -> "Subject":
        return replace(self, outlines=[outline.fresh() for outline in self.outlines])

    @property
    def identity(self) -> object:
        return self.name, self.outlines[0].inputs.seed


def bound(binary: Binary, problem: Problem, arguments: Sequence[Any]) -> Callable[[], None]:
    kernel = GpuKernel(binary.image, problem.kernel.parameters)
    return kernel.bind(arguments, binary.at(problem).launch)


def takes(binary: Binary, problem: Problem, full: Problem) -> bool:
    return problem is full or binary.emitted.serves(problem, full)


def run_to_its_end(binary: Binary, problem: Problem, arguments: Sequence[Any]) -> None:
    import cupy

    call = bound(binary, problem, arguments)  # It owns any textures, so it must outlive the launch.
    call()
    cupy.cuda.get_current_stream().synchronize()


class Loaded:
    """A subject's cases. It is also what `colocate.timing` calls a workload."""

    def __init__(self, subject: Subject) -> None:
        self.subject, routines = subject, _routines(subject.target)
        self._cases = [
            DeviceCase(
                routines, outline, partial(run_to_its_end, subject.original, outline.inputs.problem)
            )
            for outline in subject.outlines
        ]
        self._full = full = self._cases[0]
        self.arguments, self.in_place = full.arguments, subject.in_place
        self._stopwatch = GpuStopwatch(subject.target, full.arrays, subject.in_place)

    def check(self, binary: Binary) -> Verdict:
        cases = (case for case in self._cases if takes(binary, case.problem, self._full.problem))
        verdicts = (case.check(partial(run_to_its_end, binary, case.problem)) for case in cases)
        return next((verdict for verdict in verdicts if not verdict.ok), PASSED)

    def bind(self, binary: Binary) -> Callable[[], None]:
        return bound(binary, self._full.problem, self.arguments)

    def sampler(self, binary: Binary) -> Sampler:
        return self._stopwatch.sampler(self.bind(binary))

    def reset(self) -> None:
        self._full.reset()

    def restore(self) -> None:
        self._full.reset(sorted(self.in_place))

    def judge(self) -> Verdict:
        with faults_as_crashes():
            return self._full.judge()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with faults_as_crashes(), timing_on(gpu_device()):
            yield


loaded: dict[str, Loaded] = {}


def prepare(*subjects: Subject) -> None:
    """Makes the cases that are not there yet, in the memory of all others."""
    wanted = [subject.identity for subject in subjects]
    for name in [name for name in loaded if loaded[name].subject.identity not in wanted]:
        del loaded[name]
    with faults_as_crashes():
        give_way(gpu_device())
        for subject in subjects:
            if subject.name not in loaded:
                loaded[subject.name] = Loaded(subject)


def check_and_time(name: str, binary: Binary, best_ms: float | None) -> Timing | Verdict:
    """What the last timed run left is judged too, as a race may show only then."""
    kernel = loaded.pop(name)  # Wrong code may write anywhere, so only right code leaves the cases.
    with faults_as_crashes():
        if not (verdict := kernel.check(binary)).ok:
            return verdict
    with kernel.alone():
        timing = time_until_stable(kernel.sampler(binary), best_ms)
    # The user's text is timed without the host code that fetches its globals and surfaces.
    is_fetched = not (binary.image.is_baseline and binary.emitted.convention)
    if is_fetched and not (verdict := kernel.judge()).ok:
        return replace(verdict, message=f"after it was timed, {verdict.message}")
    loaded[name] = kernel
    return timing


def race(name: str, binaries: Sequence[Binary], budget_ms: float) -> list[list[float]]:
    with loaded[name].alone():
        return interleave([loaded[name].sampler(binary) for binary in binaries], budget_ms)
