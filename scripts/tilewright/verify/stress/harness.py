"""Judges a finalist on datasets, and holds against it only what the original does reliably.

Agreement is cheap to see: the original runs on a sample of its blocks. Only a disagreement pays for
finding out whether rounding explains it, or whether the original faults on some other block.
"""

import resource
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from tilewright.diagnostics import ConfigError
from tilewright.emulator.executor import HostKernel, Schedule
from tilewright.emulator.faults import Fault
from tilewright.emulator.memory import Array, allocate_copy, is_float
from tilewright.ir import Parameter, Problem
from tilewright.verify.cases import Case, Output, bits
from tilewright.verify.check import PASSED, Checker, Verdict
from tilewright.verify.inputs import Arguments, arguments_of, constant_arrays
from tilewright.verify.original.gpu_only import case_of_changes
from tilewright.verify.original.reference import MOST_WORK, Reference
from tilewright.verify.original.runner import OriginalRunner, Profile, Unsound
from tilewright.verify.sampling import has_atomic_outputs, last_then_first
from tilewright.verify.stress import perturbation
from tilewright.verify.stress.datasets import USUAL, ChangedInputs, Dataset
from tilewright.verify.stress.flow import Flow
from tilewright.verify.structs import by_member
from tilewright.verify.tolerance import scale_of
from tilewright.workers.worker_loop import off_the_clock

# Executes a kernel in place. If only some blocks ran, it gives masks of the finished elements.
Execute = Callable[[Case, Arguments], Mapping[str, Array] | None]
OnDevice = Callable[[Problem, Arguments], None]

_SAMPLE_WORK, _SAMPLE_THREADS = 4_000_000, 1 << 18
_WHOLE_WORK, _WHOLE_THREADS = 12_000_000, 1 << 20  # Only a whole grid shows a stray write.
_KEPT_BYTES = 128 << 20
_SPARE_SECONDS, _SLOWDOWN = 0.1, 20  # Data that slows the original more is dropped.
_TRIALS = 48
_TRIALS_PER_COMPARISON = 4


class StressTest:
    """At one size. With a `device`, which executes the original there, the values are its."""

    def __init__(
        self, reference: Reference, sizes: Mapping[str, int], device: OnDevice | None = None
    ) -> None:
        self._reference, self._device = reference, device
        self._inputs = replace(reference.inputs, scalars=sizes)
        self._parameters = {parameter.name: parameter for parameter in self._inputs.parameters}
        self._cases: dict[Dataset, tuple[Dataset, Case] | None] = {}

    def verdict(self, dataset: Dataset, execute: Execute) -> Verdict:
        if not (found := self._case_for(dataset)):
            return PASSED
        checker = Checker(case := found[1])
        try:
            finished = execute(case, checker.arguments)
        except Fault as fault:
            verdict = Verdict(False, f"at {case.size_name}: it {fault}")
        else:
            if dataset.overflows:
                finished = _without_overflows(case, finished)
            if (verdict := checker.judge(finished)).ok or self._is_rounding(checker, finished):
                return PASSED
        return verdict if self.is_fair(dataset) else PASSED

    def has_case(self, dataset: Dataset) -> bool:
        """If not, the original is unsound on this data, and every verdict passes."""
        return self._case_for(dataset) is not None

    def is_fair(self, dataset: Dataset) -> bool:
        """Whether the original is sound on all of this data, however it is rounded."""
        with suppress(Unsound, ConfigError, Fault):
            if found := self._case_for(dataset):
                self._validate_further(*found)
                return True
        self._cases[dataset] = None
        return False

    def _case_for(self, dataset: Dataset) -> tuple[Dataset, Case] | None:
        if dataset in self._cases:
            return self._cases[dataset]
        kept = [each for each, case in self._cases.items() if case]
        if kept and 2 * self._inputs.bytes * (len(kept) - 1) > _KEPT_BYTES:
            del self._cases[kept[-1]]  # It was held only for the finalists that took turns on it.
        found = self._sound_case(dataset)
        if not found and len(groups := dataset.groups()) > 1:
            # One array that the original can't take changed need not spare the others.
            for group in groups:
                arrays = group | (found[0].arrays if found else frozenset())
                if arrays != dataset.arrays:
                    found = self._sound_case(replace(dataset, arrays=arrays)) or found
        self._cases[dataset] = found
        return found

    def _sound_case(self, dataset: Dataset) -> tuple[Dataset, Case] | None:
        try:
            case = self._make_case(self._changed(dataset))
        except (Unsound, ConfigError, Fault):
            return None
        return dataset, replace(self._with_room_to_scale(case, dataset), data=dataset.name)

    def _changed(self, dataset: Dataset) -> ChangedInputs:
        inputs = self._inputs
        return ChangedInputs(inputs.kernel, inputs.spec, inputs.seed, inputs.scalars, dataset)

    def _make_case(self, inputs: ChangedInputs) -> Case:
        changed = inputs.dataset.arrays | dict(inputs.dataset.scalars).keys()
        # Blocks that each stay within the limit could add up to hours, so a few go first.
        count = 2 if changed & self._loop_control else self._sample_size
        while True:
            case, seconds = self._timed_case(inputs, min(count, self._sample_size))
            if inputs.dataset != USUAL and seconds > self._most_seconds:
                raise Unsound("the original is far slower on this data")
            if count >= self._sample_size:
                break
            count *= 8
        if not self._device:
            return case
        after = _run_on_copies(case, self._device)
        outputs = {name: replace(old, values=after[name]) for name, old in case.outputs.items()}
        return replace(case, outputs=outputs)

    def _timed_case(self, inputs: ChangedInputs, blocks: int) -> tuple[Case, float]:
        timeout = None if inputs.dataset == USUAL else self._most_seconds
        start = _seconds_of_children()
        sample = last_then_first(inputs.problem.launch, blocks)
        with off_the_clock():  # The executor has its own limit.
            case = self._runner.watched_case(inputs, sample, timeout)
        return case, _seconds_of_children() - start

    def _validate_further(self, dataset: Dataset, case: Case) -> None:
        blocks = case.problem.launch.blocks
        if self._sample_size < blocks:
            affordable = blocks * MOST_WORK // max(self._profile.work, 1)
            self._timed_case(self._changed(dataset), affordable)
        for trial in range(1, 2 * _TRIALS_PER_COMPARISON + 1):
            self._perturbed(case, trial)

    def _is_rounding(self, checker: Checker, finished: Mapping[str, Array] | None) -> bool:
        """Also where rounding can make the original fault."""
        case, arrays = checker.case, checker.arrays
        try:
            exact = self._perturbed(case, 0)
            errors = {
                name: perturbation.Errors(self._parameters[name], arrays[name], output, exact[name])
                for name, output in case.outputs.items()
            }
            for trial in range(1, _TRIALS + 1):
                perturbed = self._perturbed(case, trial)
                for name, found in errors.items():
                    found.compare_with(perturbed[name], trial)
                if trial % _TRIALS_PER_COMPARISON:
                    continue
                only = {name: ~found.explained() for name, found in errors.items()}
                only = {name: only[name] & finished[name] for name in only} if finished else only
                if checker.judge(only).ok:
                    return True
        except Fault:
            return True
        return False

    def _perturbed(self, case: Case, trial: int) -> dict[str, Array]:
        (kernel, name), problem = self._perturbed_kernel, case.problem
        blocks = last_then_first(problem.launch, self._sample_size)
        schedule = Schedule(
            blocks,
            backward=trial % 2 == 1,
            timeout_seconds=_SLOWDOWN * self._most_seconds,
            trusted=True,
        )

        def execute(_: Problem, arguments: Arguments) -> None:
            arguments = {**arguments, name: np.int32(trial)}
            kernel.launch(problem.launch, arguments, schedule, constant_arrays(problem))

        with off_the_clock():
            return _run_on_copies(case, execute)

    def _with_room_to_scale(self, case: Case, dataset: Dataset) -> Case:
        """A configured tolerance was meant for the usual data, and grows with the results."""
        outputs = dict(case.outputs)
        for name, output in case.outputs.items():
            if dataset == USUAL or not (given := output.allowance).is_configured:
                continue
            usual = self._usual_scales.get(name)
            relative = max(given.relative, given.absolute / usual if usual else 0)
            absolute = max(given.absolute, relative * _scale(self._parameters[name], output))
            wider = replace(given, relative=relative, absolute=absolute)
            outputs[name] = replace(output, allowance=wider)
        return replace(case, outputs=outputs)

    @cached_property
    def _usual_scales(self) -> dict[str, float]:
        found = self._case_for(USUAL)
        outputs = found[1].outputs.items() if found else ()
        return {name: _scale(self._parameters[name], output) for name, output in outputs}

    @cached_property
    def _runner(self) -> OriginalRunner:
        reference, is_resized = self._reference, bool(self._inputs.scalars)
        return reference.runner(reference.seconds_at_other_sizes() if is_resized else None)

    @cached_property
    def _profile(self) -> Profile:
        with off_the_clock():
            return self._runner.profile(self._inputs)

    @cached_property
    def _sample_size(self) -> int:
        """In blocks. What atomics update is known only once all have run."""
        launch = self._inputs.problem.launch
        threads = launch.blocks * launch.threads_per_block
        is_cheap = self._profile.work <= _WHOLE_WORK and threads <= _WHOLE_THREADS
        if is_cheap or has_atomic_outputs(self._inputs.problem):
            return launch.blocks
        by_work = launch.blocks * _SAMPLE_WORK // max(self._profile.work, 1)
        return min(launch.blocks, max(2, min(by_work, _SAMPLE_THREADS // launch.threads_per_block)))

    @cached_property
    def _most_seconds(self) -> float:
        assert self._profile  # which compiles the original, off this clock
        _, seconds = self._timed_case(self._changed(USUAL), self._sample_size)
        return _SPARE_SECONDS + _SLOWDOWN * seconds

    @cached_property
    def _loop_control(self) -> set[str]:
        return Flow(self._inputs.kernel).loop_control()

    @cached_property
    def _perturbed_kernel(self) -> tuple[HostKernel, str]:
        return perturbation.compile_perturbed(self._inputs.kernel, self._reference.cache)


class GpuOnlyStressTest(StressTest):
    """With no IR to perturb, the inputs are perturbed instead. That does not show an overflow."""

    def _make_case(self, inputs: ChangedInputs) -> Case:
        assert self._device
        case = case_of_changes("the original", inputs, partial(self._device, inputs.problem))
        outputs = {
            name: replace(output, settled=np.isfinite(output.values))
            for name, output in case.outputs.items()
        }
        return replace(case, outputs=outputs)

    def _validate_further(self, dataset: Dataset, case: Case) -> None:
        """The case was made of the whole grid."""

    def _perturbed(self, case: Case, trial: int) -> dict[str, Array]:
        assert self._device
        random, inputs = np.random.default_rng(trial), dict(case.inputs)
        for name, values in case.inputs.items():
            if trial and is_float(values):
                steps = random.integers(0, 2 << trial % 4, values.size, bits(values).dtype)
                moved = (bits(values) ^ steps).view(values.dtype).reshape(values.shape)
                inputs[name] = np.where(values == 0, values, moved)
        return _run_on_copies(replace(case, inputs=inputs), self._device)


def _without_overflows(case: Case, finished: Mapping[str, Array] | None) -> dict[str, Array]:
    """Perturbation would excuse most of them, at more cost."""
    masks = {name: np.isfinite(output.values) for name, output in case.outputs.items()}
    return {name: masks[name] & finished[name] for name in masks} if finished else masks


def _run_on_copies(case: Case, execute: OnDevice) -> dict[str, Array]:
    fixed = constant_arrays(case.problem)
    arrays = {name: a if name in fixed else allocate_copy(a) for name, a in case.inputs.items()}
    execute(case.problem, arguments_of(case.problem, arrays))
    return arrays


def _scale(parameter: Parameter, output: Output) -> float:
    if not parameter.members:
        return scale_of(output.values, output.written)
    parts = by_member(parameter, output.values, output.written)
    return max((scale_of(*part) for part in parts if is_float(part[0])), default=0.0)


def _seconds_of_children() -> float:
    """Processor time, in which the emulator's processes count once they end."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
