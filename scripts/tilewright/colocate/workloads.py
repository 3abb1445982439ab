"""A kernel's arrays on the device, to be run on again and again and then judged."""

from typing import Any

from tilewright.backends.interface.divisible import Divisible
from tilewright.backends.interface.runner import in_order, updated_in_place
from tilewright.verify.check import Verdict
from tilewright.verify.inputs import Arguments
from tilewright.verify.original.reference import Reference


class Workload:
    def __init__(self, reference: Reference, machine: Divisible) -> None:
        self.runner = runner = machine.runner(reference)
        case, problem = runner.checker.case, reference.problem
        self._arrays = {name: runner.to_device(values) for name, values in case.inputs.items()}
        self._before = {name: runner.to_device(case.inputs[name]) for name in case.outputs}
        self.in_place = updated_in_place(problem) & case.outputs.keys()
        self.arguments = in_order(problem, self._arrays)

    def reset(self) -> None:
        """Every output, so that code which writes nothing is wrong."""
        for name, before in self._before.items():
            self.runner.copy(self._arrays[name], before)

    def restore(self) -> None:
        """What a call reads and writes, so that every call does the same work."""
        for name in self.in_place:
            self.runner.copy(self._arrays[name], self._before[name])

    def judge(self) -> Verdict:
        """Compares what the last call left with what the original leaves."""

        def fetch(arguments: Arguments) -> None:
            host: dict[str, Any] = dict(arguments)
            for name, array in self._arrays.items():
                host[name][...] = self.runner.to_host(array)

        with self.runner.watching():
            return self.runner.checker.check(fetch)
