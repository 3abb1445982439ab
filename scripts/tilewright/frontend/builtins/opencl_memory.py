"""OpenCL's built-ins that move data: vectors, halves, and copies by a whole work-group."""

import re
from collections.abc import Callable

from tilewright.frontend.builtins.call import Call
from tilewright.frontend.builtins.rounding import rounded
from tilewright.frontend.lowering.arithmetic import binary, constant, convert, wide
from tilewright.frontend.lowering.context import map_value
from tilewright.frontend.memory import places, pointers
from tilewright.frontend.memory.inputs import is_local_memory
from tilewright.frontend.memory.values import NOTHING, Place, Value, number, pointer
from tilewright.frontend.syntax.datatypes import ArrayOf, PointerTo, VectorOf, scalar_of
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import Assign, Expr, LaunchValue, Scalar, While

_ACCESS = re.compile(r"v(?:load|store)(a?)(?:_half)?(\d*)(?:_(rt[ezpn]))?")


def _vector_in_memory(call: Call, first: int) -> Place:
    """For `vload4(offset, p)` and `vstore4(v, offset, p)`. Only `vloada_half3` has padding."""
    is_aligned, digits, _ = _ACCESS.findall(call.name)[0]
    element, count = scalar_of(call.pointee(first + 1)), int(digits or 1)
    offset, start = number(call.values[first]), pointer(call.values[first + 1])
    step = ArrayOf(element, 4 if is_aligned and count == 3 else count)
    data = VectorOf(element, count) if digits else element
    return places.pointed_at(pointers.moved(start, offset, step), data)


def _vload(call: Call) -> Value:
    lanes = places.read(_vector_in_memory(call, 0))
    return map_value(lanes, lambda lane: convert(lane, scalar_of(call.result)))


def _vstore(call: Call) -> Value:
    context, place, mode = (
        call.context,
        _vector_in_memory(call, 1),
        _ACCESS.findall(call.name)[0][2],
    )
    lanes = map_value(call.values[0], lambda x: rounded(context, x, scalar_of(place.type), mode))
    places.write(context, place, lanes)
    return NOTHING


def _group_copy(call: Call) -> Value:
    """Each work-item copies its share at once. The wait for the event is a barrier."""
    context, data = call.context, call.pointee(0)
    to, source, count, *stride, _ = (map_value(value, context.saved) for value in call.values)
    rank, size = _rank_and_size()
    index = context.assigned("element", wide(rank))
    far = binary("*", index, wide(number(stride[0]))) if stride else index
    gathers = points_to_local_memory(call.node.arguments[0])
    ends = (to, index if gathers else far), (source, far if gathers else index)
    with context.captured() as body:
        target, origin = (
            places.pointed_at(pointers.moved(pointer(start), at, data), data) for start, at in ends
        )
        places.write(context, target, places.read(origin))
        context.emit(Assign(index, binary("+", index, wide(size))))
    context.emit(While(binary("<", index, wide(number(count))), tuple(body)))
    return constant(0, Scalar.I32)


def points_to_local_memory(argument: Node) -> bool:
    return isinstance(argument.type, PointerTo) and is_local_memory(argument.type.clang_pointee)


def _rank_and_size() -> tuple[Expr, Expr]:
    rank: Expr = LaunchValue("threadIdx", 2)
    size: Expr = LaunchValue("blockDim", 2)
    for axis in (1, 0):
        length = LaunchValue("blockDim", axis)
        rank = binary("+", binary("*", rank, length), LaunchValue("threadIdx", axis))
        size = binary("*", size, length)
    return rank, size


BY_PATTERN: dict[str, Callable[[Call], Value]] = {
    r"vload(\d+|a?_half\d*)": _vload,
    r"vstore(\d+|a?_half\d*(_rt[ezpn])?)": _vstore,
    r"async_work_group_(strided_)?copy": _group_copy,
    r"prefetch": lambda _: NOTHING,
}
