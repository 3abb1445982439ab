"""OpenCL's rules for making a vector out of something else."""

from tilewright.frontend.lowering.arithmetic import constant, joined, pieces_of, type_of
from tilewright.frontend.lowering.context import Context
from tilewright.frontend.memory.values import Value, numbers
from tilewright.frontend.syntax.datatypes import DataType, VectorOf, scalar_of
from tilewright.frontend.syntax.tree import Node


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
