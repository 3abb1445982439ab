"""The config's arithmetic, such as `(N + 255) / 256`: C's rules, on 64-bit integers and doubles."""

import math
import operator
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from graphlib import TopologicalSorter
from typing import Any, cast

from tilewright.diagnostics import ConfigError
from tilewright.problem.syntax import Node, Operation, names_of, parse
from tilewright.problem.syntax import Number as Number

BLANK = "FILL_IN"  # what `tilewright init` writes where it can't tell
_CONSTANTS: dict[str, Number] = {"inf": math.inf, "nan": math.nan}


def evaluate(text: str, names: Mapping[str, Number]) -> Number:
    """The value as C would have it: `7 / 2` is 3 and `7 / 2.0` is 3.5."""
    return _value(
        parse(text),
        text,
        ChainMap(cast(dict[str, Number], names), _CONSTANTS),
        lambda number: number,
    )


def evaluate_integer(text: str, names: Mapping[str, Number]) -> int:
    """The value of a size. Every operand must be whole, and `1e6` counts as an integer."""

    def whole(number: Number) -> int:
        if isinstance(number, float) and not number.is_integer():
            raise ConfigError(f"`{text}` must be a whole number, but it involves {number}")
        return int(number)

    return int(_value(parse(text), text, names, whole))


def number_in(text: str) -> Number | None:
    """The value of a constant expression; None for any other text."""
    try:
        return evaluate(text, {})
    except ConfigError:
        return None


def names_in(text: str) -> set[str]:
    return names_of(parse(text))


def in_order(formulas: Mapping[str, str]) -> list[str]:
    """Their names, each after those that it uses. A stored spec has its keys sorted by name."""
    order = TopologicalSorter({name: sorted(names_in(text)) for name, text in formulas.items()})
    return [name for name in order.static_order() if name in formulas]


def to_c(text: str, spellings: Mapping[str, str], form: str = "({left} {symbol} {right})") -> str:
    """What `evaluate_integer` computes, as C. `spellings` has a 64-bit C operand for each name."""

    def spell(node: Node) -> str:
        if isinstance(node, Operation):
            return form.format(left=spell(node.left), symbol=node.symbol, right=spell(node.right))
        return spellings[node] if isinstance(node, str) else f"{int(node)}LL"

    return spell(parse(text))


def nearest(name: str, choices: Iterable[str], *, or_all: bool = True) -> str:
    """A hint for a misspelt name: the closest valid one, or else all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean `{by_folded[close[0]]}`?"
    return f"The choices are: {', '.join(by_folded.values())}." if by_folded and or_all else ""


def _value(
    node: Node, text: str, names: Mapping[str, Number], leaf: Callable[[Number], Number]
) -> Number:
    if isinstance(node, str):
        if node == BLANK:
            raise ConfigError(f"this blank, {BLANK}, still has to be filled in")
        if node not in names:
            known = names.keys() - _CONSTANTS.keys()
            cause = f"`{text}` uses `{node}`, which is not under `scalars`"
            raise ConfigError(cause, hint=nearest(node, sorted(known)))
        return leaf(names[node])
    if not isinstance(node, Operation):
        return leaf(node)
    left, right = (_value(side, text, names, leaf) for side in (node.left, node.right))
    if node.symbol in "/%" and right == 0:
        raise ConfigError(f"`{text}` divides by zero")
    if node.symbol not in "+-*/" and (isinstance(left, float) or isinstance(right, float)):
        raise ConfigError(f"`{text}` needs integers on both sides of `{node.symbol}`")
    if node.symbol in ("<<", ">>") and not 0 <= right < 64:
        raise ConfigError(f"`{text}` shifts by {right}, which is not from 0 to 63")
    result = _OPERATIONS[node.symbol](left, right)
    if isinstance(result, int) and not -(2**63) <= result < 2**63:
        raise ConfigError(f"`{text}` overflows 64 bits")
    return result


def _divide(left: Number, right: Number) -> Number:
    if isinstance(left, float) or isinstance(right, float):
        return left / right
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_OPERATIONS: dict[str, Callable[[Any, Any], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - _divide(left, right) * right,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
