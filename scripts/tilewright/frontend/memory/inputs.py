"""Turns a kernel's arguments, and the globals that the host sets, into flat parameters.

k(Box box, __local float* a, __local float* b)      box_low_x, box_cells, a_bytes
__constant__ float weights[9];                       weights
"""

from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from tilewright.analysis.effects import touched_arrays, used
from tilewright.frontend import limits
from tilewright.frontend.adapter import Slot, Source
from tilewright.frontend.lowering.arithmetic import ZERO_OFFSET, advance, binary
from tilewright.frontend.lowering.context import Context, Input, Leaf
from tilewright.frontend.memory import places, pointers
from tilewright.frontend.memory.values import (
    Array,
    Fixed,
    InMemory,
    Parts,
    Place,
    Pointer,
    Value,
    numbers,
)
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.datatypes import (
    Aggregate,
    ArrayOf,
    DataType,
    PointerTo,
    Struct,
    innermost,
    is_function,
    is_reference,
    member_path,
    numbers_in,
    runs_in,
    scalar_of,
    scalars_in,
)
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Body, Const, Expr, Member, Parameter, Scalar, Space, Var
from tilewright.ir.kernel import LOCAL_ALIGNMENT

_OPENCL_LOCAL, _OPENCL_CONSTANT = 2, 3  # clang's numbers for the address spaces
_ONE_ARRAY = "Pass one array, and offsets into it."
_NAMESPACES = ("TRANSLATION_UNIT", "NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")


def is_local_memory(clang_type: Any) -> bool:
    return bool(clang_type.get_canonical().get_address_space() == _OPENCL_LOCAL)


def is_read_only(clang_type: Any) -> bool:
    canonical = clang_type.get_canonical()
    return bool(canonical.is_const_qualified() or canonical.get_address_space() == _OPENCL_CONSTANT)


def dynamic_shared(context: Context, name: str) -> Array:
    """Every `extern __shared__` array starts at the same address."""
    for array in context.buffers:
        if array.size is None:
            return array
    array = Array(context.fresh_name(name), None, Space.SHARED, key="extern __shared__")
    context.buffers.append(context.enrolled(array))
    return array


def argument(context: Context, node: Node) -> Place:
    """What the argument stands for when the kernel starts."""
    name, data = node.name or context.fresh_name("unnamed"), node.type
    if is_reference(node.cursor.type):
        raise Unsupported(f"a reference as the argument `{name}`", "Pass a pointer or a value.")
    given = Input(Slot("plain", name, data.size, ()), data, is_constant=True)
    context.arguments.append(given)
    if isinstance(data, Scalar):
        given.leaves.append(Leaf(name, "", data))
        return Fixed(Var(name, data), data)
    if not isinstance(data, PointerTo):
        given.slot = replace(given.slot, kind="struct")
        return _by_value(context, given, name, data, 0)
    declared = node.cursor.type.get_canonical()
    qualified = declared.get_pointee() if declared.kind.name == "POINTER" else declared
    if is_local_memory(qualified):
        return Fixed(_local(context, given, data), data)
    if is_function(data.clang_pointee):
        raise Unsupported(f"a function pointer as the argument `{name}`", "Use a template.")
    if isinstance(innermost(data.pointee), PointerTo):
        raise Unsupported(f"an array that holds pointers (`{name}`)", _ONE_ARRAY)
    array = _array(context, name, name, data.pointee, is_read_only(qualified))
    array.may_be_null = True
    given.leaves.append(Leaf(name, "", array))
    return Fixed(context.start_of(array), data)


def _array(context: Context, name: str, key: str, element: DataType, is_const: bool) -> Array:
    array = Array(name, None, key=key, is_read_only=is_const)
    if scalars_in(element):
        array.type, array.element = scalar_of(element), element
    return context.enrolled(array)


def _local(context: Context, given: Input, data: PointerTo) -> Pointer:
    """The `__local` arguments lie one after another in dynamic shared memory, each aligned."""
    earlier = [other for other in context.arguments if other.slot.kind == "local"]
    given.slot = replace(given.slot, kind="local")
    for other in earlier[-1:]:
        name = context.fresh_name(f"{other.slot.name}_bytes")
        other.leaves.append(Leaf(name, f"sizeof {other.slot.name}", Scalar.I32))
    start: Expr = ZERO_OFFSET
    for other in earlier:
        size = binary("+", Var(other.leaves[0].name, Scalar.I32), LOCAL_ALIGNMENT - 1)
        start = advance(start, binary("&", size, -LOCAL_ALIGNMENT), 1)
    return pointers.recast(Pointer(dynamic_shared(context, "local"), bytes=start), data)


def _by_value(context: Context, given: Input, path: str, data: DataType, at: int) -> Place:
    if isinstance(data, Aggregate) and not _is_table(data):
        first = len(given.leaves)
        parts = [
            _by_value(context, given, member_path(path, m), m.type, at + m.offset)
            for m in data.members
        ]
        if isinstance(data, Struct) and data.name in ("tw_Texture", "tw_Surface", "tw_Image"):
            given.leaves[first].is_texture = True
        return Parts(tuple(parts), data)
    is_whole_argument = path == given.slot.name
    name = path if is_whole_argument else context.fresh_name(path)
    if isinstance(data, Scalar):
        given.leaves.append(Leaf(name, path, data, at))
        place = Fixed(Var(name, data), data)
    elif isinstance(data, PointerTo):
        is_const = data.clang_pointee is not None and is_read_only(data.clang_pointee)
        array = _array(context, name, path, _pointee(data), is_const)
        array.may_be_null = True
        given.leaves.append(Leaf(name, path, array, at))
        place = Fixed(context.start_of(array), data)
    else:
        element, shape = _elements(data)
        array = _array(context, name, path, element, True)
        given.leaves.append(Leaf(name, path, array, at, shape, data.size))
        return InMemory(array, ZERO_OFFSET, data)
    if path in context.required.changed:
        return places.holding(context, name, data, place.value)
    return replace(place, key=path) if given.slot.kind == "struct" else place


def _is_table(data: DataType) -> bool:
    return isinstance(data, ArrayOf) or (isinstance(data, Struct) and bool(data.views))


def _pointee(data: PointerTo) -> DataType:
    """A member that points to something unsupported matters only if it is used."""
    try:
        return data.pointee
    except Unsupported:
        return data


def _elements(data: DataType) -> tuple[DataType, tuple[int, ...] | None]:
    shape = []
    while isinstance(data, ArrayOf):
        shape.append(data.count)
        data = data.element
    return data, tuple(shape or [1]) if all(shape) else None


def may_be_overwritten(declaration: Node) -> bool:
    """Whether the host can replace a `__constant__` variable's initialiser."""
    is_global = declaration.cursor.semantic_parent.kind.name in _NAMESPACES
    is_constant = declaration.has("CUDACONSTANT_ATTR")
    return is_global and is_constant and not is_read_only(declaration.cursor.type)


def is_given_by_value(declaration: Node) -> bool:
    is_constant, data = declaration.has("CUDACONSTANT_ATTR"), declaration.type
    return not isinstance(data, ArrayOf) and (is_constant or has_pointer(data))


def host_set(context: Context, declaration: Node, initial: Value | None = None) -> Place:
    """A `__constant__` number or struct is given by value, and the rest as arrays."""
    name, data = declaration.name, declaration.type
    is_constant = declaration.has("CUDACONSTANT_ATTR")
    is_texture = isinstance(data, Struct) and data.name == "texture"
    if not (is_constant or is_texture or declaration.has("CUDADEVICE_ATTR")):
        raise Unsupported(f"the host variable `{name}`", "Pass it as an argument.")
    if declaration.cursor.semantic_parent.kind.name not in _NAMESPACES:
        raise Unsupported(f"the static variable `{name}`", "Declare it outside, as `__device__`.")
    by_value = is_given_by_value(declaration)
    slot = Slot("global value" if by_value else "global memory", name, data.size, ())
    given = Input(slot, data, symbol=symbol_of(declaration), is_constant=is_constant)
    given.initial = b"" if initial is None else image(initial, data)
    context.globals[declaration] = given
    if by_value:
        return _by_value(context, given, f"::{name}", data, 0)
    element, shape = _elements(data)
    if isinstance(element, PointerTo):
        raise Unsupported(f"an array that holds pointers (`{name}`)", _ONE_ARRAY)
    array = _array(context, context.fresh_name(name), f"::{name}", element, is_constant)
    given.leaves.append(Leaf(array.name, array.key, array, shape=shape))
    return InMemory(array, ZERO_OFFSET, data)


def symbol_of(declaration: Node) -> str:
    cursor = declaration.cursor
    names = [cursor.spelling]
    while (cursor := cursor.semantic_parent).kind.name != "TRANSLATION_UNIT":
        names += [cursor.spelling] * (cursor.kind.name == "NAMESPACE")
    return "::".join(filter(None, reversed(names)))


def image(value: Value, data: DataType) -> bytes:
    """A constant as it lies in memory, so that it can be cut into parameters of any type."""
    found = bytearray(data.size)
    for (type, at), known in zip(numbers_in(data), numbers(value), strict=True):
        assert isinstance(known, Const)
        found[at : at + type.size] = np.array(known.value, type.value).tobytes()
    return bytes(found)


def entries(memory: bytes, type: Scalar) -> tuple[int | float, ...]:
    return tuple(map(float if type.is_float else int, np.frombuffer(memory, type.value)))


def has_pointer(data: DataType) -> bool:
    members = data.members if isinstance(data, Struct) else ()
    return isinstance(data, PointerTo) or any(has_pointer(member.type) for member in members)


def note_use(given: Input, use: Node) -> None:
    """The original's text is changed at each use, to reach the value that the config gives."""
    file, byte = libclang.spelt_at(use.cursor)
    name = given.slot.name.encode()
    if not Path(file).is_file() or _bytes_at(Path(file), byte, len(name)) != name:
        raise Unsupported(f"a global whose name a macro makes (`{given.slot.name}`)")
    given.uses.add((Path(file).resolve(), byte))


def _bytes_at(file: Path, start: int, count: int) -> bytes:
    with file.open("rb") as opened:
        opened.seek(start)
        return opened.read(count)


def finished(context: Context, body: Body | None) -> list[Input]:
    """The arguments and then the globals, without the members that `body` doesn't use."""
    needed = used(body or ()) | touched_arrays(body or ())
    found = []
    for given in (*context.arguments, *context.globals.values()):
        if body is None and any(leaf.is_texture for leaf in given.leaves):
            raise Unsupported(f"the texture `{given.slot.name}` in a kernel that is tuned as text")
        is_optional = body is not None and given.slot.kind in ("struct", "global value")
        kept = [leaf for leaf in given.leaves if leaf.name in needed or not is_optional]
        _shape_textures(kept)
        sources, uses = tuple(map(_source, kept)), tuple(sorted(given.uses))
        slot = replace(given.slot, sources=sources, uses=uses)
        found.append(replace(given, slot=slot, leaves=kept))
    return found


def parameters_of(given: Input) -> list[Parameter]:
    return [_with_default(_parameter(leaf), leaf, given.initial) for leaf in given.leaves]


def _shape_textures(leaves: list[Leaf]) -> None:
    names = {leaf.origin: leaf.name for leaf in leaves}
    for leaf in (leaf for leaf in leaves if leaf.is_texture):
        owner = leaf.origin.removesuffix("texels")
        axes = (names.get(owner + axis) for axis in ("depth", "height", "width"))
        leaf.shape = tuple(filter(None, axes)) or None


def _source(leaf: Leaf) -> Source:
    c_type = leaf.held.c_name if isinstance(leaf.held, Scalar) else "void*"
    return Source(leaf.name, c_type, leaf.offset, leaf.copied_bytes)


def _parameter(leaf: Leaf) -> Parameter:
    if isinstance(leaf.held, Scalar):
        return Parameter(leaf.name, leaf.held, origin=leaf.origin)
    array = leaf.held
    element = array.element or Scalar.U8
    unit = array.type or Scalar.U8
    if element.size % unit.size:
        raise Unsupported(
            f"using `{leaf.name}`, whose elements have {element.size:,} bytes, as `{unit.c_name}`",
            f"Declare it as a pointer to `{unit.c_name}`.",
        )
    members = () if set(scalars_in(element)) == {unit} else _members(element)
    components = element.size // unit.size
    return Parameter(
        leaf.name, unit, True, components, array.is_read_only, origin=leaf.origin, members=members
    )


def _with_default(parameter: Parameter, leaf: Leaf, initial: bytes) -> Parameter:
    size = (leaf.copied_bytes or len(initial)) if parameter.is_array else parameter.type.size
    own = initial[leaf.offset : leaf.offset + size]
    return replace(parameter, default=entries(own, parameter.type))


def _members(element: DataType) -> tuple[Member, ...]:
    found = list(islice(runs_in(element), limits.RECORD_MEMBERS + 1))
    if len(found) > limits.RECORD_MEMBERS:
        raise Unsupported(
            f"an array whose elements have more than {limits.RECORD_MEMBERS:,} mixed members",
            "Pass a pointer to the innermost struct.",
        )
    runs = [list(run) for _, run in groupby(found, key=lambda one: one[:2])]
    return tuple(Member(*run[0][:3], count=sum(one[3] for one in run)) for run in runs)
