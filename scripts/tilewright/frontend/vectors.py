"""OpenCL's rules for making a vector out of something else."""

from tilewright.frontend.arithmetic import constant, joined, pieces_of, type_of
from tilewright.frontend.context import Context
from tilewright.frontend.datatypes import DataType, VectorOf, scalar_of
from tilewright.frontend.values import Value, numbers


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
