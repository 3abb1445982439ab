"""The config's arithmetic, such as `(N + 255) / 256`: C's rules, on 64-bit integers and doubles."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from tilewright.diagnostics import ConfigError

BLANK = "FILL_IN"  # what `tilewright init` writes where it can't tell
MAX_TOKENS = 200  # which also bounds the nesting

Number = int | float

_TOKEN = re.compile(
    r"\s*(0[xX][0-9a-fA-F]+|(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[A-Za-z_]\w*|<<|>>|\S)",
    re.ASCII,
)
_CONSTANTS = {"inf": math.inf, "nan": math.nan}
_LEVELS = [["|"], ["^"], ["&"], ["<<", ">>"], ["+", "-"], ["*", "/", "%"]]
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}


@dataclass(frozen=True)
class _Operation:
    symbol: str
    left: "_Node"
    right: "_Node"


_Node = _Operation | str | Number


def evaluate(text: str, names: Mapping[str, Number]) -> Number:
    """The value as C would have it: `7 / 2` is 3 and `7 / 2.0` is 3.5."""
    return _value(_parse(text), text, _CONSTANTS | dict(names), lambda number: number)


def evaluate_integer(text: str, names: Mapping[str, Number]) -> int:
    """The value of a size. Every operand must be whole, and `1e6` counts as an integer."""

    def whole(number: Number) -> int:
        if isinstance(number, float) and not number.is_integer():
            raise ConfigError(f"`{text}` must be a whole number, but it involves {number}")
        return int(number)

    return int(_value(_parse(text), text, names, whole))


def names_in(text: str) -> set[str]:
    def names(node: _Node) -> set[str]:
        if isinstance(node, _Operation):
            return names(node.left) | names(node.right)
        return {node} if isinstance(node, str) else set()

    return names(_parse(text))


def to_c(text: str, spellings: Mapping[str, str], form: str = "({left} {symbol} {right})") -> str:
    """What `evaluate_integer` computes, as C. `spellings` has a 64-bit C operand for each name."""

    def spell(node: _Node) -> str:
        if isinstance(node, _Operation):
            return form.format(left=spell(node.left), symbol=node.symbol, right=spell(node.right))
        return spellings[node] if isinstance(node, str) else f"{int(node)}LL"

    return spell(_parse(text))


def nearest(name: str, choices: Iterable[str], *, or_all: bool = True) -> str:
    """A hint for a misspelt name: the closest valid one, or else all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean `{by_folded[close[0]]}`?"
    return f"The choices are: {', '.join(by_folded.values())}." if by_folded and or_all else ""


@lru_cache(maxsize=1024)
def _parse(text: str) -> _Node:
    tokens: list[str] = _TOKEN.findall(text.strip())
    if len(tokens) > MAX_TOKENS:
        raise ConfigError(f"`{text[:40]}...` is too long: the limit is {MAX_TOKENS} tokens")
    tokens = ["", *reversed(tokens)]  # taken from the end; the empty one ends the text

    def unexpected(token: str) -> ConfigError:
        found = f"`{token}` is unexpected" if token else "it ends too early"
        operators = " ".join(_PRECEDENCE)
        hint = f"An expression has numbers, names of scalars, parentheses and {operators} ~"
        return ConfigError(f"`{text}` is not an expression: {found}", hint=hint)

    def operand() -> _Node:
        token = tokens.pop()
        if token in ("-", "+", "~"):
            return _Operation("^", -1, operand()) if token == "~" else _signed(token, operand())
        if token == "(":
            return closed_by(")")
        if token.isidentifier():
            return token
        if re.match(r"\.?[0-9]", token):
            return _literal(token)
        raise unexpected(token)

    def chain(lowest: int) -> _Node:
        node = operand()
        while _PRECEDENCE.get(tokens[-1], -1) >= lowest:
            symbol = tokens.pop()
            node = _Operation(symbol, node, chain(_PRECEDENCE[symbol] + 1))
        return node

    def closed_by(closer: str) -> _Node:
        node = chain(0)
        if (token := tokens.pop()) != closer:
            raise unexpected(token)
        return node

    return closed_by("")


def _signed(sign: str, node: _Node) -> _Node:
    if sign == "+":
        return node
    return -node if isinstance(node, int | float) else _Operation("*", -1, node)


def _literal(token: str) -> Number:
    digits = token.replace("_", "").lower()
    if len(digits) > 64:
        raise ConfigError(f"the number {token[:20]}... has too many digits")
    if digits.startswith("0x"):
        return int(digits, 16)
    if not digits.isdigit():
        return float(digits)
    if digits.startswith("0") and len(digits) > 1:
        raise ConfigError(
            f"`{token}` could be octal or decimal",
            hint="Write numbers with no leading zero or comma.",
        )
    return int(digits)


def _value(
    node: _Node, text: str, names: Mapping[str, Number], leaf: Callable[[Number], Number]
) -> Number:
    if isinstance(node, str):
        if node == BLANK:
            raise ConfigError(f"this blank, {BLANK}, still has to be filled in")
        if node not in names:
            known = names.keys() - _CONSTANTS.keys()
            cause = f"`{text}` uses `{node}`, which is not under `scalars`"
            raise ConfigError(cause, hint=nearest(node, sorted(known)))
        return leaf(names[node])
    if not isinstance(node, _Operation):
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
