"""Evaluates an expression at many points at once, by C's rules on 64-bit integers and doubles."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilewright.diagnostics import ConfigError
from tilewright.problem.syntax import Node, Operation

Column = NDArray[Any]  # with no axis where it is the same at every point

_DEFINED = np.array(True)
_ON_INTEGERS = {"%", "<<", ">>", "&", "|", "^"}
_MAY_OVERFLOW: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "<<": lambda left, right: left * 2.0**right,
}
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    **_MAY_OVERFLOW,
    "/": np.divide,
    "%": np.fmod,
    "<<": np.left_shift,
    ">>": np.right_shift,
    "&": np.bitwise_and,
    "|": np.bitwise_or,
    "^": np.bitwise_xor,
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "min": np.minimum,
    "max": np.maximum,
    "fmod": np.fmod,
    "pow": np.float_power,
    "abs": lambda value, _: np.abs(value),
    "floor": lambda value, _: np.floor(value),
    "ceil": lambda value, _: np.ceil(value),
}


def evaluate_columns(node: Node, text: str, columns: Mapping[str, Any]) -> tuple[Column, Column]:
    """The values, and where they are defined: not after a division by zero or a wild shift."""

    def number(operand: Node) -> tuple[Column, Column]:
        values, defined = walk(operand)
        if values.dtype.kind == "O":
            raise ConfigError(f"`{text}` uses text as a number: text takes only == and !=")
        return values, defined

    def walk(node: Node) -> tuple[Column, Column]:
        match node:
            case Operation("?", test, Operation(":", then, otherwise)):
                (holds, defined), (first, in_first) = number(test), number(then)
                second, in_second = number(otherwise)
                defined = defined & np.where(holds, in_first, in_second)
                return np.where(holds, first, second), defined
            case Operation("&&" | "||" as symbol, left, right):
                (first, defined), (second, in_second) = number(left), number(right)
                settled = (first != 0) == (symbol == "||")
                return np.where(settled, first != 0, second != 0), defined & (settled | in_second)
            case Operation(symbol, left, right):
                operand = walk if symbol in ("==", "!=") else number
                (first, in_first), (second, in_second) = operand(left), operand(right)
                values, defined = _apply(symbol, _widened(first), _widened(second), text)
                return np.asarray(values), defined & in_first & in_second
            case str() if not node.isidentifier():
                return np.array(node[1:-1], dtype=object), _DEFINED
        leaf = columns[node] if isinstance(node, str) else node
        if isinstance(leaf, int) and not -(2**63) <= leaf < 2**63:
            raise ConfigError(f"`{text}` overflows 64 bits")
        return np.asarray(leaf), _DEFINED

    with np.errstate(all="ignore"):
        values, defined = number(node)
    return _widened(values), defined


def _widened(values: Column) -> Column:
    return values.astype(np.int64, copy=False) if values.dtype.kind in "biu" else values


def _apply(symbol: str, left: Column, right: Column, text: str) -> tuple[Column, Column]:
    whole = left.dtype.kind == right.dtype.kind == "i"
    if symbol in _ON_INTEGERS and not whole:
        raise ConfigError(f"`{text}` needs integers on both sides of `{symbol}`")
    defined = _DEFINED
    if symbol in ("/", "%", "fmod", "<<", ">>"):
        defined = (right >= 0) & (right < 64) if symbol in ("<<", ">>") else right != 0
        right = right if defined.all() else np.where(defined, right, 1)
    if whole and symbol in _MAY_OVERFLOW and _overflows(symbol, left, right):
        raise ConfigError(f"`{text}` overflows 64 bits")
    if whole and symbol == "/":
        return (left - np.fmod(left, right)) // right, defined
    return _OPERATIONS[symbol](left, right), defined


def _overflows(symbol: str, left: Column, right: Column) -> bool:
    if not left.size or not right.size:
        return False
    rough = _MAY_OVERFLOW[symbol]
    ends = [np.array([side.min(), side.max()], dtype=float) for side in (left, right)]
    if abs(rough(ends[0][:, None], ends[1])).max() < 2**63:
        return False
    return bool(abs(rough(left.astype(float), right)).max() >= 2**63)
