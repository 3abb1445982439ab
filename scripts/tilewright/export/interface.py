"""What a winner's caller passes, and what its tuned code assumes of the call."""

from collections.abc import Iterator
from dataclasses import replace

from tilewright.analysis.effects import touched_arrays, written_arrays
from tilewright.emit.emitted import Emitted, Specialisation
from tilewright.ir import Kernel, LaunchValue, Problem
from tilewright.ir.walk import expressions
from tilewright.launcher.formulas import Formulas
from tilewright.launcher.manifest import Interface, names_used
from tilewright.problem.binding import array_specs, bind, local_padding, padded_launch
from tilewright.problem.expressions import evaluate
from tilewright.problem.spec import KernelSpec
from tilewright.transforms.normalise.givens import tested_for_null
from tilewright.transforms.normalise.symbols import sizes_of


def assumptions_of(problem: Problem, spec: KernelSpec, tuned: Emitted | None) -> Specialisation:
    """Tuned code may rely on the arrays' sizes, so a float that gives a size is pinned too."""
    if not (assumes := tuned and tuned.specialisation):
        return Specialisation({}, None, 1)
    integers = {name: value for name, value in problem.scalars.items() if isinstance(value, int)}
    sizing = names_used(spec.launch, {name: array.extents for name, array in spec.arrays.items()})
    floats = sorted(sizing & (problem.scalars.keys() - integers.keys()))
    pinned = {name: int(problem.scalars[name]) for name in floats}
    return replace(assumes, scalars={**pinned, **assumes.scalars})


def notes_on_pointers(spec: KernelSpec) -> Iterator[str]:
    """For whoever calls the winner."""
    for name, array in spec.arrays.items():
        if array.offset:
            yield f"For `{name}`, pass a view that starts `{array.offset}` elements in."
        if array.absent:
            yield f"It is tuned for a null pointer as `{name}`, which is `None` in Python."


def interface_of(kernel: Kernel, spec: KernelSpec, target: str) -> Interface:
    arrays = array_specs(kernel, spec)
    shapes = {name: array.shape for name, array in arrays.items()}
    scalars = {p.name for p in kernel.parameters if not p.is_array} - kernel.implied
    launch = padded_launch(kernel, spec)
    sizing = names_used(launch, {name: array.extents for name, array in arrays.items()})
    sizing |= kernel.implied
    formulas = Formulas.of(spec, scalars, sizing)
    constants = sorted(formulas.behind(sizing) - scalars - formulas.texts.keys())
    values = {name: evaluate(name, spec.scalars) for name in constants}
    untouched = shapes.keys() - touched_arrays(kernel.body)
    absent = {name for name, array in arrays.items() if array.absent}
    return Interface(
        name=spec.name,
        target=target,
        relaxed=spec.relaxed,
        parameters=kernel.parameters,
        written=frozenset(written_arrays(kernel.body) & shapes.keys()),
        shapes=shapes,
        launch=launch,
        local_padding=local_padding(kernel) or "0",
        constants={name: v if name in formulas.reals else int(v) for name, v in values.items()},
        arguments=kernel.arguments,
        formulas=formulas,
        cuda_options=spec.cuda_options,
        nullable=frozenset(untouched | absent | tested_for_null(kernel)),
        offsets={name: array.offset for name, array in arrays.items() if array.offset},
        is_program=kernel.is_program,
        launched_at=_launched_at(kernel, spec),
    )


def _launched_at(kernel: Kernel, spec: KernelSpec) -> dict[str, int]:
    """A kernel that reads the size of its grid, as in a grid-stride loop, suits any."""
    axes = enumerate(spec.launch.grid or ())
    unknown = {axis for axis, name in axes if name in spec.implied and name not in spec.derived}
    if not unknown or all(LaunchValue("gridDim", it) in expressions(kernel.body) for it in unknown):
        return {}
    sizes = sizes_of(bind(kernel, spec))
    return {name: size for name, size in sizes.items() if name not in spec.implied}
