"""`std::vector` in a host function: a pointer to an array on the host, and its length."""

from collections.abc import Callable

from tilewright import ir
from tilewright.frontend.lowering import constructors
from tilewright.frontend.lowering.arithmetic import ZERO_OFFSET, binary, convert
from tilewright.frontend.lowering.calls import object_of
from tilewright.frontend.lowering.context import map_value
from tilewright.frontend.lowering.conversions import converted
from tilewright.frontend.memory import places, pointers
from tilewright.frontend.memory.values import NOTHING, Pointer, Value, number, pointer
from tilewright.frontend.programs.calls import copies
from tilewright.frontend.programs.context import NULL, Call, HostContext
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import DataType, PointerTo, Struct, is_vector
from tilewright.frontend.syntax.tree import Node

_HINT = "Give it its length where it is declared, and use `[]`, `data`, `size`, `begin` and `end`."


def lowering_of(callee: Node) -> Callable[[Call], Value] | None:
    owner = callee.cursor.semantic_parent
    if callee.kind == "FUNCTION_DECL" or not owner.type.spelling.startswith("std::vector<"):
        return None
    return _construct if callee.kind == "CONSTRUCTOR" else _method


def _element_of(data: DataType) -> DataType:
    assert isinstance(data, Struct)
    held_as = data.members[0].type
    assert isinstance(held_as, PointerTo)
    return held_as.pointee


def _construct(call: Call) -> Value:
    given = [
        it
        for it in call.node.arguments
        if "allocator<" not in it.cursor.type.get_canonical().spelling.partition("vector<")[0]
    ]
    if not given:
        return Pointer(call.context.memory, NULL), ir.Const(0, ir.Scalar.U64)
    if is_vector(given[0].type) or not isinstance(given[0].type, ir.Scalar):
        raise Unsupported("a `std::vector` that is a copy or a list", _HINT)
    return _filled(call.context, _element_of(call.node.type), given)


def _filled(context: HostContext, element: DataType, given: list[Node], wish: str = "") -> Value:
    """`given` are the count, and perhaps the value."""
    count, *values = (map_value(it, context.saved) for it in context.values(given))
    count = convert(number(count), ir.Scalar.U64)
    size = binary("*", count, element.size)
    first = context.allocated(size, on_host=True, wish=wish)
    if not values and not constructors.needs_construction(element):
        copies.fill(context, first, NULL, size)
        return first, count
    value = (
        converted(context, values[0], element) if values else constructors.unasked(context, element)
    )
    index = context.assigned("index", ZERO_OFFSET)
    with context.captured() as trip:
        places.write(
            context, places.pointed_at(pointers.moved(first, index, element), element), value
        )
        context.emit(ir.Assign(index, binary("+", index, 1)))
    context.emit(ir.While(binary("<", index, convert(count, ir.Scalar.I64)), tuple(trip)))
    return first, count


def _method(call: Call) -> Value:
    context, arguments = call.context, call.node.arguments
    if call.name.startswith("operator") and len(arguments) == 2:
        whole, arguments = context.place(arguments[0]), arguments[1:]
    else:
        whole = object_of(context, call.node.operands[0].without_parentheses.operands[0])
    element = _element_of(whole.type)
    if call.name == "swap":
        places.exchange(context, whole, context.place(arguments[0]))
        return NOTHING
    if call.name in ("assign", "resize") and isinstance(arguments[0].type, ir.Scalar):
        if call.name == "resize":
            size = number(places.read(places.parts_of(whole)[1]))
            why = Unsupported("`resize` of a `std::vector` that may have elements", _HINT)
            context.emit(
                ir.If(
                    binary("!=", size, 0), (context.refusals.statement(why.at(context.position)),)
                )
            )
        places.write(context, whole, _filled(context, element, arguments, "elements"))
        return NOTHING
    indices = (
        list(map(number, context.values(arguments))) if call.name in ("operator[]", "at") else []
    )
    data, length = map(places.read, places.parts_of(whole))
    first, size = pointer(data), number(length)
    match call.name:
        case "data" | "front":
            return first
        case "size":
            return size
        case "empty":
            return binary("==", size, 0)
        case "operator[]" | "at":
            return pointers.moved(first, indices[0], element)
        case "back":
            return pointers.moved(first, binary("-", size, 1), element)
        case "begin" | "cbegin":
            return (first,)  # An iterator is a struct with one pointer.
        case "end" | "cend":
            return (pointers.moved(first, size, element),)
    raise Unsupported(f"`std::vector::{call.name}` in a program", _HINT)
