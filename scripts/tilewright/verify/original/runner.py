"""Runs the original on the host, watched, and makes cases of what it does."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.diagnostics import ConfigError, KernelError
from tilewright.emulator.executor import HostKernel, Mark, Schedule, Trace, compile_kernel
from tilewright.emulator.faults import Fault, Kind
from tilewright.emulator.launches import ANY_WORK
from tilewright.emulator.memory import Array, allocate_copy, is_float, taken_apart
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Problem
from tilewright.transforms.normalise.givens import tested_for_null
from tilewright.verify.cases import Case, Output, bits, everywhere, poison
from tilewright.verify.check import Run, check
from tilewright.verify.inputs import Inputs, arguments_of, constant_arrays
from tilewright.verify.original.undefined import require_defined
from tilewright.verify.sampling import edges_first, finished_by
from tilewright.verify.structs import by_member
from tilewright.verify.tolerance import allowance_for
from tilewright.workers.errors import CompileError

_PROFILE_WORK = 2_000_000
_ERROR_LINES = 5
_THROUGH_NULL = (Kind.READ_OUTSIDE, Kind.WRITE_OUTSIDE, Kind.CRASH)


@dataclass(frozen=True)
class Profile:
    """What a sample of the original's blocks showed."""

    work: int  # estimated for the whole grid
    marks: Mapping[str, Mark]


class Unsound(KernelError):
    """The original misbehaves at some size, on some inputs."""

    fault: Fault | None = None  # if the emulator found one


class TooMuchWork(Exception):
    """The original was stopped before its end, and had done nothing wrong."""


class OriginalRunner:
    """Raises `Unsound`, or a plain `KernelError` if the original doesn't compile."""

    def __init__(self, original: Original, cache: Path, timeout_seconds: float) -> None:
        self._original, self._cache, self._timeout_seconds = original, cache, timeout_seconds
        self._subject = f"{original.source}: the original `{original.entry}`"

    def profile(self, inputs: Inputs, work_limit: int = _PROFILE_WORK) -> Profile:
        problem = inputs.problem
        _require_given(inputs, dict.fromkeys(constant_arrays(problem), Mark.READ_FIRST))
        schedule = Schedule(edges_first(problem.launch), work_limit)
        trace = self._launch(self._watched, problem, inputs.arrays(repeating=True), schedule)
        _require_given(inputs, trace.all_marks)
        return Profile(
            trace.work * problem.launch.blocks // (trace.blocks_run or 1), trace.all_marks
        )

    def watched_case(
        self,
        inputs: Inputs,
        blocks: Array | None = None,
        timeout_seconds: float | None = None,
        work_limit: int = ANY_WORK,
    ) -> Case:
        """Watches the whole grid, which tells exactly what is written and what is read first.

        With `blocks`, only the elements that those finish are known.
        """
        problem, before = inputs.problem, inputs.arrays()
        fixed = constant_arrays(problem)
        after = {name: a if name in fixed else allocate_copy(a) for name, a in before.items()}
        schedule = Schedule(blocks, work_limit)
        trace = self._launch(self._watched, problem, after, schedule, timeout_seconds)
        _require_given(inputs, trace.all_marks)
        if trace.work > work_limit:
            raise TooMuchWork
        outputs, settled = {}, {} if blocks is None else finished_by(trace)
        for name, marks in trace.marks.items():
            if Mark.WRITTEN in trace.all_marks[name] or name in settled:
                flat = bits(before[name])
                np.copyto(flat, poison(before[name]), where=bits(marks) == Mark.WRITTEN.value)
                if name in problem.scratch:
                    continue
                written = (marks & Mark.WRITTEN.value).view(bool)
                output = self._output(inputs, name, after[name], written)
                outputs[name] = replace(output, settled=settled.get(name))
        fraction = 1.0 if blocks is None else blocks.size / problem.launch.blocks
        case = Case(problem, before, outputs, inputs.scalars, fraction=fraction)
        if blocks is None and any(Mark.ATOMIC in marks for marks in trace.all_marks.values()):
            self._require_any_order(case)
        return case

    def unwatched_case(self, inputs: Inputs, run: Run) -> Case:
        """Takes the outputs from `run`, which executes the original.

        An array of which the sampled blocks read nothing is poisoned throughout beforehand. One
        that they read is compared within the tolerance throughout.
        """
        marks = self.profile(inputs).marks
        problem, before = inputs.problem, inputs.arrays()
        poisoned = [name for name in marks if marks[name] == Mark.WRITTEN]
        for name in poisoned:
            bits(before[name])[...] = poison(before[name])
        after = {name: allocate_copy(a) if name in marks else a for name, a in before.items()}
        run(arguments_of(problem, after))
        outputs = {}
        for name in (name for name in marks if name not in problem.scratch):
            changed = (bits(after[name]) != bits(before[name])).reshape(after[name].shape)
            if Mark.WRITTEN in marks[name] or changed.any():
                written = changed if name in poisoned else everywhere(changed)
                outputs[name] = self._output(inputs, name, after[name], written)
        return Case(problem, before, outputs, inputs.scalars)

    def fast_run(self, problem: Problem) -> Run:
        """Runs the original unwatched, on all cores."""
        return self._run(self._fast, problem, Schedule())

    def _run(self, kernel: HostKernel, problem: Problem, schedule: Schedule) -> Run:
        return lambda arguments: self._launch(kernel, problem, taken_apart(arguments)[0], schedule)

    def _require_any_order(self, case: Case) -> None:
        """Atomics can make a result depend on the order of threads, and then no answer is right."""
        backward = self._run(self._watched, case.problem, Schedule(backward=True))
        if not (verdict := check(case, backward)).ok:
            raise Unsound(
                f"{self._subject} gives another result when its threads run in reverse, "
                f"{verdict.message}",
                hint="If that is only rounding, give the array a wider `tolerance`.",
            )

    @cached_property
    def _watched(self) -> HostKernel:
        return self._compile(watched=True)

    @cached_property
    def _fast(self) -> HostKernel:
        return self._compile(watched=False)

    def _compile(self, *, watched: bool) -> HostKernel:
        text, expression = self._original.text(), self._original.kernel_expression
        try:
            return self._build(text, expression, watched=watched)
        except CompileError as error:
            lines = str(error).splitlines()
            errors = [line for line in lines if "error" in line or "undefined" in line] or lines
            raise KernelError(
                f"{self._subject} can't be built by the host's C++ compiler, "
                "so nothing could be checked against it",
                hint="\n".join(errors[:_ERROR_LINES]),
            ) from None

    def _build(self, text: str, entry: str, *, watched: bool) -> HostKernel:
        return compile_kernel(text, entry, self._cache, watched=watched)

    def _launch(
        self,
        kernel: HostKernel,
        problem: Problem,
        arrays: Mapping[str, Any],
        schedule: Schedule,
        timeout_seconds: float | None = None,
    ) -> Trace:
        arguments = arguments_of(problem, arrays)
        schedule = replace(schedule, timeout_seconds=timeout_seconds or self._timeout_seconds)
        try:
            # First, as an overrun spoils the stack.
            if kernel.watched and not (schedule.backward or kernel.is_program):
                require_defined(problem, arrays, schedule, self._cache)
            kernel = replace(kernel, scratch=problem.scratch)
            return kernel.launch(problem.launch, arguments, schedule, constant_arrays(problem))
        except Fault as fault:
            cause = f"{self._subject} {fault}"
            hint = "Mend the kernel, or the shapes, contents and launch in its config."
            if kernel.is_program:
                hint = "Mend the program, or the shapes and contents in its config."
            if names := _absent_behind(fault, problem):
                cause += f", where {names} is absent and so a null pointer"
                hint = "If the kernel uses that pointer, remove `absent` or add a test for null."
            error = Unsound(cause, hint=hint)
            error.fault = fault
            raise error from None

    def _output(self, inputs: Inputs, name: str, values: Array, written: Array) -> Output:
        require_numbers(self._subject, inputs, name, values, written)
        tolerance = inputs.given(name).tolerance
        return Output(values, written, allowance_for(tolerance, values, written))


def require_numbers(subject: str, inputs: Inputs, name: str, values: Array, written: Array) -> None:
    """Any NaN matches any other, so a wrong variant would agree with an output of nothing else."""
    parameter = next(parameter for parameter in inputs.parameters if parameter.name == name)
    parts = by_member(parameter, values, written) if parameter.members else [(values, written)]
    all_nan = [is_float(part) and np.isnan(part).all(where=own) for part, own in parts if own.any()]
    if all_nan and all(all_nan):
        raise Unsound(
            f"{subject} writes only NaN to `{name}` on these inputs",
            hint="Give its inputs a `range` or `file` that suits it.",
        )


def _absent_behind(fault: Fault, problem: Problem) -> str:
    """The absent arrays through which the kernel may have strayed."""
    if fault.array or fault.kind not in _THROUGH_NULL:
        return ""
    kernel = problem.kernel
    used = problem.absent & (read_arrays(kernel.body) | written_arrays(kernel.body))
    return " or ".join(f"`{name}`" for name in sorted(used - tested_for_null(kernel) or used))


def _require_given(inputs: Inputs, marks: Mapping[str, Mark]) -> None:
    for parameter in filter(inputs.is_left_open, inputs.parameters):
        if Mark.READ_FIRST in marks.get(parameter.name, Mark(0)):
            raise ConfigError(
                f"arrays.{parameter.name}: the kernel reads this integer array, "
                "so its contents must be given",
                hint="Add `range: [low, high]`, `fill` or `file`.",
            )
