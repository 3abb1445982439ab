"""The reference for a kernel that the front end refuses, and so only a GPU may run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from tilewright.emulator.memory import allocate_copy
from tilewright.ir import Kernel, Load, Store
from tilewright.ir.build import integer
from tilewright.verify.cases import Case, Output, bits, everywhere
from tilewright.verify.check import Run
from tilewright.verify.inputs import Inputs, arguments_of
from tilewright.verify.original.outline import Outline
from tilewright.verify.original.reference import Reference
from tilewright.verify.original.runner import Unsound, require_numbers
from tilewright.verify.tolerance import allowance_for


def with_worst_case_body(signature: Kernel) -> Kernel:
    """Stands for a body that is unknown: it updates every array that is not `const`."""
    arrays = [p for p in signature.parameters if p.is_array and not p.is_const]
    updates = (Store(p.name, integer(0), Load(p.name, integer(0), p.type)) for p in arrays)
    return replace(signature, body=tuple(updates))


class GpuOnlyReference(Reference):
    """Nothing watches the original, so every element of what it changes is compared."""

    runs_on_host: ClassVar[bool] = False

    def small_case(self) -> None:
        return None

    def full_case(self) -> None:
        return None

    def full_case_from(self, run: Run) -> Case:
        return case_of_changes(f"{self.original.source}: the original", self.inputs, run)

    def outline(self, scalars: Mapping[str, int]) -> Outline:
        return Outline(replace(self.inputs, scalars=scalars))


def case_of_changes(subject: str, inputs: Inputs, run: Run) -> Case:
    before = inputs.arrays()
    after = {name: allocate_copy(array) for name, array in before.items()}
    run(arguments_of(inputs.problem, after))
    outputs = {}
    for name, values in after.items():
        changed = (bits(values) != bits(before[name])).reshape(values.shape)
        if changed.any():
            require_numbers(subject, inputs, name, values, changed)
            compared, tolerance = everywhere(values), inputs.given(name).tolerance
            outputs[name] = Output(values, compared, allowance_for(tolerance, values, compared))
    if not outputs:
        raise Unsound(
            f"{subject} changes no array on these inputs, "
            "so no variant could be told from a wrong one",
            hint="Give its arrays a `range` or `file` that suits it.",
        )
    return Case(inputs.problem, before, outputs, {})
