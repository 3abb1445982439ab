"""The atomic functions of CUDA and OpenCL."""

import re
from functools import partial

from tilewright.frontend.builtins.call import Call
from tilewright.frontend.builtins.formulas import Formula, apply, like
from tilewright.frontend.lowering.arithmetic import (
    binary,
    constant,
    convert,
    select,
    type_of,
    unary,
)
from tilewright.frontend.lowering.context import Context
from tilewright.frontend.memory import pointers
from tilewright.frontend.memory.values import (
    InMemory,
    Value,
    number,
)
from tilewright.frontend.refusal import Unsupported
from tilewright.frontend.syntax.datatypes import (
    scalar_of,
)
from tilewright.ir import (
    Assign,
    Atomic,
    AtomicOp,
    AtomicScope,
    Expr,
    Space,
    While,
)

_ATOMICS: dict[str, AtomicOp] = {
    **{op: op for op in ("add", "min", "max", "and", "or", "xor", "inc", "dec", "cas")},
    "sub": "add",
    "exch": "exchange",
    "xchg": "exchange",
    "cmpxchg": "cas",
}
NAME = rf"(?i)atom(?:ic)?_?({'|'.join(_ATOMICS)})(?:_(block|system))?"


def lower(call: Call) -> Value:
    spelt, suffix = re.findall(NAME, call.name.lower())[0]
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
