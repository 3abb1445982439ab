"""A runner checks and times binaries on a device. It lives in a worker process."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Protocol

import numpy as np

from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.backends.interface.compiler import Binary
from tilewright.ir import Problem
from tilewright.measure.sampling import Sampler
from tilewright.records.results import Roofline
from tilewright.verify.check import Checker, Verdict, check
from tilewright.verify.inputs import Arguments, arguments_of, as_passed
from tilewright.verify.original.reference import Reference
from tilewright.verify.stress.harness import StressTest


class Stopwatch(Protocol):
    arrays: dict[str, Any]  # those that every variant is timed on

    def sampler(self, run: Callable[[], None]) -> Sampler: ...


class Gauge(Protocol):
    """Measures the roofs for a finalist, while that is timed."""

    def sample(self) -> None: ...

    def roofline(self, winner: Binary) -> Roofline: ...


class Runner(ABC):
    """It is made from a reference and a target, and sets these three."""

    device: str | Sequence[str]  # the name of its lock
    checker: Checker
    stopwatch: Stopwatch

    def __init__(self, reference: Reference) -> None:
        self.reference, self.problem = reference, reference.problem

    @abstractmethod
    def bind(self, binary: Binary, arguments: Sequence[Any]) -> Callable[[], None]:
        """A call that starts the binary, on arrays that are on the device."""

    @abstractmethod
    def execute(self, binary: Binary, arguments: Arguments) -> None:
        """Runs the binary to its end, on the host's arrays."""

    @abstractmethod
    def stopwatch_on(self, inputs: Mapping[str, Any], in_place: Collection[str]) -> Stopwatch:
        """One for other arrays than the configured ones. They are copied from the host."""

    def check(self, binary: Binary) -> Verdict:
        """At the configured sizes, and at small ragged ones if the same code is for those too."""
        checks = [partial(self.checker.check, partial(self.execute, binary))]
        for case in self.reference.other_cases():
            if binary.emitted.serves(case.problem, self.problem):
                checks.append(partial(check, case, partial(self.execute, binary.at(case.problem))))
        if self.problem.kernel.is_program:  # It keeps its last call's memory, for the timing.
            checks.reverse()
        for each in checks:
            if not (verdict := each()).ok:
                break
        return verdict

    def stress_test(self, sizes: Mapping[str, int]) -> StressTest:
        return StressTest(self.reference, sizes)

    def sampler(self, binary: Binary) -> Sampler:
        arguments = in_order(self.problem, self.stopwatch.arrays)
        return self.stopwatch.sampler(self.bind(binary, arguments))

    def watching(self) -> AbstractContextManager[None]:
        """Inside it, a fault that leaves the device unusable is a `Crash`."""
        return nullcontext()

    def to_device(self, values: Any) -> Any:
        return np.array(values)

    def to_host(self, array: Any) -> Any:
        return array

    def copy(self, destination: Any, source: Any) -> None:
        np.copyto(destination, source)


def updated_in_place(problem: Problem) -> set[str]:
    body = problem.kernel.body
    return read_arrays(body) & written_arrays(body) & problem.sizes.keys()


def in_order(problem: Problem, arrays: dict[str, Any]) -> list[Any]:
    """The kernel's arguments. The arrays may be on any device."""
    return as_passed(arguments_of(problem, arrays))
