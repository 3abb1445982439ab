"""Evaluates expressions on NumPy values, with C's wrap-around and its rounding of quotients.

This serves constant folding, estimates and the choice of test data. It is never the reference that
checks a variant, which must not share the compiler's mistakes.
"""

from collections.abc import Callable, Container, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tilewright.ir.build import scalar_of
from tilewright.ir.expressions import (
    Address,
    Binary,
    Call,
    Const,
    Expr,
    LaunchValue,
    Load,
    Select,
    Size,
    Unary,
    Var,
)
from tilewright.ir.walk import operands

Values = NDArray[Any]


def _quotient(left: Values, right: Values) -> Any:
    return left / right if left.dtype.kind == "f" else (left - np.fmod(left, right)) // right


_UNARY = {"-": np.negative, "~": np.invert, "!": np.logical_not}
# Binary operators and built-in functions.
ROUTINES: dict[str, Callable[..., Any]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": _quotient, "%": np.fmod},
    **{"&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor},
    **{"<<": np.left_shift, ">>": np.right_shift, "&&": np.logical_and, "||": np.logical_or},
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
    **{"==": np.equal, "!=": np.not_equal, "min": np.minimum, "max": np.maximum},
    **{"abs": np.abs, "fabs": np.abs, "fmin": np.fmin, "fmax": np.fmax},
    **{"sqrt": np.sqrt, "exp": np.exp, "log": np.log, "pow": np.power},
}


def is_static(expr: Expr, variables: Container[str], tables: Container[str]) -> bool:
    """Whether `evaluate`, given these, finds exactly what every target would."""
    match expr:
        case Var(name):
            return name in variables
        case Load(array) if array not in tables:
            return False
        case Call(function) if function not in ("min", "max"):
            return False
        case Size() | LaunchValue() | Address():
            return False
    parts_are = all(is_static(operand, variables, tables) for operand in operands(expr))
    return parts_are and not scalar_of(expr.type).is_storage


def evaluate(
    expr: Expr, variables: Mapping[str, ArrayLike], tables: Mapping[str, Values]
) -> Values:
    """Arrays broadcast. Both sides of a choice are evaluated, so what C leaves undefined, such as
    a division by zero or an index beyond a table, gives some value and never an error."""

    def visit(node: Expr) -> Values:
        match node:
            case Const(value):
                return _as_type_of(node, value)
            case Var(name):
                return _as_type_of(node, variables[name])
            case Load(array, index):
                return _as_type_of(
                    node, tables[array].take(visit(index).astype(np.int64), mode="clip")
                )
        return evaluate_node(node, *map(visit, operands(node)))

    with np.errstate(all="ignore"):
        return visit(expr)


def evaluate_node(node: Expr, *given: ArrayLike) -> Values:
    """An operator, function, choice or conversion, from its operands' values."""
    parts = list(map(_as_type_of, operands(node), given))
    match node:
        case Unary(op):
            return _as_type_of(node, _UNARY[op](*parts))
        case Binary(op) | Call(op):
            return _as_type_of(node, ROUTINES[op](*parts))
        case Select():
            return _as_type_of(node, np.where(*parts))
    return _as_type_of(node, *parts)


def _as_type_of(expr: Expr, values: ArrayLike) -> Values:
    return np.asarray(values).astype(scalar_of(expr.type).value, copy=False)
