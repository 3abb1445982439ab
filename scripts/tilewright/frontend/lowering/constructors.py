"""Runs constructors: those that a call names, and those that C++ implies."""

from typing import Any

from tilewright.frontend.lowering.context import Context
from tilewright.frontend.lowering.conversions import converted
from tilewright.frontend.memory import members, places
from tilewright.frontend.memory.values import Place, Value
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    ArrayOf,
    DataType,
    Struct,
    does_nothing,
    is_reference,
)
from tilewright.frontend.syntax.tree import Node


def written_for(data: Struct) -> list[Any]:
    """The constructors that the user wrote."""
    methods = data.clang_type.get_methods()
    return [m for m in methods if m.kind.name == "CONSTRUCTOR" and not m.is_default_method()]


def _default_constructor(data: Struct) -> Any:
    """None unless the user wrote one."""
    return next((m for m in written_for(data) if m.is_default_constructor()), None)


def needs_construction(data: DataType) -> bool:
    """Whether a variable that is given no value has one all the same."""
    if isinstance(data, ArrayOf):
        return needs_construction(data.element)
    if not isinstance(data, Struct):
        return False
    written = _default_constructor(data)
    return (
        (written is not None and not does_nothing(written))
        or has_defaults(data)
        or any(needs_construction(member.type) for member in data.members)
    )


def has_defaults(data: Struct) -> bool:
    return any(Node(field, {}).initialiser for field in data.clang_type.get_fields())


def constructed(context: Context, data: Struct, constructor: Node, values: list[Value]) -> Value:
    this = places.holding(context, data.name.lower(), data, places.zero(data))
    _run(context, constructor, this, values)
    return places.read(this)


def unasked(context: Context, data: DataType) -> Value:
    """The value of an object that is given none."""
    if not needs_construction(data):
        return places.zero(data)
    name = data.name.lower() if isinstance(data, Struct) else "elements"
    this = places.holding(context, name, data, places.zero(data))
    _construct_unasked(context, this)
    return places.read(this)


def with_defaults(context: Context, data: Struct, first: list[Value]) -> Value:
    """A struct whose braces give only its first members."""
    this = places.holding(context, data.name.lower(), data, places.zero(data))
    for part, value in zip(places.parts_of(this), first, strict=False):
        places.write(context, part, value)
    _apply_defaults(context, this, len(first))
    return places.read(this)


def _run(context: Context, constructor: Node, this: Place, values: list[Value]) -> None:
    if constructor.definition is None:
        raise Unsupported(
            f"a constructor without a definition (`{constructor.name}`)",
            "If another file defines it, include that file.",
        )
    context.inline(constructor.definition, this, values)


def _construct_unasked(context: Context, this: Place) -> None:
    if not needs_construction(this.type):
        return
    if isinstance(this.type, ArrayOf):
        for element in places.parts_of(this):
            _construct_unasked(context, element)
        return
    assert isinstance(this.type, Struct)
    if (written := _default_constructor(this.type)) is None:
        _apply_defaults(context, this, 0)
        return
    constructor = context.frame.function.node_for(written)
    defaults = [parameter.initialiser for parameter in constructor.arguments]
    if not all(defaults) or any(is_reference(it.cursor.type) for it in constructor.arguments):
        raise Unsupported(
            f"leaving the arguments of the constructor `{constructor.name}` implied",
            "Write them out.",
        )
    _run(context, constructor, this, context.values(filter(None, defaults)))


def _apply_defaults(context: Context, this: Place, first: int) -> None:
    assert isinstance(this.type, Struct)
    declaration = context.frame.function.node_for(this.type.clang_type.get_declaration())
    with context.inside(declaration, this):
        _initialise(context, {}, first)


def initialise_members(context: Context, constructor: Node) -> None:
    """What comes before the body of the constructor that has just been entered."""
    written: dict[Node | DataType, Node] = {}  # by the field, or by the type of a base class
    field = None
    for child in constructor.children:
        if child.kind == "MEMBER_REF":
            field = child.referenced
        elif child.is_expression and (field or isinstance(child.type, Struct)):
            written[field or child.type], field = child, None
    _initialise(context, written, 0)


def _initialise(context: Context, written: dict[Node | DataType, Node], first: int) -> None:
    this = context.frame.this
    assert this is not None and isinstance(this.type, Struct)
    if this.type in written:  # the constructor calls another
        places.write(context, this, context.value(written.pop(this.type)))
        return
    if this.type.views and has_defaults(this.type):
        raise Unsupported("a default for a member of a union", "Set it in a constructor.")
    for member, part in list(zip(this.type.members, places.parts_of(this), strict=True))[first:]:
        field = context.frame.function.node_for(member.cursor) if member.name else None
        source = written.pop(field or member.type, None) or (field and field.initialiser)
        if source and member.is_reference:
            places.write(context, part, places.address_of(context.place(source)))
        elif source:
            places.write(context, part, converted(context, context.value(source), part.type))
        else:
            _construct_unasked(context, part)
            for inner in [it for it in written if isinstance(it, Node) and not member.name]:
                if members.path_to(this.type if this.type.views else member.type, inner):
                    place, value = members.field_of(this, inner), context.value(written.pop(inner))
                    places.write(context, place, converted(context, value, place.type))
    if written:
        raise Unsupported("this initialiser of a member", "Assign it in the constructor's body.")
