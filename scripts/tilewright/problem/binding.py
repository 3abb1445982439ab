"""Joins a parsed kernel to its config entry: typed scalars, array sizes and the launch."""

from collections.abc import Mapping
from ctypes import c_float
from dataclasses import replace
from math import isinf, prod

from tilewright.diagnostics import ConfigError
from tilewright.ir import MAX_THREADS_PER_BLOCK, Kernel, Launch, Parameter, Problem, Scalar, Triple
from tilewright.ir.build import Names
from tilewright.ir.convention import Convention
from tilewright.ir.kernel import IMPLIED, LOCAL_ALIGNMENT
from tilewright.problem.expressions import (
    Number,
    evaluate,
    evaluate_integer,
    in_order,
    names_in,
    nearest,
)
from tilewright.problem.geometry import geometry_of
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec

MAX_BLOCKS_PER_AXIS = 2**31 - 1

Scalars = Mapping[str, Number]


class MismatchError(ConfigError):
    """The config entry doesn't fit the kernel's arguments, at `key` within the entry."""

    def __init__(self, key: tuple[str, ...], cause: str, *, hint: str = "") -> None:
        super().__init__(cause, hint=hint)
        self.key = key


def bind(kernel: Kernel, spec: KernelSpec, scalars: Scalars | None = None) -> Problem:
    """The problem that `spec` describes, with `scalars` in place of the configured ones."""
    names, launch = typed_names(kernel, spec, scalars), padded_launch(kernel, spec)
    _require_arguments(kernel, spec)
    _require_pointers(kernel, spec)
    sizes = {name: prod(shape) for name, shape in shapes(kernel, spec, scalars).items()}
    return Problem(
        kernel=kernel,
        scalars={p.name: names[p.name] for p in kernel.parameters if not p.is_array},
        sizes=sizes,
        launch=launch_of(launch, names),
        relaxed=spec.relaxed,
        names=names,
        defaulted=defaulted(kernel, spec),
        geometry=geometry_of(kernel, spec, launch, array_specs(kernel, spec), names),
        fixed=frozenset(spec.fixed),
        cuda_options=spec.cuda_options,
        offsets=_offsets(kernel, spec, sizes, names),
        absent=frozenset(name for name, array in spec.arrays.items() if array.absent),
        scratch=frozenset(name for name, array in spec.arrays.items() if array.scratch),
    )


def with_implied(kernel: Kernel, spec: KernelSpec) -> Kernel:
    """With a last parameter for each `implied` scalar, so that tuned code can leave it open.

    The original is given these too, and takes no notice of arguments beyond its own.
    """
    if not spec.implied:
        return kernel
    taken, launch = Names(kernel).taken, spec.launch
    for name in (name for name in spec.implied if name in taken):
        cause = f"`{kernel.name}` has an argument or a variable `{name}`"
        raise MismatchError(("implied",), cause, hint="Give the scalar another name.")
    axes = (*(launch.grid or ()), *launch.block, launch.shared_bytes)
    parameters = kernel.parameters + tuple(
        Parameter(name, Scalar.I32 if name in axes else Scalar.I64, origin=IMPLIED)
        for name in spec.implied
    )
    on_gpu = kernel.on_gpu and replace(kernel.on_gpu, parameters=parameters)
    return replace(kernel, parameters=parameters, on_gpu=on_gpu)


def _require_arguments(kernel: Kernel, spec: KernelSpec) -> None:
    """A launcher tells one call from another by its arguments alone."""
    arguments = [parameter.name for parameter in kernel.parameters if not parameter.is_array]
    for name in (name for name in spec.varied if name not in arguments):
        cause = (
            f"`{name}` is no argument of `{kernel.name}`, so no call could give it another value"
        )
        raise MismatchError(("sizes",), cause, hint=nearest(name, arguments))


def _require_pointers(kernel: Kernel, spec: KernelSpec) -> None:
    """The host copies a table or a texture to its own place, and has no pointer to choose."""
    convention = kernel.convention or Convention(())
    fields = (f for record in (*convention.arguments, *convention.globals) for f in record.fields)
    placed = {field.parameter for field in fields if field.copied_bytes or field.texture}
    placed |= {array.name for array in kernel.gpu_arrays if array.constant_bytes or array.texture}
    for name, array in spec.arrays.items():
        if name in placed and (array.offset or array.absent):
            key = "absent" if array.absent else "offset"
            cause = f"`{name}` is a table or a texture, and `{key}` is only for a pointer"
            raise MismatchError(("arrays", name, key), cause)


def _offsets(
    kernel: Kernel, spec: KernelSpec, sizes: Mapping[str, int], names: Scalars
) -> dict[str, int]:
    return {
        p.name: offset_within(text, sizes[p.name] // p.components, names) * p.components
        for p in kernel.parameters
        if p.name in spec.arrays and (text := spec.arrays[p.name].offset)
    }


def offset_within(text: str, elements: int, names: Scalars) -> int:
    if (offset := count(text, names)) >= max(elements, 1):
        raise ConfigError(
            f"the offset is {offset}, but the array has only {elements} elements",
            hint="`shape` is the whole allocation, with the elements before the pointer.",
        )
    return offset


def local_padding(kernel: Kernel) -> str:
    """An expression for the bytes that alignment leaves between the `__local` arguments."""
    sizes = [p.name for p in kernel.parameters if p.origin.startswith("sizeof ")]
    return " + ".join(f"(-{name} & {LOCAL_ALIGNMENT - 1})" for name in sizes)


def padded_launch(kernel: Kernel, spec: KernelSpec) -> LaunchSpec:
    if padding := local_padding(kernel):
        return replace(spec.launch, shared_bytes=f"({spec.launch.shared_bytes}) + {padding}")
    return spec.launch


def defaulted(kernel: Kernel, spec: KernelSpec) -> frozenset[str]:
    """The `__constant__` variables that keep their initialisers, as the config gives no other."""
    given = {*spec.scalars, *spec.arrays}
    return frozenset(p.name for p in kernel.parameters if p.default and p.name not in given)


def array_specs(kernel: Kernel, spec: KernelSpec) -> dict[str, ArraySpec]:
    """The config's arrays, and the shapes of those that it leaves at their defaults."""
    left = defaulted(kernel, spec)
    tables = [p for p in kernel.parameters if p.is_array and p.name in left]
    sized = {p.name: ArraySpec((str(len(p.default) // p.components),)) for p in tables}
    return {**spec.arrays, **sized}


def shapes(
    kernel: Kernel, spec: KernelSpec, scalars: Scalars | None = None
) -> dict[str, tuple[int, ...]]:
    """Each array's NumPy shape. A `float4` array has a last axis of 4. An absent one is empty."""
    names = typed_names(kernel, spec, scalars)
    arrays = {p.name: p for p in kernel.parameters if p.is_array}
    for name in spec.arrays:
        if name not in arrays:
            unclaimed = [other for other in arrays if other not in spec.arrays]
            raise MismatchError(
                ("arrays", name),
                f"`{kernel.name}` has no array argument `{name}`",
                hint=nearest(name, unclaimed or arrays),
            )
    found, specs = {}, array_specs(kernel, spec)
    for name, parameter in arrays.items():
        if name not in specs:
            raise MismatchError(
                ("arrays",),
                f"the array `{name}`, an argument of `{kernel.name}`, is missing",
                hint=f"Add `{name}: {{shape: [...]}}`.",
            )
        axes = ("0",) if specs[name].absent else specs[name].shape
        shape = tuple(count(text, names) for text in axes)
        found[name] = shape + ((parameter.components,) if parameter.components > 1 else ())
    return found


def typed_names(
    kernel: Kernel, spec: KernelSpec, scalars: Scalars | None = None
) -> dict[str, Number]:
    """Every name that expressions may use. Those that are arguments have their declared type."""
    names = _following(spec, scalars) if scalars else dict(spec.scalars)
    spare = [name for name in names if all(p.name != name for p in kernel.parameters)]
    for parameter in kernel.parameters:
        if parameter.is_array:
            continue
        if parameter.default:
            names.setdefault(parameter.name, parameter.default[0])
        if parameter.name not in names:
            for name in spare:
                if hint := nearest(name, [parameter.name], or_all=False):
                    cause = f"`{kernel.name}` needs `{parameter.name}`, and has no `{name}`"
                    raise MismatchError(("scalars", name), cause, hint=hint)
            cause = f"the scalar `{parameter.name}`, an argument of `{kernel.name}`, is missing"
            raise MismatchError(("scalars",), cause)
        try:
            names[parameter.name] = convert(parameter, names[parameter.name])
        except ConfigError as error:
            raise MismatchError(("scalars", parameter.name), str(error)) from None
    return names


def _following(spec: KernelSpec, changed: Scalars) -> dict[str, Number]:
    """The config's scalars, where these have changed and those that they define have followed."""
    names, moved = {**spec.scalars, **changed}, set(changed)
    for name in in_order(spec.derived):
        if name not in moved and names_in(spec.derived[name]) & moved:
            value = evaluate(spec.derived[name], names)
            names[name] = round(value) if isinstance(names[name], int) else value
            moved.add(name)
    return names


def convert(parameter: Parameter, value: Number) -> Number:
    """`value` in the parameter's type, unless that would change it by more than rounding."""
    name, kind = parameter.name, parameter.type
    if kind is Scalar.F64:
        return float(value)
    if kind.is_float:
        rounded = _rounded(value, kind)
        if isinf(rounded) and not isinf(value):
            type_name = kind.value if kind.is_storage else kind.c_name
            raise ConfigError(f"`{name}` is {value}, which is too large for a {type_name}")
        return rounded
    if isinstance(value, float) and not value.is_integer():
        raise ConfigError(f"`{name}` is declared {kind.c_name}, so it can't be {value}")
    low, high = kind.limits
    if not low <= value <= high:
        raise ConfigError(f"`{name}` is {value}, but {kind.c_name} goes from {low} to {high}")
    return int(value)


def _rounded(value: Number, kind: Scalar) -> float:
    if kind is Scalar.F32:
        return c_float(value).value
    import numpy as np  # It would slow every start.

    with np.errstate(over="ignore"):
        return float(np.dtype(kind.value).type(float(value)))


def launch_of(spec: LaunchSpec, names: Scalars) -> Launch:
    """The launch at these sizes. An axis with no threads gives a grid with no blocks."""
    block = _triple([count(text, names) for text in spec.block])
    if not 1 <= prod(block) <= MAX_THREADS_PER_BLOCK:
        raise ConfigError(
            f"a block has {prod(block)} threads, but must have 1 to {MAX_THREADS_PER_BLOCK}"
        )
    grid = _triple([count(text, names) for text in spec.threads or spec.grid or ()])
    if spec.threads:
        grid = _triple([-(-threads // width) for threads, width in zip(grid, block, strict=True)])
    if max(grid) > MAX_BLOCKS_PER_AXIS:
        raise ConfigError(f"an axis has {max(grid)} blocks; the limit is {MAX_BLOCKS_PER_AXIS}")
    return Launch(grid, block, count(spec.shared_bytes, names))


def as_spec(launch: Launch) -> LaunchSpec:
    grid, block = (tuple(map(str, axes)) for axes in (launch.grid, launch.block))
    return LaunchSpec(block, grid=grid, shared_bytes=str(launch.shared_bytes))


def count(text: str, names: Scalars) -> int:
    """The value of an expression that counts something."""
    value = evaluate_integer(text, names)
    if value < 0:
        raise ConfigError(f"`{text}` is {value}, but can't be negative")
    return value


def _triple(axes: list[int]) -> Triple:
    x, y, z = [*axes, 1, 1, 1][:3]
    return x, y, z
