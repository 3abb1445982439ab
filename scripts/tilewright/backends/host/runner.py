"""Checks and times shared libraries on this machine's processor."""

import ctypes
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from tilewright.backends.host.native import load_entry
from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.runner import Runner, updated_in_place
from tilewright.backends.interface.target import Target
from tilewright.measure.locks import cpu_device, give_way
from tilewright.measure.sampling import Sampler
from tilewright.verify.check import Checker
from tilewright.verify.inputs import Arguments, as_passed
from tilewright.verify.original.reference import Reference
from tilewright.workers.errors import CompileError

_POISON_FLAG = "tw_poison_allocations"


class HostRunner(Runner):
    def __init__(self, reference: Reference, target: Target) -> None:
        super().__init__(reference)
        self.device = cpu_device()
        give_way(self.device)
        case = reference.full_case_at_any_cost()
        self.checker = Checker(case)
        self.stopwatch = CpuStopwatch(case.inputs, updated_in_place(self.problem))

    def bind(self, binary: Binary, arguments: Sequence[Any]) -> Callable[[], None]:
        try:
            kernel = load_entry(binary.image, binary.emitted.entry, self.problem.kernel.parameters)
        except (OSError, AttributeError) as error:  # An undefined symbol shows only now.
            raise CompileError(str(error)) from None
        return kernel.bind(arguments, binary.launch)

    def execute(self, binary: Binary, arguments: Arguments) -> None:
        give_way(self.device)
        run = self.bind(binary, as_passed(arguments))
        with _poisoning_allocations(binary):
            run()


@contextmanager
def _poisoning_allocations(binary: Binary) -> Iterator[None]:
    """A program reuses its memory, where an earlier call's results could hide a missing launch."""
    library = ctypes.CDLL(str(binary.image))
    has_flag = hasattr(library, _POISON_FLAG)
    flag = ctypes.c_int.in_dll(library, _POISON_FLAG) if has_flag else ctypes.c_int()
    flag.value = 1
    try:
        yield
    finally:
        flag.value = 0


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
