"""Brace initialisers. Libclang shows them as written, so elided braces are worked out here."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tilewright.frontend.lowering.context import Context
from tilewright.frontend.lowering.conversions import converted, folded
from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import Value, numbers
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    Aggregate,
    ArrayOf,
    DataType,
    Struct,
    VectorOf,
    does_nothing,
)
from tilewright.frontend.syntax.tree import Node

Evaluate = Callable[[Node], Value]


def listed_value(
    context: Context, data: DataType, braces: Node, evaluate: Evaluate | None = None
) -> Value:
    """The value of type `data` that `{...}` gives. `evaluate` lowers each item."""
    evaluate = evaluate or partial(folded, context)
    items = list(_items(braces))
    values = context.in_order(partial(evaluate, item) for item in items)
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
    return _members(context, data, items, values)


def _is_whole(item: Node, data: DataType) -> bool:
    return item.kind != "INIT_LIST_EXPR" and item.type == data


def _members(
    context: Context, data: Aggregate, items: deque[Node], values: dict[Node, Value]
) -> Value:
    if isinstance(data, Struct) and len(items) < len(data.members) and has_defaults(data):
        raise _needs_constructor(data)
    if isinstance(data, Struct) and any(member.is_reference for member in data.members):
        raise Unsupported("braces for a struct with a reference", "Give it a constructor.")
    if isinstance(data, Struct) and data.views:
        union = places.holding(context, data.name, data, places.zero(data))
        first = _next(context, data.views[0].type, items, values)
        places.write(context, places.part_of(union, 0, data.views[0]), first)
        return places.read(union)
    return tuple(_next(context, member.type, items, values) for member in data.members)


def _next(context: Context, data: DataType, items: deque[Node], values: dict[Node, Value]) -> Value:
    """Takes from `items` as many as one `data` needs."""
    is_plain = bool(items) and items[0].kind != "INIT_LIST_EXPR"
    if is_plain and (items[0].type == data or not isinstance(data, Struct | ArrayOf)):
        return converted(context, values[items.popleft()], data)
    if isinstance(data, Struct) and constructors(data) and (items or needs_construction(data)):
        raise _needs_constructor(data)
    if items and items[0].kind == "INIT_LIST_EXPR":
        return _braced(context, data, items.popleft(), values)
    if isinstance(data, Struct | ArrayOf):
        return _members(context, data, items, values)
    return places.zero(data)


def _needs_constructor(data: Struct) -> Unsupported:
    return Unsupported(
        f"leaving the constructor or defaults of `{data.name}` implied in braces",
        "Write the constructor, or every member, out.",
    )


def constructors(data: Struct) -> list[Any]:
    """Those that the user wrote."""
    methods = data.clang_type.get_methods()
    return [m for m in methods if m.kind.name == "CONSTRUCTOR" and not m.is_default_method()]


def default_constructor(data: Struct) -> Any:
    """None unless the user wrote one."""
    return next((m for m in constructors(data) if m.is_default_constructor()), None)


def needs_construction(data: DataType) -> bool:
    """Whether a variable that is given no value has one all the same."""
    if isinstance(data, ArrayOf):
        return needs_construction(data.element)
    if not isinstance(data, Struct):
        return False
    written = default_constructor(data)
    return (
        (written is not None and not does_nothing(written))
        or has_defaults(data)
        or any(needs_construction(member.type) for member in data.members)
    )


def has_defaults(data: Struct) -> bool:
    return any(Node(field, {}).initialiser for field in data.clang_type.get_fields())
