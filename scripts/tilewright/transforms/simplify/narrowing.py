"""Does in floats what a stray constant made double, where the result is the very same.

    (float)((double)x * 0.5)     becomes     x * 0.5f

A double has more than twice the digits of a float. So one operation on two floats gives the same
float whether it is rounded to a double on the way or not (Figueroa, 1995).
"""

import numpy as np

from tilewright.ir import COMPARISONS, Binary, Call, Cast, Const, Expr, Scalar, Unary

_EXACT = ("fabs", "fmin", "fmax", "floor", "ceil", "trunc", "rint", "round", "copysign")


def in_floats(expr: Expr) -> Expr:
    """Changes only the outermost operation."""
    match expr:
        case Cast(Binary("+" | "-" | "*" | "/" as op, left, right), Scalar.F32):
            return _binary(op, left, right) or expr
        case Cast(Call("sqrt", (square,)), Scalar.F32) if single := _as_float(square):
            return Call("sqrt", (single,), Scalar.F32)
        case Cast(operand, Scalar.F32):
            return _as_float(operand) or expr
        case Binary(op, left, right) if op in COMPARISONS:
            return _binary(op, left, right) or expr
    return expr


def _binary(op: str, left: Expr, right: Expr) -> Expr | None:
    first, second = _as_float(left), _as_float(right)
    return Binary(op, first, second) if first and second else None


def _as_float(expr: Expr) -> Expr | None:
    """A float that always has the value of this double."""
    match expr:
        case Cast(operand, Scalar.F64) if operand.type is Scalar.F32:
            return operand
        case Const(value, Scalar.F64):
            with np.errstate(all="ignore"):
                return Const(value, Scalar.F32) if float(np.float32(value)) == value else None
        case Unary("-", operand) if single := _as_float(operand):
            return Unary("-", single)
        case Call(function, arguments, Scalar.F64) if function in _EXACT:
            singles = tuple(filter(None, map(_as_float, arguments)))
            return Call(function, singles, Scalar.F32) if len(singles) == len(arguments) else None
    return None
