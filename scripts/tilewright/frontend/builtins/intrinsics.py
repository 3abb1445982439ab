"""Calls of the functions that CUDA and OpenCL provide."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

from tilewright.frontend.builtins import formulas, geometry, warps
from tilewright.frontend.builtins.formulas import Formula, apply, like
from tilewright.frontend.lowering import conversions
from tilewright.frontend.lowering.arithmetic import (
    binary,
    constant,
    convert,
    promote,
    select,
    top_bit,
    type_of,
    unary,
)
from tilewright.frontend.lowering.context import Context, map_value
from tilewright.frontend.lowering.conversions import evaluated
from tilewright.frontend.lowering.operators import lanes_of
from tilewright.frontend.memory import places, pointers
from tilewright.frontend.memory.values import (
    NOTHING,
    InMemory,
    Place,
    Value,
    number,
    numbers,
    pointer,
)
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    ArrayOf,
    DataType,
    PointerTo,
    Struct,
    VectorOf,
    scalar_of,
)
from tilewright.frontend.syntax.tree import Node
from tilewright.ir import (
    Assign,
    Atomic,
    AtomicOp,
    AtomicScope,
    Barrier,
    Cast,
    Const,
    Expr,
    If,
    LaunchValue,
    Scalar,
    Space,
    While,
)
from tilewright.ir.functions import GPU_FUNCTIONS

_WHOLE_FLOATS = 2**24  # Up to here, a float holds every integer.


@dataclass(frozen=True)
class _Call:
    context: Context
    node: Node
    name: str
    values: list[Value]

    @property
    def result(self) -> DataType:
        return self.node.type

    def pointee(self, argument: int) -> DataType:
        data = self.node.arguments[argument].type
        assert isinstance(data, PointerTo)
        return data.pointee

    def target(self, argument: int) -> Place:
        return places.pointed_at(pointer(self.values[argument]), self.pointee(argument))

    def cheap(self) -> list[Value]:
        return [map_value(value, self.context.cheap) for value in self.values]


def call(
    context: Context, node: Node, callee: Node, evaluate: Callable[[list[Node]], list[Value]]
) -> Value:
    """`evaluate` lowers the arguments, with the defaults of those left out."""
    name = callee.name
    if re.match(r"__builtin_(inf|huge_val|nan)", name) and (known := evaluated(node)):
        return known  # what INFINITY and NAN expand to
    is_provided = context.language == "opencl" or callee.node_for(callee.cursor.canonical).is_ours
    if is_provided and context.language == "cuda" and name in warps.LOWERINGS:
        return warps.LOWERINGS[name](context, evaluate(node.arguments))
    lower = _lowering(name, node) if is_provided else None
    if is_provided and name in GPU_FUNCTIONS:
        context.has_gpu_functions = True
        lower = lower if context.gpu_arrays is None else _on_gpu
    if lower is None:
        raise Unsupported(f"calling `{name}`, which is not defined here or known to Tilewright,")
    return lower(_Call(context, node, name, context.values(node.arguments)))


def _lowering(name: str, node: Node) -> Callable[[_Call], Value] | None:
    for pattern, lower in _SPECIAL.items():
        if re.fullmatch(pattern, name):
            return lower
    if name in formulas.DIRECT:
        return lambda call: _by_lane(call, formulas.DIRECT[name], call.values, as_result=True)
    if name in formulas.REPEATING:
        return lambda call: _by_lane(call, formulas.REPEATING[name], call.cheap(), as_result=True)
    if name in formulas.PREDICATES:
        return _predicate
    formula = formulas.CONVERTING.get(name)
    if formula is None and isinstance(node.type, Scalar | VectorOf):
        formula = formulas.conversion(name, scalar_of(node.type))
    if formula is None:
        return None
    return lambda call: _by_lane(call, formula, call.cheap())


def _on_gpu(call: _Call) -> Value:
    return _by_lane(call, partial(apply, call.name), call.values, as_result=True)


def _by_lane(call: _Call, formula: Formula, values: list[Value], as_result: bool = False) -> Value:
    scalar = scalar_of(call.result)

    def lane(*arguments: Expr) -> Expr:
        if as_result:
            arguments = tuple(convert(argument, scalar) for argument in arguments)
        return convert(formula(*arguments), scalar)

    if not isinstance(call.result, VectorOf):
        return lane(*map(number, values))
    columns = [lanes_of(call.context, value, call.result) for value in values]
    return tuple(lane(*row) for row in zip(*columns, strict=True))


def _predicate(call: _Call) -> Value:
    holds = formulas.PREDICATES[call.name]
    if isinstance(call.result, VectorOf):
        return _by_lane(call, lambda *row: unary("-", holds(*row)), call.cheap())
    return _by_lane(call, holds, call.cheap())


def _hinted_load(call: _Call) -> Value:
    """Tuned code reads as `__ldg` does from every array that it doesn't write."""
    if isinstance(place := call.target(0), InMemory) and call.name != "__ldg":
        place.array.load_hint = call.name
    return places.read(place)


def _hinted_store(call: _Call) -> Value:
    if isinstance(place := call.target(0), InMemory):
        place.array.store_hint = call.name
    places.write(call.context, place, call.values[1])
    return NOTHING


def _barrier(call: _Call) -> Value:
    call.context.emit(Barrier())
    return NOTHING


def _work_item(call: _Call) -> Value:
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


_ATOMICS: dict[str, AtomicOp] = {
    **{op: op for op in ("add", "min", "max", "and", "or", "xor", "inc", "dec", "cas")},
    "sub": "add",
    "exch": "exchange",
    "xchg": "exchange",
    "cmpxchg": "cas",
}
_ATOMIC_NAME = rf"(?i)atom(?:ic)?_?({'|'.join(_ATOMICS)})(?:_(block|system))?"


def _atomic(call: _Call) -> Value:
    spelt, suffix = re.findall(_ATOMIC_NAME, call.name.lower())[0]
    scope: AtomicScope = suffix or "device"
    op, place, scalar = _ATOMICS[spelt], call.target(0), scalar_of(call.result)
    if not isinstance(place, InMemory) or place.array.space in (Space.PRIVATE, Space.CONSTANT):
        raise Unsupported(f"`{call.name}` outside an array argument or shared memory")
    operands = [number(value) for value in call.values[1:]]
    if not operands:  # OpenCL's `atomic_inc` doesn't wrap at a bound, as CUDA's does
        op, operands = "add", [constant(1 if spelt == "inc" else -1, scalar)]
    elif spelt == "sub":
        operands = [unary("-", operands[0])]
    if place.array.choices or place.array.is_read_only:
        raise Unsupported(f"`{call.name}` through a pointer that changes arrays or is constant")
    stored = pointers.unit_of(place.array, scalar)
    ignores_sign = (
        stored.is_integer and scalar.is_integer and op not in ("min", "max", "inc", "dec")
    )
    if stored is not scalar and not (ignores_sign and stored.size == scalar.size):
        if stored.is_integer and stored.size == scalar.size and op in _BY_SIGN:
            return _retried(call.context, place, _BY_SIGN[op], operands[0], scope)
        construct = f"`{call.name}` on `{place.array.name}` as another type"
        raise pointers.held_as(place.array, scalar, construct)
    *expected, value = (convert(operand, stored) for operand in operands)
    old = call.context.variable("old", stored)
    compared = expected[0] if expected else None
    call.context.emit(Atomic(op, place.array.name, place.offset, value, compared, old, scope))
    return convert(old, scalar)


_BY_SIGN: dict[AtomicOp, Formula] = {
    "min": partial(apply, "min"),
    "max": partial(apply, "max"),
    "inc": lambda old, top: select(binary(">=", old, top), like(old, 0), binary("+", old, 1)),
    "dec": lambda old, top: select(
        binary(">=", binary("-", old, 1), top), top, binary("-", old, 1)
    ),
}


def _retried(
    context: Context, place: InMemory, change: Formula, operand: Expr, scope: AtomicScope
) -> Expr:
    """An atomic on integers of the other signedness, as a loop around compare-and-swap."""
    stored, scalar = place.array.type, type_of(operand)
    assert stored
    offset, operand = context.saved(place.offset, "offset"), context.saved(operand)
    found = context.assigned("old", constant(0, stored))
    guess = context.assigned("guess", constant(1, stored))
    with context.captured() as attempt:
        context.emit(Assign(guess, found))
        new = convert(change(convert(guess, scalar), operand), stored)
        context.emit(Atomic("cas", place.array.name, offset, new, guess, found, scope))
    context.emit(While(binary("!=", found, guess), tuple(attempt)))
    return convert(found, scalar)


def _make_vector(call: _Call) -> Value:
    assert isinstance(call.result, Struct)
    return tuple(call.values)


def _sincos(call: _Call) -> Value:
    """CUDA's has two pointers. OpenCL's returns the sine."""
    angle = map_value(call.values[0], call.context.saved)
    prefix = "fast_" if call.name.startswith("__") else ""
    sine, cosine = (map_value(angle, partial(apply, prefix + name)) for name in ("sin", "cos"))
    places.write(call.context, call.target(len(call.values) - 1), cosine)
    if len(call.values) == 2:
        return sine
    places.write(call.context, call.target(1), sine)
    return NOTHING


def _vector_in_memory(call: _Call, first: int) -> Place:
    """For `vload4(offset, p)` and `vstore4(v, offset, p)`, whose vectors have no padding."""
    element, count = scalar_of(call.pointee(first + 1)), int(re.findall(r"\d+", call.name)[0])
    offset, start = number(call.values[first]), pointer(call.values[first + 1])
    address = pointers.moved(start, offset, ArrayOf(element, count))
    return places.pointed_at(address, VectorOf(element, count))


def _vstore(call: _Call) -> Value:
    places.write(call.context, _vector_in_memory(call, 1), call.values[0])
    return NOTHING


def _length(call: _Call) -> Expr:
    lanes = numbers(call.values[0])
    if call.name.endswith("distance"):
        lanes = [binary("-", a, b) for a, b in zip(lanes, numbers(call.values[1]), strict=True)]
    size = geometry.length(call.context, lanes, fast=call.name.startswith("fast_"))
    return convert(size, scalar_of(call.result))


def _normalize(call: _Call) -> Value:
    is_fast = call.name.startswith("fast_")
    unit = geometry.normalize(call.context, numbers(call.values[0]), fast=is_fast)
    lanes = tuple(convert(x, scalar_of(call.result)) for x in unit)
    return lanes if isinstance(call.result, VectorOf) else lanes[0]


def _power(call: _Call) -> Value:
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

    return _by_lane(call, lane, call.values)


def _select(call: _Call) -> Value:
    is_vector = isinstance(call.result, VectorOf)
    return _by_lane(call, lambda a, b, c: select(top_bit(c) if is_vector else c, b, a), call.values)


def _any_or_all(call: _Call) -> Value:
    op = "||" if call.name == "any" else "&&"
    return convert(reduce(partial(binary, op), map(top_bit, numbers(call.values[0]))), Scalar.I32)


_SPECIAL: dict[str, Callable[[_Call], Value]] = {
    r"__syncthreads|barrier": _barrier,
    r"get_((local|global)_(id|size)|group_id|num_groups|global_offset)": _work_item,
    _ATOMIC_NAME: _atomic,
    r"make_[a-z]+[1-4]": _make_vector,
    r"__ld(g|ca|cs|lu)": _hinted_load,
    r"__st(wb|cg|cs|wt)": _hinted_store,
    r"(__)?sincosf?": _sincos,
    r"vload\d+": lambda call: places.read(_vector_in_memory(call, 0)),
    r"vstore\d+": _vstore,
    r"__tw_as_\w+": lambda call: conversions.reinterpreted(
        call.context, call.values[0], call.result
    ),
    r"dot": lambda call: geometry.dot(*map(numbers, call.values)),
    r"(fast_)?(length|distance)": _length,
    r"(fast_)?normalize": _normalize,
    r"cross": lambda call: tuple(geometry.cross(*map(numbers, call.cheap()))),
    r"pown?": _power,
    r"select": _select,
    r"any|all": _any_or_all,
}
