"""OpenCL's built-ins on numbers that are made of several of the IR's functions.

Each formula is for one lane. Its first argument, `keep`, names a value that is used several times.
"""

import math
from collections.abc import Callable
from functools import partial

from tilewright.frontend.builtins import formulas
from tilewright.frontend.builtins.call import Call, by_lane
from tilewright.frontend.builtins.formulas import apply, like
from tilewright.frontend.lowering.arithmetic import (
    binary,
    constant,
    convert,
    same_bits,
    select,
    top_bit,
    type_of,
    unary,
    unsigned,
)
from tilewright.frontend.lowering.context import map_value
from tilewright.frontend.memory import places
from tilewright.frontend.memory.values import Value, numbers
from tilewright.frontend.syntax.datatypes import VectorOf
from tilewright.ir import Expr, Scalar
from tilewright.ir.build import all_of, any_of

Keep = Callable[[Expr], Expr]
Formula = Callable[..., Expr]

_FRACTION_BITS, _BIAS, _EXPONENTS = 52, 1023, 2047  # of a double
_QUOTIENTS = 128  # that `remquo` tells apart


def _is_infinite(x: Expr) -> Expr:
    return binary("==", apply("fabs", x), math.inf)


def _is_special(x: Expr) -> Expr:
    return any_of([binary("==", x, 0), _is_infinite(x), binary("!=", x, x)])


def _is_odd(whole: Expr) -> Expr:
    return binary("!=", whole, binary("*", apply("rint", binary("/", whole, 2)), 2))


def _sinpi(keep: Keep, x: Expr) -> Expr:
    turns = keep(apply("rint", x))
    sine = keep(apply("sin", binary("*", binary("-", x, turns), math.pi)))
    signed = select(_is_odd(turns), unary("-", sine), sine)
    return select(binary("==", sine, 0), apply("copysign", like(x, 0), x), signed)


def _cospi(keep: Keep, x: Expr) -> Expr:
    within = binary("-", x, binary("*", apply("rint", binary("/", x, 2)), 2))
    return _sinpi(keep, keep(binary("-", like(x, 0.5), apply("fabs", within))))


def _in_half_turns(function: str, _: Keep, *arguments: Expr) -> Expr:
    return binary("/", apply(function, *arguments), math.pi)


def _by_magnitude(test: str, tie: str, _: Keep, x: Expr, y: Expr) -> Expr:
    a, b = apply("fabs", x), apply("fabs", y)
    return select(binary(test, a, b), x, select(binary(test, b, a), y, apply(tie, x, y)))


def _rootn(keep: Keep, x: Expr, n: Expr) -> Expr:
    size, count = keep(apply("fabs", convert(x, Scalar.F64))), convert(n, Scalar.F64)
    power = keep(binary("/", like(size, 1), count))
    root = keep(apply("pow", size, power))
    lost = binary("/", apply("fma", unary("-", power), count, like(size, 1)), count)
    better = binary("+", root, binary("*", root, binary("*", lost, apply("log", size))))
    root = keep(convert(select(_is_special(root), root, better), type_of(x)))
    is_even = binary("==", binary("&", n, 1), 0)
    has_none = any_of([binary("==", n, 0), all_of([is_even, binary("<", x, 0)])])
    return select(has_none, like(x, math.nan), select(is_even, root, apply("copysign", root, x)))


def _power_of_two(exponent: Expr) -> Expr:
    biased = convert(binary("+", exponent, _BIAS), Scalar.U64)
    return same_bits(binary("<<", biased, _FRACTION_BITS), Scalar.F64)


def _ldexp(keep: Keep, x: Expr, exponent: Expr) -> Expr:
    """In three steps, as no double holds every factor."""
    exponent = keep(formulas.DIRECT["clamp"](exponent, like(exponent, -3000), like(exponent, 3000)))
    third = keep(binary("/", exponent, 3))
    rest, step = binary("-", exponent, binary("*", third, 2)), keep(_power_of_two(third))
    return binary("*", binary("*", binary("*", x, _power_of_two(rest)), step), step)


def _exponent(keep: Keep, x: Expr) -> Expr:
    """Of the leading bit of a number that is not special."""
    x = convert(x, Scalar.F64)
    is_tiny = keep(binary("<", apply("fabs", x), 2.0 ** (1 - _BIAS)))
    bits = same_bits(select(is_tiny, binary("*", x, 2.0**64), x), Scalar.U64)
    field = convert(binary("&", binary(">>", bits, _FRACTION_BITS), _EXPONENTS), Scalar.I32)
    return binary("-", field, select(is_tiny, like(field, _BIAS + 64), like(field, _BIAS)))


def _ilogb(keep: Keep, x: Expr) -> Expr:
    low, high = (constant(limit, Scalar.I32) for limit in Scalar.I32.limits)
    return select(_is_special(x), select(binary("==", x, 0), low, high), _exponent(keep, x))


def _logb(keep: Keep, x: Expr) -> Expr:
    special = select(binary("==", x, 0), like(x, -math.inf), apply("fabs", x))
    return select(_is_special(x), special, convert(_exponent(keep, x), type_of(x)))


def _frexp(keep: Keep, x: Expr) -> tuple[Expr, Expr]:
    exponent = binary("+", _exponent(keep, x), 1)
    exponent = keep(select(_is_special(x), like(exponent, 0), exponent))
    return convert(_ldexp(keep, x, unary("-", exponent)), type_of(x)), exponent


def _modf(keep: Keep, x: Expr) -> tuple[Expr, Expr]:
    whole = keep(apply("trunc", x))
    return apply("copysign", select(_is_infinite(x), like(x, 0), binary("-", x, whole)), x), whole


def _fract(keep: Keep, x: Expr) -> tuple[Expr, Expr]:
    whole = keep(apply("floor", x))
    below_one = like(x, 1 - 2.0 ** (-24 if type_of(x) is Scalar.F32 else -53))
    special = select(_is_infinite(x), apply("copysign", like(x, 0), x), x)
    return select(_is_special(x), special, apply("fmin", binary("-", x, whole), below_one)), whole


def _remquo(keep: Keep, x: Expr, y: Expr) -> tuple[Expr, Expr]:
    size = keep(apply("fabs", y))
    part = keep(apply("fmod", apply("fabs", x), binary("*", size, _QUOTIENTS)))
    rest = binary("/", apply("remainder", part, size), size)
    whole = apply("fmax", apply("rint", binary("-", binary("/", part, size), rest)), like(x, 0))
    low = keep(binary("&", convert(whole, Scalar.I32), _QUOTIENTS - 1))
    is_negative = binary("!=", top_bit(x), top_bit(y))
    return apply("remainder", x, y), select(is_negative, unary("-", low), low)


def _lgamma_r(keep: Keep, x: Expr) -> tuple[Expr, Expr]:
    whole, one = keep(apply("floor", x)), constant(1, Scalar.I32)
    below = select(binary("==", x, whole), like(one, 0), select(_is_odd(whole), like(one, -1), one))
    return apply("lgamma", x), select(binary("<=", x, 0), below, one)


def _wrapped(op: str, x: Expr, y: Expr) -> Expr:
    bits = unsigned(type_of(x))
    return convert(binary(op, convert(x, bits), convert(y, bits)), type_of(x))


def _saturating(op: str, keep: Keep, x: Expr, y: Expr) -> Expr:
    """It has overflowed if it has moved away from `x` in the wrong direction."""
    low, high = (like(x, limit) for limit in type_of(x).limits)
    result = keep(_wrapped(op, x, y))
    rises = binary(">" if op == "+" else "<", y, 0)
    up = select(binary("<", result, x), high, result)
    return select(rises, up, select(binary(">", result, x), low, result))


def _average(op: str, _: Keep, x: Expr, y: Expr) -> Expr:
    halves = binary("+", binary(">>", x, 1), binary(">>", y, 1))
    return binary("+", halves, binary("&", binary(op, x, y), 1))


def _mad_hi(_: Keep, x: Expr, y: Expr, z: Expr) -> Expr:
    return _wrapped("+", convert(formulas.DIRECT["mul_hi"](x, y), type_of(x)), z)


def _mad_sat(keep: Keep, x: Expr, y: Expr, z: Expr) -> Expr:
    """The whole result has two words, and fits if the upper one only repeats the sign."""
    scalar, bits = type_of(x), unsigned(type_of(x))
    low = keep(convert(_wrapped("*", convert(x, Scalar.U64), convert(y, Scalar.U64)), scalar))
    low = keep(_wrapped("+", low, z))
    carry = binary("<", convert(low, bits), convert(z, bits))
    high = keep(_mad_hi(keep, x, y, convert(binary("-", carry, binary("<", z, 0)), scalar)))
    fits = binary("==", high, convert(unary("-", binary("<", low, 0)), scalar))
    least, greatest = (like(x, limit) for limit in scalar.limits)
    return select(fits, low, select(binary("<", high, 0), least, greatest))


def _upsample(_: Keep, high: Expr, low: Expr) -> Expr:
    return binary("|", binary("<<", convert(high, Scalar.U64), 8 * type_of(low).size), low)


_FORMULAS: dict[str, Formula] = {
    "sinpi": _sinpi,
    "cospi": _cospi,
    "tanpi": lambda keep, x: binary("/", _sinpi(keep, x), _cospi(keep, x)),
    **{f"{name}pi": partial(_in_half_turns, name) for name in ("asin", "acos", "atan", "atan2")},
    "maxmag": partial(_by_magnitude, ">", "fmax"),
    "minmag": partial(_by_magnitude, "<", "fmin"),
    "rootn": _rootn,
    "ldexp": _ldexp,
    "ilogb": _ilogb,
    "logb": _logb,
    "nan": lambda *_: constant(math.nan, Scalar.F64),
    "add_sat": partial(_saturating, "+"),
    "sub_sat": partial(_saturating, "-"),
    "hadd": partial(_average, "&"),
    "rhadd": partial(_average, "|"),
    "mad_hi": _mad_hi,
    "mad_sat": _mad_sat,
    "upsample": _upsample,
}
_TESTS: dict[str, Formula] = {
    "isordered": lambda x, y: all_of([binary("==", x, x), binary("==", y, y)]),
    "islessgreater": lambda x, y: any_of([binary("<", x, y), binary(">", x, y)]),
}
# The second result goes where the last argument points.
_PAIRS: dict[str, Callable[..., tuple[Expr, Expr]]] = {
    "frexp": _frexp,
    "modf": _modf,
    "fract": _fract,
    "remquo": _remquo,
    "lgamma_r": _lgamma_r,
}


def _formula(call: Call) -> Value:
    return by_lane(call, partial(_FORMULAS[call.name], call.context.cheap), call.cheap())


def _test(call: Call) -> Value:
    sign = "-" if isinstance(call.result, VectorOf) else "+"
    return by_lane(call, lambda *row: unary(sign, _TESTS[call.name](*row)), call.cheap())


def _pair(call: Call) -> Value:
    context, (*given, _) = call.context, call.values
    rows = zip(*(numbers(map_value(value, context.cheap)) for value in given), strict=True)
    pairs = [tuple(map(context.saved, _PAIRS[call.name](context.cheap, *row))) for row in rows]
    first, second = zip(*pairs, strict=True) if isinstance(call.result, VectorOf) else pairs[0]
    places.write(context, call.target(len(given)), second)
    result: Value = first
    return result


BY_PATTERN: dict[str, Callable[[Call], Value]] = {
    "|".join(_FORMULAS): _formula,
    "|".join(_TESTS): _test,
    "|".join(_PAIRS): _pair,
}
