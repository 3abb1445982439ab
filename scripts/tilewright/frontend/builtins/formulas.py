"""The built-in functions on numbers, as IR."""

import math
import re
from collections.abc import Callable
from functools import partial, reduce

from tilewright.frontend.lowering.arithmetic import (
    binary,
    constant,
    convert,
    promote,
    same_bits,
    select,
    top_bit,
    type_of,
    unary,
    unsigned,
)
from tilewright.ir import Call, Const, Expr, Scalar
from tilewright.ir.build import any_of
from tilewright.ir.functions import FUNCTIONS, ROUNDED_OPERATORS

Formula = Callable[..., Expr]


def apply(function: str, *arguments: Expr) -> Expr:
    promoted = tuple(map(promote, arguments))
    return Call(function, promoted, type_of(promoted[0]))


def like(model: Expr, value: float) -> Expr:
    return constant(value, type_of(model))


def total(terms: list[Expr]) -> Expr:
    return reduce(partial(binary, "+"), terms)


def _for_type(name: str, *arguments: Expr) -> Expr:
    return apply(f"f{name}" if type_of(arguments[0]).is_float else name, *arguments)


def _clamp(x: Expr, low: Expr, high: Expr) -> Expr:
    return _for_type("min", promote(_for_type("max", x, low)), promote(high))


def _multiply_add(a: Expr, b: Expr, c: Expr) -> Expr:
    return binary("+", binary("*", a, b), c)


def _reciprocal(x: Expr) -> Expr:
    return binary("/", like(x, 1), x)


def _low_24_bits(x: Expr) -> Expr:
    return binary(">>", convert(binary("<<", convert(x, Scalar.U32), 8), type_of(x)), 8)


def _high_half(a: Expr, b: Expr) -> Expr:
    size = type_of(a).size
    return apply("mulhi", a, b) if size >= 4 else binary(">>", binary("*", _word(a), b), 8 * size)


def _word(x: Expr) -> Expr:
    return convert(x, Scalar.I32 if type_of(x).is_signed else Scalar.U32)


def _bits(x: Expr) -> Expr:
    """An integer's bits, with zeros above them up to 32."""
    x = convert(x, unsigned(type_of(x)))
    return x if type_of(x).size >= 4 else _word(x)


def _leading_zeros(x: Expr) -> Expr:
    padding = 32 - 8 * type_of(x).size
    zeros = apply("clz", _bits(x))
    return binary("-", zeros, padding) if padding > 0 else zeros


def _first_set(x: Expr) -> Expr:
    lowest = binary("&", _bits(x), unary("-", _bits(x)))
    return binary("-", like(lowest, 8 * type_of(x).size), apply("clz", lowest))


def _ones(x: Expr) -> Expr:
    return apply("popcount", _bits(x))


def _trailing_zeros(x: Expr) -> Expr:
    below = binary("&", unary("~", _bits(x)), binary("-", _bits(x), 1))
    return _ones(convert(below, type_of(x)))


def _rotate(x: Expr, count: Expr) -> Expr:
    mask = 8 * type_of(x).size - 1
    left, right = binary("&", _bits(count), mask), binary("&", unary("-", _bits(count)), mask)
    return binary("|", binary("<<", _bits(x), left), binary(">>", _bits(x), right))


def _distance(a: Expr, b: Expr) -> Expr:
    return binary("-", _bits(_narrow("max", a, b)), _bits(_narrow("min", a, b)))


def _narrow(function: str, a: Expr, b: Expr) -> Expr:
    return convert(apply(function, a, b), type_of(a))


def _magnitude(x: Expr) -> Expr:
    return _for_type("abs", x) if type_of(x).is_signed else x


def _sign(x: Expr) -> Expr:
    zero_or_nan = select(binary("==", x, x), x, like(x, 0))
    negative = select(binary("<", x, 0), like(x, -1), zero_or_nan)
    return select(binary(">", x, 0), like(x, 1), negative)


def _smoothstep(low: Expr, high: Expr, x: Expr) -> Expr:
    t = _clamp(binary("/", binary("-", x, low), binary("-", high, low)), like(x, 0), like(x, 1))
    return binary("*", binary("*", t, t), binary("-", like(x, 3), binary("*", t, 2)))


def _bitselect(a: Expr, b: Expr, mask: Expr) -> Expr:
    scalar = type_of(a)
    a, b, mask = (same_bits(x, unsigned(scalar)) for x in (a, b, mask))
    mixed = binary("|", binary("&", a, unary("~", mask)), binary("&", b, mask))
    return same_bits(convert(mixed, unsigned(scalar)), scalar)


def _exp10(x: Expr) -> Expr:
    return apply("pow", like(x, 10), x)


def _powr(x: Expr, y: Expr) -> Expr:
    """exp(y log x), which is NaN in several places where `pow` is not."""
    undefined = [binary("<", x, 0)]
    if not (isinstance(y, Const) and 0 < abs(y.value) < math.inf):
        is_extreme = binary("||", binary("==", x, 0), binary("==", x, math.inf))
        undefined += [
            binary("!=", x, x),
            binary("&&", binary("==", y, 0), is_extreme),
            binary("&&", binary("==", x, 1), unary("!", binary("<", apply("fabs", y), math.inf))),
        ]
    power = apply("pow", apply("fabs", x), y)
    return select(any_of(undefined), like(power, math.nan), power)


def _scaled(x: Expr, power: Expr) -> Expr:
    """`ldexp`, by three powers of two that a double holds."""
    power = _clamp(convert(power, Scalar.I32), *(Const(n, Scalar.I32) for n in (-3000, 3000)))
    third = binary("/", power, 3)
    result = convert(x, Scalar.F64)
    for part in (binary("-", power, binary("*", third, 2)), third, third):
        bits = binary("<<", convert(binary("+", part, 1023), Scalar.I64), 52)
        result = binary("*", result, same_bits(bits, Scalar.F64))
    return result


def _named(names: str, formula: Formula) -> dict[str, Formula]:
    return dict.fromkeys(names.split(), formula)


_LIBM: dict[str, Formula] = {
    **{name: partial(apply, name) for name, row in FUNCTIONS.items() if row.libm == name},
    "rsqrt": partial(apply, "rsqrt"),
    "nearbyint": partial(apply, "rint"),
    "exp10": _exp10,
}
_APPROXIMATE: dict[str, Formula] = {
    **{name: _LIBM[name] for name in ("exp2", "exp10", "log10", "tan", "sqrt", "rsqrt")},
    **{row.libm: partial(apply, name) for name, row in FUNCTIONS.items() if name[:5] == "fast_"},
}
_ROUNDED: dict[str, Formula] = {
    **{name: partial(apply, name) for name in (*ROUNDED_OPERATORS.values(), "sqrt_rn", "rsqrt_rn")},
    "rcp_rn": lambda x: apply("div_rn", like(x, 1), x),
}

# These take their arguments in the type of the call's result, and use each once.
DIRECT: dict[str, Formula] = {
    **_LIBM,
    **{f"{name}f": formula for name, formula in _LIBM.items()},
    **{f"__{name}f": formula for name, formula in _APPROXIMATE.items()},
    **{f"{p}_{name}": f for name, f in _APPROXIMATE.items() for p in ("native", "half")},
    **{f"__{p}{name}": formula for name, formula in _ROUNDED.items() for p in "fd"},
    **_named("__fma_rn __fmaf_rn", _LIBM["fma"]),
    "native_powr": _APPROXIMATE["pow"],
    **_named("min umin llmin ullmin", partial(_for_type, "min")),
    **_named("max umax llmax ullmax", partial(_for_type, "max")),
    **_named("__fdividef fdividef native_divide half_divide", partial(binary, "/")),
    **_named("native_recip half_recip", _reciprocal),
    **_named("mad mad24", _multiply_add),
    **_named("mul_hi __mulhi __umulhi __mul64hi __umul64hi", _high_half),
    **_named("__mul24 __umul24", lambda a, b: binary("*", _low_24_bits(a), _low_24_bits(b))),
    "mul24": partial(binary, "*"),  # OpenCL leaves wider operands undefined
    "clamp": _clamp,
    "__saturatef": lambda x: _clamp(x, like(x, 0), like(x, 1)),
    "step": lambda edge, x: select(binary("<", x, edge), like(x, 0), like(x, 1)),
    "degrees": lambda x: binary("*", x, 180 / math.pi),
    "radians": lambda x: binary("*", x, math.pi / 180),
}
# Likewise, but they use some several times.
REPEATING: dict[str, Formula] = {
    "mix": lambda a, b, t: _multiply_add(binary("-", b, a), t, a),
    **_named("powr half_powr", _powr),
    "sign": _sign,
    "smoothstep": _smoothstep,
    "rotate": _rotate,
    "bitselect": _bitselect,
}
# The rest take their arguments in the types that they are declared with.
PREDICATES: dict[str, Formula] = {
    "isnan": lambda x: binary("!=", x, x),
    "isinf": lambda x: binary("==", apply("fabs", x), math.inf),
    "isfinite": lambda x: binary("<", apply("fabs", x), math.inf),
    "signbit": top_bit,
    "isnormal": lambda x: binary(
        "&&",
        binary(">=", apply("fabs", x), 2.0 ** (-1022 if type_of(x).size == 8 else -126)),
        binary("<", apply("fabs", x), math.inf),
    ),
    "isunordered": lambda a, b: binary("||", binary("!=", a, a), binary("!=", b, b)),
    "isequal": partial(binary, "=="),
    "isnotequal": partial(binary, "!="),
    "isless": partial(binary, "<"),
    "islessequal": partial(binary, "<="),
    "isgreater": partial(binary, ">"),
    "isgreaterequal": partial(binary, ">="),
}
CONVERTING: dict[str, Formula] = {
    **_named("abs labs llabs", _magnitude),
    **_named("popcount popcountl popcountll __popc __popcll", _ones),
    **_named("clz clzl clzll __clz __clzll", _leading_zeros),
    **_named("ffs ffsl ffsll __ffs __ffsll", _first_set),
    **_named("ctz ctzl ctzll", _trailing_zeros),
    **{f"{p}{n}{f}": _LIBM[n] for n in ("rint", "round") for p in ("l", "ll") for f in ("", "f")},
    **_named("ldexp ldexpf scalbn scalbnf", _scaled),
    "abs_diff": _distance,
    **_named("__sad __usad", lambda a, b, c: binary("+", _distance(a, b), c)),
}

_ROUNDINGS = {
    "rn": "rint",
    "rte": "rint",
    "rd": "floor",
    "rtn": "floor",
    "ru": "ceil",
    "rtp": "ceil",
}
_CONVERSION = re.compile(r"convert_[a-z]+\d*(_sat)?(?:_(rt[ezpn]))?|__[a-z]+2[a-z]+()_(r[nzdu])")


def conversion(name: str, result: Scalar) -> Formula | None:
    """`convert_int4_sat_rte`, `__float2int_rn`, `as_float`, `__int_as_float` and their kin."""
    if re.fullmatch(r"(__[a-z]+_)?as_[a-z]+\d*", name):
        return lambda x: same_bits(x, result)
    found = _CONVERSION.fullmatch(name)
    if not found:
        return None
    rounding = _ROUNDINGS.get(found[2] or found[4])
    if result.is_float:
        return (lambda x: x) if rounding == "rint" or not (found[2] or found[4]) else None
    saturates = bool(found[1] or found[4])  # CUDA's always do

    def formula(x: Expr) -> Expr:
        if rounding and type_of(x).is_float:
            x = apply(rounding, x)
        # PTX converts NaN to the top bit alone, unless both types have 32 bits.
        is_wide = found[4] and 8 in (type_of(x).size, result.size)
        of_nan = 1 << (8 * result.size - 1) if is_wide else 0
        return _saturated(x, result, of_nan) if saturates else x

    return formula


def _saturated(x: Expr, result: Scalar, of_nan: int) -> Expr:
    source, (low, high) = type_of(x), result.limits
    inside = convert(x, result)
    if source.is_float:
        inside = select(binary("==", x, x), inside, constant(of_nan, result))
    if source.is_float or source.limits[1] > high:
        inside = select(binary(">=", x, high), constant(high, result), inside)
    if source.is_float or source.limits[0] < low:
        inside = select(binary("<=", x, low), constant(low, result), inside)
    return inside
