"""Conversions to a floating type that round in a given direction.

The nearest value is right, or else its neighbour is, whose bits differ from its own by one.
"""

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
from tilewright.frontend.lowering.context import Context
from tilewright.ir import Expr, Scalar
from tilewright.ir.build import all_of, any_of


def rounded(context: Context, x: Expr, scalar: Scalar, mode: str) -> Expr:
    """`mode` is OpenCL's `rtz`, `rtp` or `rtn`. Any other is to the nearest."""
    if mode not in ("rtz", "rtp", "rtn"):
        return convert(x, scalar)
    x = context.cheap(x)
    nearest = context.saved(convert(x, scalar), "nearest")
    is_above, is_below = _sides(promote(nearest), x)
    is_negative = context.saved(top_bit(nearest), "is_negative")
    is_wrong = {"rtp": is_below, "rtn": is_above, "rtz": select(is_negative, is_below, is_above)}
    inwards, outwards = constant(-1, Scalar.I32), constant(1, Scalar.I32)
    step = {
        "rtp": select(is_negative, inwards, outwards),
        "rtn": select(is_negative, outwards, inwards),
        "rtz": inwards,
    }
    bits = same_bits(nearest, unsigned(scalar))
    moved = binary("+", bits, select(is_wrong[mode], step[mode], constant(0, Scalar.I32)))
    return same_bits(convert(moved, unsigned(scalar)), scalar)


def _sides(nearest: Expr, x: Expr) -> tuple[Expr, Expr]:
    """Whether `nearest` is above `x`, and whether below. It may lie past an integer's range."""
    back = convert(nearest, type_of(x))
    if type_of(x).is_float:
        return binary(">", nearest, x), binary("<", nearest, x)
    is_past = binary(">=", nearest, float(type_of(x).limits[1] + 1))
    is_above = any_of([is_past, binary(">", back, x)])
    return is_above, all_of([unary("!", is_past), binary("<", back, x)])
