"""The built-in functions that only OpenCL has."""

import re
from collections.abc import Callable
from functools import partial, reduce

from tilewright.frontend.builtins import geometry
from tilewright.frontend.builtins.call import Call, by_lane
from tilewright.frontend.lowering import conversions
from tilewright.frontend.lowering.arithmetic import (
    binary,
    constant,
    convert,
    select,
    top_bit,
)
from tilewright.frontend.memory import places, pointers
from tilewright.frontend.memory.values import (
    NOTHING,
    Place,
    Value,
    number,
    numbers,
    pointer,
)
from tilewright.frontend.syntax.datatypes import (
    ArrayOf,
    VectorOf,
    scalar_of,
)
from tilewright.ir import (
    Barrier,
    Cast,
    Const,
    Expr,
    LaunchValue,
    Scalar,
)


def _barrier(call: Call) -> Value:
    call.context.emit(Barrier())
    return NOTHING


def _work_item(call: Call) -> Value:
    axis = call.context.cheap(number(call.values[0]))
    beyond: Expr = constant(call.name.endswith(("size", "groups")), Scalar.U64)
    if isinstance(axis, Const):
        return _on_axis(call.name, int(axis.value)) if axis.value < 3 else beyond
    for known in (2, 1, 0):
        beyond = select(binary("==", axis, known), _on_axis(call.name, known), beyond)
    return beyond


def _on_axis(function: str, axis: int) -> Expr:
    thread = Cast(LaunchValue("threadIdx", axis), Scalar.U64)
    block = Cast(LaunchValue("blockIdx", axis), Scalar.U64)
    threads = Cast(LaunchValue("blockDim", axis), Scalar.U64)
    blocks = Cast(LaunchValue("gridDim", axis), Scalar.U64)
    answers: dict[str, Expr] = {
        "get_local_id": thread,
        "get_group_id": block,
        "get_local_size": threads,
        "get_num_groups": blocks,
        "get_global_id": binary("+", binary("*", block, threads), thread),
        "get_global_size": binary("*", blocks, threads),
        "get_global_offset": Const(0, Scalar.U64),
    }
    return answers[function]


def _vector_in_memory(call: Call, first: int) -> Place:
    """For `vload4(offset, p)` and `vstore4(v, offset, p)`, whose vectors have no padding."""
    element, count = scalar_of(call.pointee(first + 1)), int(re.findall(r"\d+", call.name)[0])
    offset, start = number(call.values[first]), pointer(call.values[first + 1])
    address = pointers.moved(start, offset, ArrayOf(element, count))
    return places.pointed_at(address, VectorOf(element, count))


def _vstore(call: Call) -> Value:
    places.write(call.context, _vector_in_memory(call, 1), call.values[0])
    return NOTHING


def _length(call: Call) -> Expr:
    lanes = numbers(call.values[0])
    if call.name.endswith("distance"):
        lanes = [binary("-", a, b) for a, b in zip(lanes, numbers(call.values[1]), strict=True)]
    size = geometry.length(call.context, lanes, fast=call.name.startswith("fast_"))
    return convert(size, scalar_of(call.result))


def _normalize(call: Call) -> Value:
    is_fast = call.name.startswith("fast_")
    unit = geometry.normalize(call.context, numbers(call.values[0]), fast=is_fast)
    lanes = tuple(convert(x, scalar_of(call.result)) for x in unit)
    return lanes if isinstance(call.result, VectorOf) else lanes[0]


def _select(call: Call) -> Value:
    is_vector = isinstance(call.result, VectorOf)
    return by_lane(call, lambda a, b, c: select(top_bit(c) if is_vector else c, b, a), call.values)


def _any_or_all(call: Call) -> Value:
    op = "||" if call.name == "any" else "&&"
    return convert(reduce(partial(binary, op), map(top_bit, numbers(call.values[0]))), Scalar.I32)


BY_PATTERN: dict[str, Callable[[Call], Value]] = {
    r"barrier": _barrier,
    r"get_((local|global)_(id|size)|group_id|num_groups|global_offset)": _work_item,
    r"vload\d+": lambda call: places.read(_vector_in_memory(call, 0)),
    r"vstore\d+": _vstore,
    r"__tw_as_\w+": lambda call: conversions.reinterpreted(
        call.context, call.values[0], call.result
    ),
    r"dot": lambda call: geometry.dot(*map(numbers, call.values)),
    r"(fast_)?(length|distance)": _length,
    r"(fast_)?normalize": _normalize,
    r"cross": lambda call: tuple(geometry.cross(*map(numbers, call.cheap()))),
    r"select": _select,
    r"any|all": _any_or_all,
}
