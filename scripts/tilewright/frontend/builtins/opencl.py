"""The built-in functions that only OpenCL has."""

from collections.abc import Callable
from functools import partial, reduce

from tilewright.frontend.builtins import geometry, images, opencl_memory, opencl_numbers
from tilewright.frontend.builtins.call import Call, by_lane
from tilewright.frontend.builtins.rounding import rounded
from tilewright.frontend.lowering import conversions
from tilewright.frontend.lowering.arithmetic import (
    binary,
    constant,
    convert,
    select,
    top_bit,
)
from tilewright.frontend.memory.values import (
    NOTHING,
    Value,
    number,
    numbers,
)
from tilewright.frontend.syntax.datatypes import (
    VectorOf,
    scalar_of,
)
from tilewright.ir import (
    Barrier,
    Cast,
    Const,
    Expr,
    Fence,
    LaunchValue,
    Scalar,
)

_GLOBAL_FENCE = 2  # CLK_GLOBAL_MEM_FENCE


def _barrier(call: Call) -> Value:
    call.context.emit(Barrier())
    return NOTHING


def _fence(call: Call) -> Value:
    flags = conversions.evaluated(call.node.arguments[0])
    is_local = flags is not None and not int(flags.value) & _GLOBAL_FENCE
    call.context.emit(Fence("block" if is_local else "device"))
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


def _dimensions(_: Call) -> Expr:
    """A launch doesn't keep its number of axes, so the last with several work-items tells."""
    count: Expr = constant(1, Scalar.U32)
    for axis in (1, 2):
        is_used = binary(">", _on_axis("get_global_size", axis), 1)
        count = select(is_used, constant(axis + 1, Scalar.U32), count)
    return count


def _shuffle(call: Call) -> Value:
    *sources, picks = map(numbers, call.cheap())

    def picked(lanes: list[Expr], pick: Expr) -> Expr:
        if not (half := len(lanes) // 2):
            return lanes[0]
        return select(
            binary("&", pick, half), picked(lanes[half:], pick), picked(lanes[:half], pick)
        )

    lanes = [lane for source in sources for lane in source]
    return tuple(
        lanes[int(pick.value) % len(lanes)] if isinstance(pick, Const) else picked(lanes, pick)
        for pick in picks
    )


def _rounded(call: Call) -> Value:
    scalar, mode = scalar_of(call.result), call.name[-3:]
    return by_lane(call, lambda x: rounded(call.context, x, scalar, mode), call.values)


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
    **images.BY_PATTERN,
    **opencl_memory.BY_PATTERN,
    **opencl_numbers.BY_PATTERN,
    r"barrier|wait_group_events": _barrier,
    r"(read_|write_)?mem_fence": _fence,
    r"get_((local|global)_(id|size)|group_id|num_groups|global_offset)": _work_item,
    r"get_work_dim": _dimensions,
    r"shuffle2?": _shuffle,
    r"convert_(float|double)\d*_rt[zpn]": _rounded,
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
