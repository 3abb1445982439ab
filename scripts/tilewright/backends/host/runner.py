"""Checks and times shared libraries on this machine's processor."""

import ctypes
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from tilewright.backends.host.native import load_entry
from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.runner import Runner, Stopwatch, updated_in_place
from tilewright.backends.interface.target import Target
from tilewright.measure.locks import cpu_device, give_way
from tilewright.measure.sampling import Sampler
from tilewright.verify.check import Checker
from tilewright.verify.inputs import Arguments, as_passed
from tilewright.verify.original.reference import Reference
from tilewright.workers.errors import CompileError


class HostRunner(Runner):
    def __init__(self, reference: Reference, target: Target) -> None:
        super().__init__(reference)
        self.device = cpu_device()
        give_way(self.device)
        case = reference.full_case_at_any_cost()
        self.checker = Checker(case)
        self.stopwatch = CpuStopwatch(case.inputs, updated_in_place(self.problem))
        self._programs: dict[object, ctypes.CDLL] = {}

    def bind(self, binary: Binary, arguments: Sequence[Any]) -> Callable[[], None]:
        try:
            kernel = load_entry(binary.image, binary.emitted.entry, self.problem.kernel.parameters)
        except (OSError, AttributeError) as error:  # An undefined symbol shows only now.
            raise CompileError(str(error)) from None
        return kernel.bind(arguments, binary.launch)

    def execute(self, binary: Binary, arguments: Arguments) -> None:
        give_way(self.device)
        run = self.bind(binary, as_passed(arguments))
        with self._checking(binary) if self.problem.kernel.is_program else nullcontext():
            run()

    def stopwatch_on(self, inputs: Mapping[str, Any], in_place: Collection[str]) -> Stopwatch:
        return CpuStopwatch(inputs, in_place)

    @contextmanager
    def _checking(self, binary: Binary) -> Iterator[None]:
        """A program keeps its memory, where an earlier call's results could hide a missing launch.

        No library is ever unloaded, so the other variants give theirs back.
        """
        library = self._programs[binary.image] = ctypes.CDLL(str(binary.image))
        for other in self._programs.values():
            if other is not library:
                other.tw_release_allocations()
        poisons = ctypes.c_int.in_dll(library, "tw_poison_allocations")
        poisons.value = 1
        try:
            yield
        finally:
            poisons.value = 0


class CpuStopwatch:
    """Holds the arrays that every variant is timed on, allocated as a user's would be."""

    def __init__(self, inputs: Mapping[str, np.ndarray], in_place: Collection[str]) -> None:
        self.arrays: dict[str, Any] = {name: np.array(values) for name, values in inputs.items()}
        self._restore = [(self.arrays[name], inputs[name]) for name in in_place]

    def sampler(self, run: Callable[[], None]) -> Sampler:
        def sample() -> float:
            for array, values in self._restore:
                np.copyto(array, values)
            start = time.perf_counter_ns()
            run()
            return (time.perf_counter_ns() - start) / 1e6

        return sample
