"""Casts, written or implied, between any two types, with OpenCL's rules for vectors."""

from tilewright.frontend.lowering.arithmetic import (
    ZERO_OFFSET,
    constant,
    convert,
    joined,
    pieces_of,
    type_of,
)
from tilewright.frontend.lowering.context import Context
from tilewright.frontend.lowering.restarts import Requirements
from tilewright.frontend.memory import pointers
from tilewright.frontend.memory.values import (
    NOTHING,
    Array,
    Pointer,
    Value,
    number,
    numbers,
    pointer,
)
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax import libclang
from tilewright.frontend.syntax.datatypes import DataType, PointerTo, VectorOf, Void, scalar_of
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import FALSE, TRUE, Address, Call, Const, Expr, Scalar
from tilewright.ir.build import all_of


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
    if not isinstance(value, Pointer):
        return convert(number(value), Scalar.BOOL)
    if isinstance(value.target, Array) and value.target.is_flat:
        return convert(value.offset, Scalar.BOOL)
    if value.may_be_null:
        raise Unsupported(
            "testing whether this pointer is null",
            "Keep a `bool` beside it.",
            Requirements(tests_null=True),
        )
    if isinstance(value.target, Array):
        return all_of([value.exists, pointers.selected(value.target, value.offset, _is_not_null)])
    return FALSE if value.target is None else value.exists


def _is_not_null(array: Array, _offset: Expr) -> Expr:
    if not array.may_be_null:
        return TRUE
    start = Address(array.name, ZERO_OFFSET, array.type or Scalar.U8)
    return Call("not_null", (start,), Scalar.BOOL)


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


def reinterpreted(context: Context, value: Value, result: DataType) -> Value:
    """`as_uchar4(x)`: the same bytes, lowest first. A vector of three lanes is padded to four."""
    lanes, element = numbers(value), scalar_of(result)
    if len(lanes) == 3:
        lanes = [*lanes, constant(0, type_of(lanes[0]))]
    per_element = element.size // type_of(lanes[0]).size
    if per_element:
        starts = range(0, len(lanes), per_element)
        found = [joined(lanes[start : start + per_element], element) for start in starts]
    else:
        found = [piece for lane in lanes for piece in pieces_of(context.cheap(lane), element)]
    return tuple(found[: result.count]) if isinstance(result, VectorOf) else found[0]


def spreads_true_as_all_bits(cast: Node, parent: Node) -> bool:
    """`(int4)flag` and `v = flag` fill lanes with -1, but `(int4)(flag)` and `v + flag` with 1."""
    source = cast.operands[-1]
    if source.cursor.type.get_canonical().kind.name == "EXTVECTOR":
        return False
    while source.cursor.type.get_canonical().kind.name != "BOOL":
        if source.kind != "UNEXPOSED_EXPR" or len(source.operands) != 1:
            return False
        source = source.operands[0]
    if cast.kind == "CSTYLE_CAST_EXPR":  # The range of a literal lacks its last parenthesis.
        tokens = [token.spelling for token in cast.cursor.get_tokens()]
        return tokens.count("(") == tokens.count(")")
    return not parent.kind.endswith("OPERATOR") or parent.operator == "="
