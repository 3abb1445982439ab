"""Inlines calls of functions, methods and constructors."""

import re
from functools import partial

from tilewright.frontend import exits, intrinsics, limits, memory, variables
from tilewright.frontend.context import Context
from tilewright.frontend.conversions import converted
from tilewright.frontend.datatypes import DataType, PointerTo, Struct, Void, datatype, is_reference
from tilewright.frontend.operators import place_after
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.tree import FUNCTION_KINDS, Node
from tilewright.frontend.values import NOTHING, Fixed, Place, Value, pointer
from tilewright.ir import Const

_ASSIGNMENT = re.compile(r"operator([-+*/%&|^]|<<|>>)?=")


def returns_reference(node: Node) -> bool:
    callee = node.referenced
    return bool(
        callee and callee.kind in FUNCTION_KINDS and is_reference(callee.cursor.result_type)
    )


def object_of(context: Context, node: Node) -> Place:
    """What stands left of `.` or `->`."""
    if isinstance(node.type, PointerTo):
        return memory.pointed_at(pointer(context.value(node)), node.type.pointee)
    return context.place(node)


def call(context: Context, node: Node) -> Value:
    """The call's value. For a reference, that is its address."""
    callee = node.referenced
    if callee is None and len(node.operands) == 1 and node.operands[0].type == node.type:
        return context.value(node.operands[0])  # a copy that C++ elides
    if callee is None or callee.kind not in FUNCTION_KINDS:
        raise Unsupported("a call through a function pointer")
    if callee.has("CUDAGLOBAL_ATTR"):
        raise Unsupported(f"launching a kernel (`{callee.name}`) from a kernel")
    if callee.kind == "CONSTRUCTOR":
        return _construct(context, node, callee)
    if callee.name == "operator=" and callee.cursor.is_default_method():
        return _assign(context, node)
    if callee.definition is None or callee.definition.body is None:
        return intrinsics.call(context, node, callee)
    if _ASSIGNMENT.fullmatch(callee.name) and len(node.arguments) == 2:
        return _overloaded_assignment(context, node, callee.definition)
    this, arguments = _receiver(context, node, callee)
    return _inline(context, callee.definition, this, _arguments(context, callee, arguments))


def _assign(context: Context, node: Node) -> Value:
    if len(node.arguments) != 2:
        raise Unsupported("calling `operator=` by name")
    place, value = place_after(context, node.arguments[0], context.value(node.arguments[1]))
    memory.write(context, place, value)
    return memory.address_of(place)


def _overloaded_assignment(context: Context, node: Node, operator: Node) -> Value:
    """As with the built-in `+=`, the right is evaluated first."""
    target, source = node.arguments
    right = _argument(context, operator.arguments[-1], source)
    place, right = place_after(context, target, right)
    if operator.kind == "CXX_METHOD":
        return _inline(context, operator, memory.pinned(context, place, "self"), [right])
    by_reference = is_reference(operator.arguments[0].cursor.type)
    left = memory.address_of(place) if by_reference else memory.read(place)
    return _inline(context, operator, None, [left, right])


def _receiver(context: Context, node: Node, callee: Node) -> tuple[Place | None, list[Node]]:
    """The object of a method call, and the other arguments."""
    arguments = node.arguments
    if callee.kind == "FUNCTION_DECL":
        return None, arguments
    if len(arguments) > len(callee.arguments):  # an operator
        return memory.pinned(context, context.place(arguments[0]), "self"), arguments[1:]
    access = node.operands[0].without_parentheses
    if callee.cursor.is_static_method():
        for owner in (n for n in access.descendants() if n.kind == "MEMBER_REF_EXPR"):
            if owner.referenced is callee and owner.operands:
                context.run(owner.operands[0])
        return None, arguments
    if not access.operands:
        return context.frame.this, arguments
    return memory.pinned(context, object_of(context, access.operands[0]), "self"), arguments


def _arguments(context: Context, callee: Node, arguments: list[Node]) -> list[Value]:
    if len(arguments) != len(callee.arguments):
        raise Unsupported(f"a function with variable arguments (`{callee.name}`)")
    pairs = zip(callee.arguments, arguments, strict=True)
    return context.in_order(partial(_argument, context, *pair) for pair in pairs)


def _argument(context: Context, parameter: Node, argument: Node) -> Value:
    if argument.position.line == 0 and not argument.children and parameter.initialiser:
        argument = parameter.initialiser
    if is_reference(parameter.cursor.type):
        return memory.address_of(context.place(argument))
    return converted(context, context.value(argument), parameter.type)


def _inline(context: Context, function: Node, this: Place | None, values: list[Value]) -> Value:
    if any(frame.function is function for frame in context.frames):
        raise Unsupported(f"recursion (`{function.name}`)")
    if len(context.frames) > limits.CALL_DEPTH:
        raise Unsupported(f"nesting calls more than {limits.CALL_DEPTH} deep")
    with context.inside(function, this) as frame:
        for parameter, value in zip(function.arguments, values, strict=True):
            frame.places[parameter] = _parameter(context, parameter, value)
        if function.kind == "CONSTRUCTOR":
            _initialise_members(context, function)
        return _body(context, function)


def _parameter(context: Context, parameter: Node, value: Value) -> Place:
    if is_reference(parameter.cursor.type):
        place = memory.pointed_at(pointer(value), parameter.type)
        return memory.pinned(context, place, parameter.name)
    if isinstance(value, Const) and parameter not in context.frame.outline.changed:
        return Fixed(value, parameter.type)
    return variables.bound(context, parameter, value)


def _body(context: Context, function: Node) -> Value:
    assert function.body is not None
    statements = function.body.children
    with exits.scope(context, "return", prefer_else=True) as way_out:
        for statement in statements:
            if statement.kind == "RETURN_STMT" and statement.operands and not way_out.label:
                return returned_value(context, statement.operands[0])
            context.run(statement)
    if context.frame.result is None and _result_type(function) != Void():
        raise Unsupported(f"a function that returns no value (`{function.name}`)")
    return memory.read(context.frame.result) if context.frame.result else NOTHING


def _result_type(function: Node) -> DataType:
    result = function.cursor.result_type
    return (
        PointerTo(result.get_canonical().get_pointee())
        if is_reference(result)
        else datatype(result)
    )


def returned_value(context: Context, node: Node) -> Value:
    function = context.frame.function
    if is_reference(function.cursor.result_type):
        return memory.address_of(context.place(node))
    return converted(context, context.value(node), _result_type(function))


def set_result(context: Context, node: Node) -> None:
    """For a `return` that is not the function's only one."""
    frame, value = context.frame, returned_value(context, node)
    data = _result_type(frame.function)
    if data != Void():
        name = f"{frame.function.name}_result"
        frame.result = frame.result or memory.new_variable(context, name, data)
        memory.write(context, frame.result, value)


def _construct(context: Context, node: Node, constructor: Node) -> Value:
    data = node.type
    if constructor.cursor.is_default_method() and node.arguments:
        return context.value(node.arguments[0])
    if not isinstance(data, Struct):
        raise Unsupported("an array of structs with constructors or defaults")
    if constructor.cursor.is_default_method() and not variables.needs_construction(data):
        return memory.zero(data)
    values = _arguments(context, constructor, node.arguments)
    this = memory.holding(context, data.name.lower(), data, memory.zero(data))
    _run_constructor(context, constructor, this, values)
    return memory.read(this)


def _run_constructor(context: Context, constructor: Node, this: Place, values: list[Value]) -> None:
    if constructor.cursor.is_default_method():
        with context.inside(constructor, this):
            _initialise_members(context, constructor)
    elif constructor.definition is None:
        raise Unsupported(f"a constructor without a definition (`{constructor.name}`)")
    else:
        _inline(context, constructor.definition, this, values)


def _initialise_members(context: Context, constructor: Node) -> None:
    this = context.frame.this
    assert this is not None and isinstance(this.type, Struct)
    written = _member_initialisers(constructor)
    for cursor, part in zip(this.type.clang_type.get_fields(), memory.parts_of(this), strict=True):
        member = constructor.node_for(cursor)
        if source := written.get(member.name) or member.initialiser:
            memory.write(context, part, converted(context, context.value(source), part.type))
        elif variables.needs_construction(part.type):
            raise Unsupported(
                f"leaving the constructor of the member `{member.name}` implied",
                "Name it in the constructor's list of initialisers.",
            )


def _member_initialisers(constructor: Node) -> dict[str, Node]:
    written, member = {}, None
    for child in constructor.children:
        if child.kind == "MEMBER_REF":
            member = child.name
        elif child.is_expression:
            if member is None:
                raise Unsupported("a constructor that calls another")
            written[member] = child
    return written
