"""Casts, written or implied, between any two types."""

from tilewright.frontend import libclang, pointers
from tilewright.frontend.arithmetic import constant, convert
from tilewright.frontend.context import Context
from tilewright.frontend.datatypes import DataType, PointerTo, VectorOf, Void
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.tree import Node
from tilewright.frontend.values import NOTHING, Pointer, Value, number, pointer
from tilewright.ir import FALSE, TRUE, Const, Expr, Scalar


def converted(context: Context, value: Value, data: DataType) -> Value:
    match data:
        case Void():
            return NOTHING
        case Scalar.BOOL:
            return truth(value)
        case Scalar():
            return convert(number(value), data)
        case PointerTo() if isinstance(value, Const) and not value.value:
            return Pointer(None)
        case PointerTo():
            return pointers.recast(pointer(value), data)
        case VectorOf() if not isinstance(value, tuple):
            return (context.cheap(convert(number(value), data.element)),) * data.count
    return value


def truth(value: Value) -> Expr:
    """An array argument is never null."""
    if not isinstance(value, Pointer):
        return convert(number(value), Scalar.BOOL)
    if value.may_be_null:
        raise Unsupported("testing whether a pointer variable that changes is null")
    return FALSE if value.target is None else TRUE


def evaluated(node: Node) -> Const | None:
    """The value of an expression without side effects, if clang knows it."""
    if not isinstance(node.type, Scalar) or node.type.is_storage:
        return None
    value = libclang.evaluate(node.cursor)
    return None if value is None else constant(value, node.type)


def folded(context: Context, node: Node) -> Value:
    """The value of `node`, as a constant where it is one."""
    before = len(context.block)
    value = context.value(node)
    if len(context.block) > before or isinstance(value, Const):
        return value
    return evaluated(node) or value


def condition(context: Context, node: Node) -> Expr:
    return truth(folded(context, node))
