"""The atomic functions of CUDA and OpenCL."""

import re
from dataclasses import replace
from functools import partial

from tilewright.frontend.builtins.call import Call
from tilewright.frontend.builtins.formulas import Formula, apply, like
from tilewright.frontend.lowering.arithmetic import (
    binary,
    constant,
    convert,
    same_bits,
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
    Body,
    Expr,
    If,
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
_PLAINLY = "What only one thread reaches needs no atomic."
NAME = rf"(?i)atom(?:ic)?_?({'|'.join(_ATOMICS)})(?:_(block|system))?"


def lower(call: Call) -> Value:
    spelt, suffix = re.findall(NAME, call.name.lower())[0]
    scope: AtomicScope = suffix or "device"
    op, place, scalar = _ATOMICS[spelt], call.target(0), scalar_of(call.result)
    if not isinstance(place, InMemory):
        raise Unsupported(f"`{call.name}` outside an array argument or shared memory", _PLAINLY)
    operands = [number(value) for value in call.values[1:]]
    if not operands:  # OpenCL's `atomic_inc` doesn't wrap at a bound, as CUDA's does
        op, operands = "add", [constant(1 if spelt == "inc" else -1, scalar)]
    elif spelt == "sub":
        operands = [unary("-", operands[0])]
    if not place.array.choices:
        return _updated(call, place, op, operands, scope)
    context = call.context
    operands, old = [context.saved(it) for it in operands], context.variable("old", scalar)
    chain: Body = ()
    for test, array, at in reversed(pointers.choices_at(place.array, context.saved(place.offset))):
        with context.captured() as update:
            own = replace(place, array=array, offset=at)
            context.emit(Assign(old, _updated(call, own, op, operands, scope)))
        chain = (If(test, tuple(update), chain),) if chain else tuple(update)
    context.block += chain
    return old


def _updated(
    call: Call, place: InMemory, op: AtomicOp, operands: list[Expr], scope: AtomicScope
) -> Expr:
    array, scalar = place.array, scalar_of(call.result)
    if array.space in (Space.PRIVATE, Space.CONSTANT) or array.is_read_only or array.holds_pointers:
        raise Unsupported(
            f"`{call.name}` on `{array.key}`, which is private or constant,", _PLAINLY
        )
    stored = pointers.unit_of(array, scalar)
    is_word = stored.is_integer and stored.size == scalar.size
    ignores_kind = op in ("exchange", "cas") or (scalar.is_integer and op not in _BY_SIGN)
    if stored is not scalar and not (is_word and ignores_kind):
        # Floats get their own type, unless an atomic on integers has asked for this one.
        is_asked = array.key in call.context.required.units
        if is_word and (scalar.is_integer or is_asked):
            change = _BY_SIGN[op] if scalar.is_integer else partial(binary, "+")
            return _retried(call.context, place, change, convert(operands[0], scalar), scope)
        construct = f"`{call.name}` on `{array.name}`, which is also used as narrower numbers,"
        raise pointers.held_as(array, scalar, construct)
    *expected, value = (same_bits(convert(operand, scalar), stored) for operand in operands)
    old = call.context.variable("old", stored)
    compared = expected[0] if expected else None
    call.context.emit(Atomic(op, array.name, place.offset, value, compared, old, scope))
    return same_bits(old, scalar)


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
    """An atomic on words of another type, as a loop around compare-and-swap."""
    stored, scalar = place.array.type, type_of(operand)
    assert stored
    offset, operand = context.saved(place.offset, "offset"), context.saved(operand)
    found = context.assigned("old", constant(0, stored))
    guess = context.assigned("guess", constant(1, stored))
    with context.captured() as attempt:
        context.emit(Assign(guess, found))
        new = same_bits(convert(change(same_bits(guess, scalar), operand), scalar), stored)
        context.emit(Atomic("cas", place.array.name, offset, new, guess, found, scope))
    context.emit(While(binary("!=", found, guess), tuple(attempt)))
    return same_bits(found, scalar)
