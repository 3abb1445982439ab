"""A case that is made and judged on the GPU, so that its arrays never cross to the host.

The GPU only acquits. Where it finds more than rounding and the allowed outliers, that array is
fetched, and `verify` judges it as in any other check.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tilewright.backends.cuda.device.guarded import GuardedArray
from tilewright.backends.cuda.device.routines import Routines, is_wide_float
from tilewright.backends.cuda.device.timer import copy_on_device, duplicate
from tilewright.diagnostics import KernelError
from tilewright.emulator.memory import Array
from tilewright.ir import Parameter
from tilewright.problem.binding import shapes
from tilewright.verify.cases import Output, bits, everywhere, poison, size_name
from tilewright.verify.check import PASSED, Verdict, wrong_array
from tilewright.verify.compare import changed_input
from tilewright.verify.inputs import arguments_of, as_passed
from tilewright.verify.original.outline import KnownAnswers, Outline
from tilewright.verify.original.runner import require_numbers
from tilewright.verify.tolerance import LEAST_SAMPLE, Allowance, allowance_for, sampling_step

Run = Callable[[Sequence[Any]], object]  # queues a kernel on its flat arguments


@dataclass(frozen=True)
class _Expected:
    """As `Output`, with arrays on the device."""

    values: Any
    written: int  # how many elements
    allowance: Allowance
    margins: Any = None
    authority: str = "the original"


def make_input(routines: Routines, outline: Outline, parameter: Parameter, array: Any) -> None:
    """Only files, defaults, structs and half-precision draws come from the host."""
    inputs, answers, one = outline.inputs, outline.answers, np.empty(1, array.dtype)
    if not array.size:
        return
    if parameter.name in outline.poisoned:
        routines.fill(array, int(poison(one).item()))
    elif answers:
        routines.take(array, answers.inputs[parameter.name], answers.places(inputs))
    elif not inputs.has_rule(parameter):
        array.set(inputs.array(parameter).reshape(-1))
    elif not isinstance(rule := inputs.rule(parameter), tuple):
        one[...] = rule
        routines.fill(array, int(bits(one)[0]))
    elif parameter.type.is_storage:
        array.set(inputs.array(parameter).reshape(-1))
    else:
        routines.draw(array, *rule, int(inputs.random(parameter).integers(1 << 63)))


class DeviceCase:
    """Raises `KernelError` if the original could not tell a wrong variant from a right one."""

    def __init__(self, routines: Routines, outline: Outline, original: Run) -> None:
        import cupy

        self._cupy, self._routines, self._outline = cupy, routines, outline
        inputs = outline.inputs
        self.problem = problem = inputs.problem
        self._parameters = {parameter.name: parameter for parameter in inputs.parameters}
        self._shapes = shapes(inputs.kernel, inputs.spec, inputs.scalars)
        self._guarded = {
            name: GuardedArray(problem.sizes[name], parameter.type.value)
            for name, parameter in self._parameters.items()
        }
        self.arrays = {name: guarded.array for name, guarded in self._guarded.items()}
        self.arguments = as_passed(arguments_of(problem, self.arrays))
        for name, array in self.arrays.items():
            make_input(routines, outline, self._parameters[name], array)
        self._before = {name: duplicate(array) for name, array in self.arrays.items()}
        answers = outline.answers
        self._expected = self._known(answers) if answers else self._from_running(original)
        self.reset()

    def reset(self, names: Sequence[str] | None = None) -> None:
        """Puts back the outputs, or these arrays. A case that a variant has failed is spoilt."""
        for name in self._expected if names is None else names:
            copy_on_device(self.arrays[name], self._before[name])

    def check(self, run: Run) -> Verdict:
        self.reset()
        run(self.arguments)
        return self.judge()

    def judge(self) -> Verdict:
        """What the last launch left."""
        if complaint := next(filter(None, self._complaints()), None):
            return Verdict(False, f"at {size_name(self._outline.inputs.scalars)}: {complaint}")
        return PASSED

    def _known(self, answers: KnownAnswers) -> dict[str, _Expected]:
        like, places = self.arrays[answers.output], answers.places(self._outline.inputs)
        values, margins = (self._cupy.empty(like.size, np.float64) for _ in range(2))
        self._routines.take(values, answers.values, places)
        self._routines.take(margins, answers.margins, places)
        expected = _Expected(values, like.size, Allowance(0, 0, 0), margins, answers.authority)
        return {answers.output: expected}

    def _from_running(self, original: Run) -> dict[str, _Expected]:
        original(self.arguments)
        if stray := next(self._stray_writes(), None):
            raise KernelError(f"in the original, {stray}")
        changed = {
            n: self._routines.differences(a, self._before[n]) for n, a in self.arrays.items()
        }
        if not any(changed.values()):
            raise KernelError(
                "the original changes no array on these inputs, "
                "so no variant could be told from a wrong one",
                hint="Give its arrays a `range` or `file` that suits it.",
            )
        return {
            name: _Expected(
                duplicate(array),
                changed[name] if name in self._outline.poisoned else array.size,
                self._allowance(name),
            )
            for name, array in self.arrays.items()
            if changed[name] or name in self._outline.written
        }

    def _allowance(self, name: str) -> Allowance:
        """From the elements that the host would sample, or from all where those say too little."""
        inputs, pair = self._outline.inputs, (self.arrays[name], self._before[name])
        values, before = map(self._sample, pair)
        written = self._written(name, values, before)
        is_telling = np.count_nonzero(written & (values == values)) >= LEAST_SAMPLE
        if self._parameters[name].members or not is_telling:
            values, before = (array.get() for array in pair)
            written = self._written(name, values, before)
        require_numbers("the original", inputs, name, values, written)
        return allowance_for(inputs.given(name).tolerance, values, written)

    def _sample(self, array: Any) -> Array:
        if (step := sampling_step(array.size)) > 1:
            places, whole = np.arange(0, array.size, step), array
            array = self._cupy.empty(places.size, whole.dtype)
            self._routines.take(array, whole, places)
        sample: Array = array.get()
        return sample

    def _written(self, name: str, values: Array, before: Array) -> Array:
        if name not in self._outline.poisoned:
            return everywhere(values)
        changed: Array = (bits(values) != bits(before)).reshape(values.shape)
        return changed

    def _stray_writes(self) -> Iterator[str]:
        for name, guarded in self._guarded.items():
            if not guarded.guards_intact():
                yield f"a write went out of bounds, beside `{name}`"

    def _complaints(self) -> Iterator[str | None]:
        yield from self._stray_writes()
        for name, array in self.arrays.items():
            if name in self._expected:
                yield None if self._is_plainly_right(name) else self._judged_on_host(name)
            elif self._routines.differences(array, self._before[name]):
                yield changed_input(name, *self._fetched(name, array, self._before[name]))

    def _is_plainly_right(self, name: str) -> bool:
        parameter, expected = self._parameters[name], self._expected[name]
        tally = self._routines.screen(
            *(self.arrays[name], expected.values, self._before[name]),
            expected.allowance,
            expected.margins,
            is_float=is_wide_float(expected.values.dtype) and not parameter.members,
            is_poisoned=name in self._outline.poisoned,
        )
        allowed = expected.allowance.outliers_among(expected.written, is_sample=self._is_sample)
        # Among words that the GPU can't read as numbers, one that differs may be a NaN.
        is_opaque = parameter.members or parameter.type.is_storage
        return not tally.doubtful and tally.outliers <= (0 if is_opaque else allowed)

    def _judged_on_host(self, name: str) -> str | None:
        expected = self._expected[name]
        arrays = self.arrays[name], expected.values, self._before[name]
        got, values, before = self._fetched(name, *arrays)
        margins = None if expected.margins is None else expected.margins.get()
        written = self._written(name, values, before)
        output = Output(values, written, expected.allowance, margins, expected.authority)
        parameter = self._parameters[name]
        return wrong_array(parameter, got, before, output, only=None, is_sample=self._is_sample)

    def _fetched(self, name: str, *arrays: Any) -> list[Array]:
        return [array.get().reshape(self._shapes[name]) for array in arrays]

    @property
    def _is_sample(self) -> bool:
        return bool(self._outline.inputs.scalars)
