"""What a winner's caller passes, and what its tuned code assumes of the call."""

from dataclasses import replace

from tilewright.analysis.effects import written_arrays
from tilewright.config.spec import KernelSpec
from tilewright.emit.program import Program, Specialisation
from tilewright.export.manifest import Interface, names_used
from tilewright.ir import Kernel, Problem


def assumptions_of(problem: Problem, spec: KernelSpec, tuned: Program | None) -> Specialisation:
    """Tuned code may rely on the arrays' sizes, so a float that gives a size is pinned too."""
    integers = {name: value for name, value in problem.scalars.items() if isinstance(value, int)}
    assumes = (tuned and tuned.specialisation) or Specialisation(integers, problem.launch, 1)
    sizing = names_used(spec.launch, {name: array.shape for name, array in spec.arrays.items()})
    floats = sorted(sizing & (problem.scalars.keys() - integers.keys()))
    pinned = {name: int(problem.scalars[name]) for name in floats}
    return replace(assumes, scalars={**assumes.scalars, **pinned})


def interface_of(kernel: Kernel, spec: KernelSpec, target: str) -> Interface:
    shapes = {name: array.shape for name, array in spec.arrays.items()}
    scalars = {parameter.name for parameter in kernel.parameters if not parameter.is_array}
    constants = sorted(names_used(spec.launch, shapes) - scalars)
    return Interface(
        name=spec.name,
        target=target,
        relaxed=spec.relaxed,
        parameters=kernel.parameters,
        written=frozenset(written_arrays(kernel.body) & shapes.keys()),
        shapes=shapes,
        launch=spec.launch,
        constants={name: int(spec.scalars[name]) for name in constants},
        arguments=kernel.arguments,
    )
