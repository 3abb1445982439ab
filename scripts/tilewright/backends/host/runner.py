"""Checks and times shared libraries on this machine's processor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tilewright.backends.host.native import load_entry
from tilewright.backends.host.timer import CpuStopwatch
from tilewright.backends.interface.compiler import Binary
from tilewright.backends.interface.runner import Runner, updated_in_place
from tilewright.backends.interface.target import Target
from tilewright.measure.locks import cpu_device, give_way
from tilewright.verify.check import Checker, Verdict, check
from tilewright.verify.inputs import Arguments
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

    def bind(self, binary: Binary, arguments: Sequence[Any]) -> Callable[[], None]:
        try:
            kernel = load_entry(binary.image, binary.emitted.entry, self.problem.kernel.parameters)
        except (OSError, AttributeError) as error:  # An undefined symbol shows only now.
            raise CompileError(str(error)) from None
        return kernel.bind(arguments, binary.launch)

    def execute(self, binary: Binary, arguments: Arguments) -> None:
        give_way(self.device)
        self.bind(binary, list(arguments.values()))()

    def check(self, binary: Binary) -> Verdict:
        verdict = self.checker.check(partial(self.execute, binary))
        # Code that is specialised on nothing is also the code for every other size.
        for_any_size = verdict.ok and binary.emitted.specialisation is None
        if for_any_size and (small := self.reference.small_case()):
            return check(small, partial(self.execute, replace(binary, launch=small.problem.launch)))
        return verdict
