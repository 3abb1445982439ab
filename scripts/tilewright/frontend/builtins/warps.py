"""Barriers, fences, shuffles, votes and warp reductions."""

from collections.abc import Callable
from functools import partial

from tilewright.frontend.lowering.arithmetic import convert, type_of
from tilewright.frontend.lowering.context import Context, map_value
from tilewright.frontend.memory.values import NOTHING, Value, number
from tilewright.frontend.ordering.lockstep import CONVERGED_LANES
from tilewright.ir import AtomicScope, Barrier, BlockVote, Expr, Fence, Scalar, Warp
from tilewright.ir.statements import WarpOp

Lowering = Callable[[Context, list[Value]], Value]


def _shuffle(op: WarpOp, context: Context, values: list[Value]) -> Value:
    """A struct, such as `__half2`, is passed number by number."""
    mask, lane, width = (context.cheap(number(values[at])) for at in (0, 2, 3))
    lane = convert(lane, Scalar.I32)

    def shuffled(value: Expr) -> Expr:
        result = context.variable("shuffled", type_of(value))
        context.emit(Warp(op, result, value, lane, mask, width))
        return result

    return map_value(values[1], shuffled)


def _vote(op: WarpOp, scalar: Scalar, context: Context, values: list[Value]) -> Value:
    mask, value = map(number, values)
    result = context.variable(op, scalar)
    value = value if op == "match_any" else convert(value, Scalar.BOOL)
    context.emit(Warp(op, result, value, mask=mask))
    return convert(result, Scalar.I32) if scalar is Scalar.BOOL else result


def _block_vote(op: str, context: Context, values: list[Value]) -> Value:
    result = context.variable(op, Scalar.I32 if op == "count" else Scalar.BOOL)
    context.emit(BlockVote(op, result, convert(number(values[0]), Scalar.BOOL)))  # type: ignore[arg-type]
    return convert(result, Scalar.I32)


def _active(context: Context, _: list[Value]) -> Value:
    result = context.variable("active", Scalar.U32)
    context.emit(Warp("active", result))
    return result


def _barrier(context: Context, _: list[Value]) -> Value:
    context.emit(Barrier())
    return NOTHING


def _fence(scope: AtomicScope, context: Context, _: list[Value]) -> Value:
    context.emit(Fence(scope))
    return NOTHING


def _sync(context: Context, values: list[Value]) -> Value:
    context.emit(Warp("sync", mask=number(values[0])))
    return NOTHING


LOWERINGS: dict[str, Lowering] = {
    "__shfl_sync": partial(_shuffle, "shuffle"),
    "__shfl_up_sync": partial(_shuffle, "shuffle_up"),
    "__shfl_down_sync": partial(_shuffle, "shuffle_down"),
    "__shfl_xor_sync": partial(_shuffle, "shuffle_xor"),
    "__ballot_sync": partial(_vote, "ballot", Scalar.U32),
    "__match_any_sync": partial(_vote, "match_any", Scalar.U32),
    "__any_sync": partial(_vote, "any", Scalar.BOOL),
    "__all_sync": partial(_vote, "all", Scalar.BOOL),
    "__activemask": _active,
    "tw_converged_lanes": lambda context, _: context.assigned("lanes", CONVERGED_LANES),
    "__threadfence": partial(_fence, "device"),
    "__threadfence_block": partial(_fence, "block"),
    "__threadfence_system": partial(_fence, "system"),
    "__syncwarp": _sync,
    "__syncthreads": _barrier,
    "__syncthreads_count": partial(_block_vote, "count"),
    "__syncthreads_or": partial(_block_vote, "any"),
    "__syncthreads_and": partial(_block_vote, "all"),
}
