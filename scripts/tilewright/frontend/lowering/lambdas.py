"""Lambdas. One is a pointer to its captures, and a call inlines its body among them."""

from tilewright.frontend.lowering.context import Context
from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import Captures, Pointer, pointer
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import is_lambda, is_reference, is_vector
from tilewright.frontend.syntax.tree import Node


def closure(context: Context, node: Node) -> Pointer:
    """Each capture by value is a field, which clang places where the variable is first named."""
    captured = dict(context.frame.places)
    uses = [use for use in node.descendants() if use.kind in ("VARIABLE_REF", "DECL_REF_EXPR")]
    for use in uses:
        if use.kind == "VARIABLE_REF" and use.referenced not in captured:
            raise Unsupported("a capture with an initialiser", "Declare it before the lambda.")
    for field in node.cursor.type.get_canonical().get_fields():
        if is_reference(field.type):
            continue
        named = {use.referenced for use in uses if use.cursor.location == field.location}
        variables = [variable for variable in named if variable and variable in captured]
        if not variables and not (context.frame.this and field.type.kind.name == "POINTER"):
            raise Unsupported("this capture by value", "Capture by reference.")
        if any(is_vector(variable.type) for variable in variables):
            raise Unsupported("a capture of a `std::vector` by value", "Capture by reference.")
        if len(variables) > 1:
            raise Unsupported("a capture by value within a macro", "Capture by reference.")
        for variable in variables:
            value = places.read(captured[variable])
            captured[variable] = places.holding(context, variable.name, variable.type, value)
    return Pointer(Captures(captured, context.frame.this))


def enter(context: Context, function: Node) -> None:
    """If the function just entered is a lambda's, gives it the captures in place of `this`."""
    frame = context.frame
    if frame.this is None or not is_lambda(function.cursor.semantic_parent):
        return
    if not function.cursor.is_const_method():
        raise Unsupported("a `mutable` lambda", "Capture by reference.")
    captures = pointer(places.read(frame.this)).target
    assert isinstance(captures, Captures)
    frame.places |= captures.places
    frame.this = captures.this
