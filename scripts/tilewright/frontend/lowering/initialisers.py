"""Brace initialisers. Libclang shows them as written, so elided braces are worked out here."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from tilewright.frontend.lowering import constructors
from tilewright.frontend.lowering.context import Context
from tilewright.frontend.lowering.conversions import converted, folded
from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import Value, numbers
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    Aggregate,
    ArrayOf,
    DataType,
    PointerTo,
    Struct,
    VectorOf,
    is_reference,
)
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Scalar

Evaluate = Callable[[Node], Value]


def listed_value(
    context: Context, data: DataType, braces: Node, evaluate: Evaluate | None = None
) -> Value:
    """The value of type `data` that `{...}` gives. `evaluate` lowers each item."""
    evaluate = evaluate or partial(folded, context)
    items = list(_items(braces))

    def value_of(item: Node) -> Value:
        decays = isinstance(item.type, ArrayOf) and item.kind != "STRING_LITERAL"
        return places.address_of(context.place(item)) if decays else evaluate(item)

    values = context.in_order(partial(value_of, item) for item in items)
    return _braced(context, data, braces, dict(zip(items, values, strict=True)))


def _items(braces: Node) -> Iterator[Node]:
    for item in braces.operands:
        if item.kind == "INIT_LIST_EXPR":
            yield from _items(item)
        else:
            yield item


def _braced(context: Context, data: DataType, braces: Node, values: dict[Node, Value]) -> Value:
    items = deque(braces.operands)
    if isinstance(data, VectorOf):
        lanes = [lane for item in _items(braces) for lane in numbers(values[item])]
        lanes += numbers(places.zero(data))[len(lanes) :]
        return tuple(converted(context, lane, data.element) for lane in lanes)
    if not isinstance(data, Aggregate) or (len(items) == 1 and _is_whole(items[0], data)):
        return _next(context, data, items, values)
    if isinstance(data, Struct) and constructors.written_for(data):
        return _by_constructor(context, data, list(items), values)
    return _members(context, data, items, values)


def _is_whole(item: Node, data: DataType) -> bool:
    return item.kind != "INIT_LIST_EXPR" and item.type == data


def _members(
    context: Context, data: Aggregate, items: deque[Node], values: dict[Node, Value]
) -> Value:
    if isinstance(data, Struct) and any(member.is_reference for member in data.members):
        raise Unsupported("braces for a struct with a reference", "Give it a constructor.")
    if isinstance(data, Struct) and constructors.has_defaults(data):
        first = [_next(context, member.type, items, values) for member in data.members if items]
        if len(first) < len(data.members) or data.views:
            return constructors.with_defaults(context, data, first)
        return tuple(first)
    if isinstance(data, Struct) and data.views:
        union = places.holding(context, data.name, data, places.zero(data))
        value = _next(context, data.views[0].type, items, values)
        places.write(context, places.part_of(union, 0, data.views[0]), value)
        return places.read(union)
    return tuple(_next(context, member.type, items, values) for member in data.members)


def _next(context: Context, data: DataType, items: deque[Node], values: dict[Node, Value]) -> Value:
    """Takes from `items` as many as one `data` needs."""
    is_plain = bool(items) and items[0].kind != "INIT_LIST_EXPR"
    if is_plain and items[0].kind == "STRING_LITERAL" and isinstance(data, PointerTo):
        return places.address_of(context.place(items.popleft()))
    if is_plain and (items[0].type == data or not isinstance(data, Struct | ArrayOf)):
        return converted(context, values[items.popleft()], data)
    if items and items[0].kind == "INIT_LIST_EXPR":
        return _braced(context, data, items.popleft(), values)
    if isinstance(data, Struct) and constructors.written_for(data):
        return _by_constructor(context, data, [items.popleft()] if items else [], values)
    if isinstance(data, Struct | ArrayOf):
        return _members(context, data, items, values)
    return places.zero(data)


def _by_constructor(
    context: Context, data: Struct, items: list[Node], values: dict[Node, Value]
) -> Value:
    """Libclang doesn't show which one C++ chose, so the choice must be plain."""
    if not items:
        return constructors.unasked(context, data)
    given = [item.type for item in items if item.kind != "INIT_LIST_EXPR"]
    candidates = {
        node: [parameter.type for parameter in node.arguments]
        for node in map(context.frame.function.node_for, constructors.written_for(data))
    }
    exact = [node for node, types in candidates.items() if types == given]
    rivals = [node for node, types in candidates.items() if len(types) >= len(given)]
    rivals = [node for node in rivals if candidates[node] != [data]]
    chosen = exact or ([] if _has_template(data) else rivals)
    types = candidates[chosen[0]] if len(chosen) == 1 else []
    are_numbers = all(isinstance(type, Scalar) for type in (*given, *types))
    if len(types) != len(items) or len(given) != len(items) or not (exact or are_numbers):
        raise Unsupported(
            f"leaving the constructor of `{data.name}` implied in braces",
            f"Write it out, as in `{data.name}(...)`.",
        )
    arguments = []
    for parameter, item in zip(chosen[0].arguments, items, strict=True):
        value = converted(context, values[item], parameter.type)
        if is_reference(parameter.cursor.type):
            if not parameter.cursor.type.get_canonical().get_pointee().is_const_qualified():
                raise Unsupported("braces for a struct with a reference", "Name the constructor.")
            value = places.address_of(places.holding(context, "temporary", parameter.type, value))
        arguments.append(value)
    return constructors.constructed(context, data, chosen[0], arguments)


def _has_template(data: Struct) -> bool:
    """Among its constructors."""
    declaration = data.clang_type.get_declaration()
    return any(
        member.kind.name == "FUNCTION_TEMPLATE" and re.match(rf"{data.name}\b", member.spelling)
        for member in (declaration.specialized_template or declaration).get_children()
    )
