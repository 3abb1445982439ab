"""CUDA's video functions, which work on each half or byte of a word.

__vaddus4(a, b)     adds four unsigned bytes, and saturates each sum
"""

import re
from functools import partial

from tilewright.frontend.builtins.call import Call
from tilewright.frontend.builtins.formulas import Formula, apply, like, total
from tilewright.frontend.lowering.arithmetic import (
    binary,
    convert,
    joined,
    pieces_of,
    promote,
    select,
    unary,
)
from tilewright.frontend.memory.values import Value, number
from tilewright.ir import Expr, Scalar

_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _distance(x: Expr, y: Expr) -> Expr:
    return apply("abs", binary("-", x, y))


def _average(x: Expr, y: Expr) -> Expr:
    """A half goes away from zero."""
    both = binary("+", x, y)
    return binary(">>", binary("+", both, binary(">=", both, 0)), 1)


def _flag(op: str, flag: int, x: Expr, y: Expr) -> Expr:
    return select(binary(op, x, y), like(x, flag), like(x, 0))


_OF_PARTS: dict[str, Formula] = {
    **{name: partial(apply, name) for name in ("abs", "min", "max")},
    **{f"set{name}": partial(_flag, op, 1) for name, op in _RELATIONS.items()},
    **{f"cmp{name}": partial(_flag, op, -1) for name, op in _RELATIONS.items()},
    **dict.fromkeys(("absdiff", "sad"), _distance),
    "neg": partial(unary, "-"),
    "add": partial(binary, "+"),
    "sub": partial(binary, "-"),
    "avg": _average,
    "hadd": lambda x, y: binary(">>", binary("+", x, y), 1),
}
NAME = rf"__v({'|'.join(_OF_PARTS)})([su]?)(s?)([24])"


def lower(call: Call) -> Value:
    found = re.fullmatch(NAME, call.name)
    assert found
    name, sign, saturates, count = found.groups()
    part = Scalar[f"{'U' if sign == 'u' else 'I'}{32 // int(count)}"]
    words = (map(promote, pieces_of(number(word), part)) for word in call.cheap())
    results = [_OF_PARTS[name](*parts) for parts in zip(*words, strict=True)]
    if name == "sad":
        return convert(total(results), Scalar.U32)
    if saturates:
        low, high = (like(results[0], limit) for limit in part.limits)
        results = [apply("max", apply("min", result, high), low) for result in results]
    return joined([convert(result, part) for result in results], Scalar.U32)
