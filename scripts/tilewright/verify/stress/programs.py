"""Judges a program's finalist at its edges, and on other data than the config's.

Over many steps, extreme data would only show how rounding grows, so the datasets are mild.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tilewright.analysis.effects import read_arrays
from tilewright.diagnostics import ConfigError
from tilewright.emulator.faults import Fault
from tilewright.verify.cases import Case
from tilewright.verify.check import PASSED, Checker, Verdict
from tilewright.verify.inputs import Inputs
from tilewright.verify.original.programs import (
    SMALL_BYTES,
    SMALL_WORK,
    ProgramReference,
)
from tilewright.verify.original.runner import TooMuchWork, Unsound
from tilewright.verify.stress.changes import Drawn, Negated, Repeated, Scaled, Zeroed
from tilewright.verify.stress.datasets import USUAL, ChangedInputs, Dataset, names_in_config
from tilewright.verify.stress.harness import Execute
from tilewright.workers.worker_loop import off_the_clock

_CHANGES = {
    "random data": Drawn(),
    "negated data": Negated(),
    "data that is half zeros": Zeroed(0.5),
    "data with few distinct values": Repeated(3),
    "data scaled by 2^8": Scaled(8),
    "data scaled by 2^-8": Scaled(-8),
}


def program_datasets(inputs: Inputs) -> list[Dataset]:
    """Any integer may be an index."""
    problem = inputs.problem
    read = read_arrays(problem.kernel.body) & problem.sizes.keys()
    arrays = frozenset(read - problem.defaulted - problem.absent)
    found = [
        Dataset(name, change, arrays, arrays, draw=number)
        for number, (name, change) in enumerate(_CHANGES.items())
        if arrays
    ]
    kept = names_in_config(inputs.spec) | problem.defaulted | problem.fixed
    floats = ((name, x) for name, x in problem.scalars.items() if isinstance(x, float))
    if halved := tuple((name, x / 2) for name, x in floats if name not in kept):
        found.append(Dataset("the usual data with its float scalars halved", scalars=halved))
    return found


class ProgramStressTest:
    """At one size. It has the public methods of `StressTest`."""

    def __init__(self, reference: ProgramReference, sizes: Mapping[str, int]) -> None:
        self._reference, self._sizes = reference, dict(sizes)
        self._cases: dict[Dataset, Case | None] = {}

    def verdict(self, dataset: Dataset, execute: Execute) -> Verdict:
        if not (case := self._case_for(dataset)):
            return PASSED
        checker = Checker(case)
        try:
            execute(case, checker.arguments)
        except Fault as fault:
            return Verdict(False, f"at {case.size_name}: it {fault}")
        return checker.judge()

    def has_case(self, dataset: Dataset) -> bool:
        return self._case_for(dataset) is not None

    def is_fair(self, dataset: Dataset) -> bool:
        case = self._case_for(dataset)
        return bool(case and case.second_look and case.second_look().is_fair)

    def _case_for(self, dataset: Dataset) -> Case | None:
        if dataset not in self._cases:
            self._cases[dataset] = None
            with suppress(Unsound, ConfigError, TooMuchWork), off_the_clock():
                if self._reference.sizes.bytes_at(self._sizes) <= SMALL_BYTES:
                    self._cases[dataset] = self._make_case(dataset)
        return self._cases[dataset]

    def _make_case(self, dataset: Dataset) -> Case:
        usual, watcher = self._reference.inputs, self._reference.watcher
        inputs = ChangedInputs(usual.kernel, usual.spec, usual.seed, self._sizes, dataset)
        case = watcher.case_within(inputs, SMALL_WORK)
        case = replace(case, data="" if dataset == USUAL else dataset.name, flush=True)
        return replace(case, second_look=partial(watcher.second_look, case))
