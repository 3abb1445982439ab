"""Inlines calls of functions, methods and constructors."""

import re
from functools import partial

from tilewright.frontend import limits
from tilewright.frontend.builtins import intrinsics, textures
from tilewright.frontend.lowering import constructors, exits, lambdas
from tilewright.frontend.lowering.context import Context
from tilewright.frontend.lowering.conversions import converted
from tilewright.frontend.lowering.operators import place_after
from tilewright.frontend.memory import members, places, variables
from tilewright.frontend.memory.values import NOTHING, Fixed, Function, Place, Value, pointer
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    DataType,
    PointerTo,
    Struct,
    Void,
    copies_plainly,
    datatype,
    is_reference,
)
from tilewright.frontend.syntax.tree import FUNCTION_KINDS, Node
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
        return places.pointed_at(pointer(context.value(node)), node.type.pointee)
    return context.place(node)


def call(context: Context, node: Node) -> Value:
    """The call's value. For a reference, that is its address."""
    callee = node.referenced
    if callee is None and len(node.operands) == 1 and node.operands[0].type == node.type:
        return context.value(node.operands[0])  # a copy that C++ elides
    if callee is None or callee.kind not in FUNCTION_KINDS:
        callee = _pointed_to(context, node.operands[0])
    if (provided := context.provided(node, callee)) is not None:
        return provided
    if callee.has("CUDAGLOBAL_ATTR"):
        hint = "Launch it from the host."
        raise Unsupported(f"launching a kernel (`{callee.name}`) from a kernel", hint)
    if callee.kind == "CONSTRUCTOR":
        return _construct(context, node, callee)
    if callee.name == "operator=" and callee.cursor.is_default_method():
        return _assign(context, node)
    if callee.definition is None or callee.definition.body is None:
        return intrinsics.call(context, node, callee, partial(_arguments, context, callee))
    if _ASSIGNMENT.fullmatch(callee.name) and len(node.arguments) == 2:
        return _overloaded_assignment(context, node, callee.definition)
    this, arguments = _receiver(context, node, callee)
    values = _arguments(context, callee, arguments)
    native = textures.fetched(context, callee.definition, values)
    if native is None:
        native = intrinsics.kept_on_gpu(context, callee.definition, node, values)
    return inline(context, callee.definition, this, values) if native is None else native


def _pointed_to(context: Context, node: Node) -> Node:
    if isinstance(target := pointer(context.value(node)).target, Function):
        return target.node
    raise Unsupported(
        "a call through a function pointer that is not constant", "Use a `switch` or a template."
    )


def _assign(context: Context, node: Node) -> Value:
    if len(node.arguments) != 2:
        raise Unsupported("calling `operator=` by name")
    place, value = place_after(context, node.arguments[0], context.value(node.arguments[1]))
    places.write(context, place, value)
    return places.address_of(place)


def _overloaded_assignment(context: Context, node: Node, operator: Node) -> Value:
    """As with the built-in `+=`, the right is evaluated first."""
    target, source = node.arguments
    right = argument_value(context, operator.arguments[-1], source)
    place, right = place_after(context, target, right)
    if operator.kind == "CXX_METHOD":
        return inline(context, operator, places.pinned(context, place, "self"), [right])
    by_reference = is_reference(operator.arguments[0].cursor.type)
    left = places.address_of(place) if by_reference else places.read(place)
    return inline(context, operator, None, [left, right])


def _receiver(context: Context, node: Node, callee: Node) -> tuple[Place | None, list[Node]]:
    """The object of a method call, and the other arguments."""
    arguments = node.arguments
    if callee.kind == "FUNCTION_DECL":
        return None, arguments
    if len(arguments) > len(callee.arguments):  # an operator
        return places.pinned(context, context.place(arguments[0]), "self"), arguments[1:]
    access = node.operands[0].without_parentheses
    if callee.cursor.is_static_method():
        for owner in (n for n in access.descendants() if n.kind == "MEMBER_REF_EXPR"):
            if owner.referenced is callee and owner.operands:
                context.run(owner.operands[0])
        return None, arguments
    # In `f<3>(x)`, where `this` is implied, the first operand is the template's argument.
    if not access.operands or not isinstance(access.operands[0].type, Struct | PointerTo):
        assert context.frame.this is not None
        owner_type = datatype(callee.cursor.semantic_parent.type)
        return members.as_base(context.frame.this, owner_type), arguments
    return places.pinned(context, object_of(context, access.operands[0]), "self"), arguments


def _arguments(context: Context, callee: Node, arguments: list[Node]) -> list[Value]:
    if len(arguments) != len(callee.arguments):
        raise Unsupported(f"a function with variable arguments (`{callee.name}`)")
    pairs = zip(callee.arguments, arguments, strict=True)
    return context.in_order(partial(argument_value, context, *pair) for pair in pairs)


def argument_value(context: Context, parameter: Node, argument: Node) -> Value:
    if argument.position.line == 0 and not argument.children and parameter.initialiser:
        argument = parameter.initialiser
    if is_reference(parameter.cursor.type):
        return places.address_of(context.place(argument))
    return converted(context, context.value(argument), parameter.type)


def inline(context: Context, function: Node, this: Place | None, values: list[Value]) -> Value:
    """`this` is the object of a method, or a lambda."""
    if any(frame.function is function for frame in context.frames):
        raise Unsupported(f"recursion (`{function.name}`)", "Write it as a loop, or as a template.")
    if len(context.frames) > limits.CALL_DEPTH:
        raise Unsupported(f"nesting calls more than {limits.CALL_DEPTH} deep")
    with context.inside(function, this) as frame:
        lambdas.enter(context, function)
        for parameter, value in zip(function.arguments, values, strict=True):
            frame.places[parameter] = _parameter(context, parameter, value)
        if function.kind == "CONSTRUCTOR":
            constructors.initialise_members(context, function)
        return _body(context, function)


def _parameter(context: Context, parameter: Node, value: Value) -> Place:
    if is_reference(parameter.cursor.type):
        place = places.pointed_at(pointer(value), parameter.type)
        return places.pinned(context, place, parameter.name)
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
    return places.read(context.frame.result) if context.frame.result else NOTHING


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
        return places.address_of(context.place(node))
    return converted(context, context.value(node), _result_type(function))


def set_result(context: Context, node: Node) -> None:
    """For a `return` that is not the function's only one."""
    frame, value = context.frame, returned_value(context, node)
    data = _result_type(frame.function)
    if data != Void():
        name = f"{frame.function.name}_result"
        frame.result = frame.result or places.new_variable(context, name, data)
        places.write(context, frame.result, value)


def _construct(context: Context, node: Node, constructor: Node) -> Value:
    is_written = not constructor.cursor.is_default_method()
    if node.arguments and (not is_written or copies_plainly(constructor.cursor)):
        return context.value(node.arguments[0])
    is_empty = not constructor.arguments and not constructors.needs_construction(node.type)
    if not is_written or is_empty or not isinstance(node.type, Struct):
        return constructors.unasked(context, node.type)
    values = _arguments(context, constructor, node.arguments)
    return constructors.constructed(context, node.type, constructor, values)
