"""Declares and finds variables: locals, references, shared arrays and constant tables."""

from dataclasses import replace

from tilewright.frontend.lowering import initialisers
from tilewright.frontend.lowering.arithmetic import ZERO_OFFSET, binary, constant, wide
from tilewright.frontend.lowering.constructors import needs_construction
from tilewright.frontend.lowering.context import Context
from tilewright.frontend.lowering.conversions import converted, evaluated
from tilewright.frontend.memory import inputs, places
from tilewright.frontend.memory.inputs import is_local_memory, is_read_only
from tilewright.frontend.memory.values import Fixed, InMemory, Place, Pointer, Value, numbers
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.datatypes import (
    ArrayOf,
    DataType,
    PointerTo,
    Struct,
    innermost,
    is_reference,
    require_small,
)
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Assign, Const, LaunchValue, Scalar, Space, Store, While

_LAUNCH_VALUES = {
    name: tuple(LaunchValue(name, axis) for axis in range(3))
    for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")
}
_LONGEST_UNROLLED_CLEAR = 64


def _is_shared(declaration: Node) -> bool:
    return declaration.has("CUDASHARED_ATTR") or is_local_memory(declaration.cursor.type)


def declare(context: Context, declaration: Node) -> None:
    """Static and shared variables are made when `find` first meets them."""
    if _is_shared(declaration) or libclang.has_static_storage(declaration.cursor):
        if any(declaration.name in group for group in context.required.groups):
            _static_once(context, declaration, declaration)
        return
    name, data, source = declaration.name, declaration.type, declaration.initialiser
    if not is_reference(declaration.cursor.type):
        require_small(data)
    is_bare_array = isinstance(data, ArrayOf) and source and source.kind == "CALL_EXPR"
    if source is None or (is_bare_array and not needs_construction(data)):
        place = _uninitialised(context, name, data)
    elif is_reference(declaration.cursor.type):
        place = places.pinned(context, context.place(source), name)
    elif isinstance(data, ArrayOf):
        place = _initialised_array(context, declaration, context.value(source))
    else:
        place = bound(context, declaration, converted(context, context.value(source), data))
    context.frame.places[declaration] = place


def bound(context: Context, declaration: Node, value: Value) -> Place:
    """A new variable that starts as `value`. A fixed pointer needs at most an offset."""
    if isinstance(value, Pointer) and declaration not in context.frame.outline.changed:
        offset = context.saved(wide(value.offset), f"{declaration.name}_offset")
        odd = context.saved(wide(value.bytes), f"{declaration.name}_bytes")
        exists = context.saved(value.exists, f"{declaration.name}_exists")
        return Fixed(replace(value, offset=offset, bytes=odd, exists=exists), declaration.type)
    return places.holding(context, declaration.name, declaration.type, value)


def _uninitialised(context: Context, name: str, data: DataType) -> Place:
    if isinstance(data, ArrayOf):
        return places.new_variable(context, name, data)
    with context.captured() as clearing:
        place = places.holding(context, name, data, places.zero(data))
    is_number = isinstance(data, Scalar)
    context.block += [replace(s, unset=is_number) if isinstance(s, Assign) else s for s in clearing]
    return place


def _initialised_array(context: Context, declaration: Node, value: Value) -> Place:
    if isinstance(innermost(declaration.type), PointerTo):
        return places.holding(context, declaration.name, declaration.type, value)
    scalars = numbers(value)
    if is_read_only(declaration.cursor.type) and all(
        isinstance(scalar, Const) for scalar in scalars
    ):
        return table(context, declaration.name, declaration.type, value)
    place = places.new_buffer(context, declaration.name, declaration.type, Space.PRIVATE)
    is_zero = all(isinstance(s, Const) and repr(s.value) in ("0", "0.0") for s in scalars)
    if is_zero and len(scalars) > _LONGEST_UNROLLED_CLEAR:
        _clear(context, place)
    else:
        places.write(context, place, value)
    return place


def _clear(context: Context, place: InMemory) -> None:
    assert place.array.type
    index = context.assigned("index", Const(0, Scalar.I32))
    with context.captured() as body:
        context.emit(Store(place.array.name, index, constant(0, place.array.type)))
        context.emit(Assign(index, binary("+", index, 1)))
    context.emit(While(binary("<", index, place.array.size or 0), tuple(body)))


def characters(literal: Node) -> Value:
    """An initialiser has the length of the array that it fills."""
    text, data = literal.text, literal.type
    assert isinstance(data, ArrayOf) and isinstance(data.element, Scalar)
    require_small(data)
    padded = text.ljust(data.count, b"\0")[: data.count]
    return tuple(constant(byte, data.element) for byte in padded)


def string(context: Context, literal: Node) -> Place:
    if literal not in context.statics:
        context.statics[literal] = table(context, "text", literal.type, characters(literal))
    return context.statics[literal]


def table(context: Context, name: str, data: DataType, value: Value) -> Place:
    """Its bytes, in whatever type the array is held in."""
    place = places.new_buffer(context, name, data, Space.CONSTANT)
    assert place.array.type
    place.array.values = inputs.entries(inputs.image(value, data), place.array.type)
    return place


def find(context: Context, use: Node) -> Place:
    assert use.referenced is not None
    if place := context.frame.places.get(use.referenced):
        return place
    declaration = use.referenced.definition or use.referenced
    place = _static_once(context, use, declaration)
    if declaration in context.globals:
        inputs.note_use(context.globals[declaration], use)
    return place


def _static_once(context: Context, use: Node, declaration: Node) -> Place:
    if declaration not in context.statics:
        context.statics[declaration] = _static(context, use, declaration)
    return context.statics[declaration]


def _static(context: Context, use: Node, declaration: Node) -> Place:
    name, data = declaration.name, declaration.type
    if declaration.is_ours and name in _LAUNCH_VALUES:
        return Fixed(_LAUNCH_VALUES[name], data)
    if _is_shared(declaration):
        if isinstance(data, ArrayOf) and data.count == 0:
            return InMemory(inputs.dynamic_shared(context, name), ZERO_OFFSET, data)
        return places.new_buffer(context, name, data, Space.SHARED)
    if known := evaluated(use):
        return Fixed(known, data)
    if not libclang.has_static_storage(declaration.cursor):
        raise Unsupported(f"using `{name}` in its own initialiser")
    is_constant = is_read_only(declaration.cursor.type) or declaration.has("CUDACONSTANT_ATTR")
    source = declaration.initialiser
    is_settable = inputs.may_be_overwritten(declaration)
    if not is_constant or source is None or _is_implied(source):
        return inputs.host_set(context, declaration)
    if is_settable and inputs.has_pointer(data):  # only the host can give it an address
        return inputs.host_set(context, declaration)
    require_small(data)
    if isinstance(data, PointerTo) and (literal := _literal_in(source)):
        return Fixed(places.address_of(string(context, literal)), data)
    value = initial_value(context, declaration)
    assert value is not None
    if not all(isinstance(scalar, Const) for scalar in numbers(value)):
        raise Unsupported("a union that is an argument or a constant")
    if is_settable:
        return inputs.host_set(context, declaration, value)
    return table(context, name, data, value) if _has_array(data) else Fixed(value, data)


def initial_value(context: Context, declaration: Node) -> Value | None:
    """Of a global. None if it has no initialiser."""
    source = declaration.initialiser
    if source is None or _is_implied(source):
        return None
    with context.inside(declaration):
        return converted(context, _constant_value(context, source), declaration.type)


def _has_array(data: DataType) -> bool:
    members = data.members if isinstance(data, Struct) else ()
    return isinstance(data, ArrayOf) or any(_has_array(member.type) for member in members)


def _literal_in(node: Node) -> Node | None:
    while node.kind in ("UNEXPOSED_EXPR", "PAREN_EXPR") and len(node.operands) == 1:
        node = node.operands[0]
    return node if node.kind == "STRING_LITERAL" else None


def _is_implied(source: Node) -> bool:
    """A struct declared without an initialiser has a call of its default constructor as one."""
    return source.kind == "CALL_EXPR" and not source.children


def _constant_value(context: Context, node: Node) -> Value:
    if node.kind == "INIT_LIST_EXPR":
        return initialisers.listed_value(
            context, node.type, node, lambda item: _constant_value(context, item)
        )
    if known := evaluated(node):
        return known
    with context.captured() as effects:
        value = context.value(node)
    if effects or not all(isinstance(scalar, Const) for scalar in numbers(value)):
        raise Unsupported("a global constant whose value takes code to compute")
    return value
