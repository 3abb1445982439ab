"""Takes a value apart, for a range-based `for` or a structured binding."""

from typing import Any

from tilewright.frontend.lowering import initialisers, operators
from tilewright.frontend.lowering.arithmetic import convert
from tilewright.frontend.lowering.context import Context, map_value
from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import Place, Pointer, number, pointer
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    ArrayOf,
    DataType,
    PointerTo,
    Struct,
    datatype,
    is_reference,
    is_vector,
)
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Const, Expr, Scalar


def elements_of(context: Context, source: Node, name: str) -> tuple[Pointer, Expr, DataType]:
    """Where they start, their count and their type."""
    data, braces = source.type, source
    while braces.kind == "UNEXPOSED_EXPR" and len(braces.operands) == 1:
        braces = braces.operands[0]
    if braces.kind == "INIT_LIST_EXPR" and isinstance(data, Struct) and braces.operands:
        data = ArrayOf(braces.operands[0].type, len(braces.operands))
        listed = initialisers.listed_value(context, data, braces)
        whole = places.holding(context, name, data, listed)
    else:
        whole = places.pinned(context, context.place(source), name)
    if isinstance(data, ArrayOf):
        return places.address_of(whole), Const(data.count, Scalar.I32), data.element
    if is_vector(data):
        first, size = (map_value(places.read(it), context.saved) for it in places.parts_of(whole))
        held_as = places.parts_of(whole)[0].type
        assert isinstance(held_as, PointerTo)
        return pointer(first), number(size), held_as.pointee
    (start, type), (end, _) = (_bound(context, source, whole, which) for which in ("begin", "end"))
    count = convert(number(operators.on_pointers("-", end, start, type)), Scalar.I32)
    return start, context.saved(count, "count"), type.pointee


def _bound(context: Context, source: Node, whole: Place, name: str) -> tuple[Pointer, PointerTo]:
    is_const = source.cursor.type.get_canonical().is_const_qualified()
    methods = whole.type.clang_type.get_methods() if isinstance(whole.type, Struct) else ()
    named = [it for it in methods if it.spelling == name and not any(it.get_arguments())]
    fitting = [it for it in named if it.is_const_method() == is_const] or named
    method = source.node_for(fitting[0]).definition if len(fitting) == 1 else None
    if not method or not isinstance(type := datatype(method.cursor.result_type), PointerTo):
        raise Unsupported(
            "a range-based `for` whose `begin` and `end` are not methods that give pointers",
            "Loop over an index.",
        )
    return pointer(map_value(context.inline(method, whole, []), context.saved)), type


def declare_bindings(context: Context, declaration: Node) -> None:
    """`auto [a, b] = value`, where those are the value's elements or its own members."""
    source, data = declaration.operands[-1], declaration.type
    refusal = Unsupported("this structured binding", "Name the members one by one.")
    if is_reference(declaration.cursor.type):
        whole = places.pinned(context, context.place(source), "parts")
    elif isinstance(data, Struct):
        whole = places.holding(context, "parts", data, context.value(source))
    else:
        raise refusal
    while isinstance(whole.type, Struct) and [m.cursor for m in whole.type.members] == [None]:
        whole = places.parts_of(whole)[0]  # `std::pair` has its members in a base class.
    names = [child for child in declaration.children if child.kind == "UNEXPOSED_DECL"]
    members = whole.type.members if isinstance(whole.type, ArrayOf | Struct) else ()
    types = [member.type if member.name and not member.is_reference else None for member in members]
    unit = declaration.cursor.translation_unit
    if "makes_tuples" not in vars(unit):
        unit.makes_tuples = _makes_tuples(unit.cursor)
    if types != [name.type for name in names] or unit.makes_tuples:
        raise refusal
    context.frame.places |= zip(names, places.parts_of(whole), strict=True)


def _makes_tuples(scope: Any) -> bool:
    """Whether the user has told C++ to take some struct apart with `get`."""
    own = (it for it in scope.get_children() if not it.location.is_in_system_header)
    return any(
        it.spelling == "tuple_size" or (it.spelling == "std" and _makes_tuples(it)) for it in own
    )
