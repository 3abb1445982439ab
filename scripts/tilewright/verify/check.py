"""Runs a candidate on a case's inputs, between guard zones, and judges what it did."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from tilewright.emulator.memory import Array, allocate_copy, slack_around
from tilewright.emulator.traffic import Traffic
from tilewright.ir import Parameter
from tilewright.verify.cases import Case, Output, SecondLook
from tilewright.verify.compare import changed_input, wrong_output
from tilewright.verify.inputs import Arguments, arguments_of
from tilewright.verify.structs import wrong_members

Run = Callable[[Arguments], object]  # executes a kernel, which writes in place

_GUARD = 0xFF  # read as a float, it is a NaN that spoils the result
_SENSITIVE = "rounding moves the original's own results far, so they may need a `tolerance`"


@dataclass(frozen=True)
class Verdict:
    ok: bool
    message: str  # what is wrong, naming the array and the element; or else what was checked
    traffic: Traffic | None = None  # of emitted CUDA at full size, from the checked blocks


PASSED = Verdict(True, "")


class Checker:
    """Keeps a case's buffers from one candidate to the next.

    An access well outside an array is a segmentation fault, so candidates belong in a worker.
    """

    def __init__(self, case: Case) -> None:
        self.case = case
        self.arrays = {
            name: allocate_copy(values, flush=case.flush) for name, values in case.inputs.items()
        }
        self.arguments = arguments_of(case.problem, self.arrays)
        self._inputs_intact = True
        self._arm_guards()

    def check(self, run: Run) -> Verdict:
        self.prepare()
        run(self.arguments)
        return self.judge()

    def prepare(self) -> None:
        """Undoes whatever the last candidate did."""
        written = self.case.outputs.keys() | self.case.problem.scratch
        for name in written if self._inputs_intact else self.arrays:
            self.arrays[name][...] = self.case.inputs[name]
        self._arm_guards()
        self._inputs_intact = False

    def judge(self, only: Mapping[str, Array] | None = None) -> Verdict:
        """`only` limits the comparison of each output to the elements in a mask."""
        complaint = next(filter(None, self._complaints(only)), None)
        self._inputs_intact = complaint is None
        if complaint and self.case.second_look:
            complaint = self._complaint_after(self.case.second_look(), only)
        if complaint:
            return Verdict(False, f"at {self.case.size_name}: {complaint}")
        return Verdict(True, f"agrees with the original at {self.case.size_name}")

    def _complaint_after(self, look: SecondLook, only: Mapping[str, Array] | None) -> str | None:
        if not look.is_fair:
            return None
        outputs = self.case.outputs
        wider = {name: replace(it, allowance=look.allowances[name]) for name, it in outputs.items()}
        self.case = replace(self.case, outputs=wider)
        complaint = next(filter(None, self._complaints(only)), None)
        return complaint if look.is_stable or not complaint else f"{complaint}; {_SENSITIVE}"

    def _arm_guards(self) -> None:
        for array in self.arrays.values():
            for guard in slack_around(array):
                guard[...] = _GUARD

    def _complaints(self, only: Mapping[str, Array] | None) -> Iterator[str | None]:
        for name, array in self.arrays.items():
            yield _trampled_guard(name, array)
            if name not in self.case.outputs and name not in self.case.problem.scratch:
                yield changed_input(name, array, self.case.inputs[name])
        is_sample = only is not None or bool(self.case.scalars or self.case.data)
        parameters = {p.name: p for p in self.case.problem.kernel.parameters}
        for name, output in self.case.outputs.items():
            got, before = self.arrays[name], self.case.inputs[name]
            mask = output.settled if only is None else only[name]
            if mask is not None and output.settled is not None:
                mask = mask & output.settled
            yield wrong_array(parameters[name], got, before, output, only=mask, is_sample=is_sample)


def wrong_array(
    parameter: Parameter,
    got: Array,
    before: Array,
    output: Output,
    *,
    only: Array | None,
    is_sample: bool,
) -> str | None:
    """The complaint about an array that the original writes, of numbers or of structs."""
    if parameter.members:
        return wrong_members(parameter, got, before, output, only=only, is_sample=is_sample)
    return wrong_output(parameter.name, got, before, output, only=only, is_sample=is_sample)


def check(case: Case, run: Run) -> Verdict:
    return Checker(case).check(run)


def _trampled_guard(name: str, array: Array) -> str | None:
    before, after = slack_around(array)
    offsets = [
        *np.flatnonzero(after != _GUARD) + array.nbytes,
        *np.flatnonzero(before != _GUARD) - before.size,
    ]
    if not offsets:
        return None
    index = offsets[0] // array.itemsize
    return f"a write went out of bounds, to element {index} of `{name}`, which has {array.size}"
