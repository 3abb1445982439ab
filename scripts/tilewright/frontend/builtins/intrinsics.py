"""Calls of the functions that CUDA and OpenCL provide."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tilewright import ir
from tilewright.frontend.builtins import atomics, formulas, library, opencl, reports, video, warps
from tilewright.frontend.builtins.call import Call, by_lane
from tilewright.frontend.builtins.formulas import apply, like
from tilewright.frontend.lowering.arithmetic import (
    binary,
    convert,
    promote,
    select,
    type_of,
    unary,
)
from tilewright.frontend.lowering.context import Context, map_value
from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import (
    NOTHING,
    InMemory,
    Value,
    number,
)
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    Struct,
    VectorOf,
    scalar_of,
)
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import (
    Assign,
    Const,
    Expr,
    If,
    Scalar,
)
from tilewright.ir.functions import GPU_FUNCTIONS

_WHOLE_FLOATS = 2**24  # Up to here, a float holds every integer.


def call(
    context: Context, node: Node, callee: Node, evaluate: Callable[[list[Node]], list[Value]]
) -> Value:
    """`evaluate` lowers the arguments, with the defaults of those left out."""
    if (answer := library.unevaluated(context, node, callee)) is not None:
        return answer
    name = callee.name.removeprefix(library.PREFIX)
    is_provided = context.language == "opencl" or name != callee.name
    is_provided = is_provided or callee.node_for(callee.cursor.canonical).is_ours
    if is_provided and context.language == "cuda" and name in warps.LOWERINGS:
        return warps.LOWERINGS[name](context, evaluate(node.arguments))
    if is_provided and callee.name in reports.STOPS:
        return reports.stop(context, node)
    lower = _lowering(name, node, context.language == "opencl") if is_provided else None
    if is_provided and name in GPU_FUNCTIONS:
        context.has_gpu_functions = True
        lower = lower if context.gpu_arrays is None else _on_gpu
    if lower is None:
        raise Unsupported(
            f"calling `{callee.name}`, which is not defined here or known to Tilewright,",
            "If another file defines it, include that file.",
        )
    return lower(Call(context, node, name, context.values(node.arguments)))


def is_known(node: Node, callee: Node) -> bool:
    """Whether `call` may know this function of C, C++ or CUDA, which has no body."""
    name = callee.name
    is_special = name in reports.STOPS or name.startswith(library.PREFIX)
    is_std = callee.cursor.semantic_parent.spelling == "std" and name in library.CASTS_OF_STD
    return is_special or is_std or _lowering(name, node, is_opencl=False) is not None


def _lowering(name: str, node: Node, is_opencl: bool) -> Callable[[Call], Value] | None:
    for pattern, lower in (_SPECIAL_IN_OPENCL if is_opencl else _SPECIAL).items():
        if re.fullmatch(pattern, name):
            return lower
    if name in formulas.DIRECT:
        return lambda call: by_lane(call, formulas.DIRECT[name], call.values, as_result=True)
    if name in formulas.REPEATING:
        return lambda call: by_lane(call, formulas.REPEATING[name], call.cheap(), as_result=True)
    if name in formulas.PREDICATES:
        return _predicate
    formula = formulas.CONVERTING.get(name)
    if formula is None and isinstance(node.type, Scalar | VectorOf):
        formula = formulas.conversion(name, scalar_of(node.type))
    if formula is None:
        return None
    return lambda call: by_lane(call, formula, call.cheap())


def kept_on_gpu(context: Context, function: Node, node: Node, values: list[Value]) -> Value | None:
    """None where the body that our headers give the function must do, or for any other."""
    if not function.is_ours or function.name not in GPU_FUNCTIONS:
        return None
    if function.cursor.semantic_parent.kind.name != "TRANSLATION_UNIT":  # a library's namesake
        return None
    if not all(isinstance(parameter.type, Scalar) for parameter in function.arguments):
        return None
    context.has_gpu_functions = True
    if context.gpu_arrays is None:
        return None
    return ir.Call(function.name, tuple(map(number, values)), scalar_of(node.type))


def _on_gpu(call: Call) -> Value:
    return by_lane(call, partial(apply, call.name), call.values, as_result=True)


def _predicate(call: Call) -> Value:
    holds = formulas.PREDICATES[call.name]
    if isinstance(call.result, VectorOf):
        return by_lane(call, lambda *row: unary("-", holds(*row)), call.cheap())
    return by_lane(call, holds, call.cheap())


def _hinted_load(call: Call) -> Value:
    """Tuned code reads as `__ldg` does from every array that it doesn't write."""
    if isinstance(place := call.target(0), InMemory) and call.name != "__ldg":
        place.array.load_hint = call.name
        if call.name == "__ldcv":
            call.context.volatile_uses += 1
            place = replace(place, is_volatile=True)
    return places.read(place)


def _hinted_store(call: Call) -> Value:
    if isinstance(place := call.target(0), InMemory):
        place.array.store_hint = call.name
    places.write(call.context, place, call.values[1])
    return NOTHING


def _make_vector(call: Call) -> Value:
    assert isinstance(call.result, Struct)
    return tuple(call.values)


def _sincos(call: Call) -> Value:
    """CUDA's has two pointers. OpenCL's returns the sine."""
    angle = map_value(call.values[0], call.context.saved)
    prefix = "fast_" if call.name.startswith("__") else ""
    sine, cosine = (map_value(angle, partial(apply, prefix + name)) for name in ("sin", "cos"))
    places.write(call.context, call.target(len(call.values) - 1), cosine)
    if len(call.values) == 2:
        return sine
    places.write(call.context, call.target(1), sine)
    return NOTHING


def _power(call: Call) -> Value:
    """A float holds only part of a large whole exponent, and loses its parity."""
    scalar = scalar_of(call.result)

    def lane(base: Expr, exponent: Expr) -> Expr:
        base = promote(convert(base, scalar))
        is_small = isinstance(exponent, Const) and abs(exponent.value) <= _WHOLE_FLOATS
        if type_of(base) is Scalar.F64 or type_of(exponent) is not Scalar.I32 or is_small:
            return apply("pow", base, convert(exponent, type_of(base)))
        context = call.context
        base, exponent = context.cheap(base), context.cheap(exponent)
        is_large = binary(">", convert(apply("abs", exponent), Scalar.U32), _WHOLE_FLOATS)
        rest = context.saved(
            select(is_large, binary("%", exponent, 128), like(exponent, 0)), "rest"
        )
        most, least = (convert(n, Scalar.F32) for n in (binary("-", exponent, rest), rest))
        power = context.assigned("power", apply("pow", base, most))
        completed = Assign(power, binary("*", power, apply("pow", base, least)))
        context.emit(If(binary("!=", rest, 0), (completed,)))
        return power

    return by_lane(call, lane, call.values)


_SPECIAL: dict[str, Callable[[Call], Value]] = {
    atomics.NAME: atomics.lower,
    video.NAME: video.lower,
    **library.BY_PATTERN,
    "printf": reports.printf,
    r"make_[a-z]+[1-4](_(16|32)a)?": _make_vector,
    r"__ld(g|ca|cg|cs|cv|lu)": _hinted_load,
    r"__st(wb|cg|cs|wt)": _hinted_store,
    r"(__)?sincosf?": _sincos,
    r"pown?|powif?": _power,
}
_SPECIAL_IN_OPENCL = opencl.BY_PATTERN | _SPECIAL
