"""Parses the config's expressions, which are C's."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, reduce

from tilewright.diagnostics import ConfigError

MAX_TOKENS = 4000  # The guards of tuned code are the longest.
MAX_DEPTH = 200  # of operations on the results of others
_MOST_SIDE_BY_SIDE = 8 * MAX_TOKENS  # A constraint's `a < b < c` repeats `b`, which may be nested.

Number = int | float

_TOKEN = re.compile(
    r"\s*(0[xX][0-9a-fA-F]+|(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[A-Za-z_]\w*"
    r"""|"[^"]*"|'[^']*'|<<|>>|//|\*\*|[<>=!]=|&&|\|\||\S)""",
    re.ASCII,
)


def levels_of(text: str) -> dict[str, int]:
    """Each operator's precedence, from a list of them with the loosest first."""
    return {symbol: level for level, own in enumerate(text.split(";")) for symbol in own.split()}


_PRECEDENCE = levels_of("||;&&;|;^;&;== !=;< <= > >=;<< >>;+ -;* / %")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_TESTS = {"||", "&&", *COMPARISONS}
_ARITHMETIC = {symbol: level for symbol, level in _PRECEDENCE.items() if symbol not in _TESTS}
EXTREMES = ("min", "max")  # the functions that any expression may use
_MANY = range(2, MAX_TOKENS)
FUNCTIONS = {
    **dict.fromkeys(("abs", "floor", "ceil"), range(1, 2)),
    **dict.fromkeys(("fmod", "pow"), range(2, 3)),
    **dict.fromkeys(EXTREMES, _MANY),
}  # how many arguments each takes


@dataclass(frozen=True)
class Operation:
    """A function of one argument has 0 on its right. `c ? a : b` is `c ? (a : b)`."""

    symbol: str
    left: "Node"
    right: "Node"


Node = Operation | str | Number  # a str is a name, or text in its quotes


def names_of(node: Node) -> set[str]:
    if isinstance(node, Operation):
        return names_of(node.left) | names_of(node.right)
    return {node} if isinstance(node, str) and node.isidentifier() else set()


@lru_cache(maxsize=1024)
def parse(text: str, *, conditions: bool = False) -> Node:
    """With `conditions`, also comparisons, `&& || ! ?:`, quoted text and `FUNCTIONS`."""
    parser = Parser(text, conditions)
    (node,) = shallow(text, lambda: [parser.closed_by("")])
    return node


def parse_range(text: str) -> tuple[Node, Node, Node] | None:
    """The start, end and step of `range(...)`; None for any other text."""
    if not re.match(r"\s*range\s*\(", text):
        return None
    parser = Parser(text, conditions=True)
    parser.expect("range")
    bounds = shallow(text, lambda: parser.arguments("range", range(1, 4)))
    parser.expect("")
    start, end, step, *_ = [0, *bounds, 1] if len(bounds) == 1 else [*bounds, 1]
    return start, end, step


def shallow(text: str, read: Callable[[], list[Node]]) -> list[Node]:
    with suppress(RecursionError):
        level = nodes = read()
        for _ in range(MAX_DEPTH + 1):
            level = [side for n in level if isinstance(n, Operation) for side in (n.left, n.right)]
            if not level:
                return nodes
            if len(level) > _MOST_SIDE_BY_SIDE:
                break
    raise ConfigError(f"`{text[:40]}...` is too deep: the limit is {MAX_DEPTH} operations")


class Parser:
    def __init__(self, text: str, conditions: bool) -> None:
        tokens: list[str] = _TOKEN.findall(text.strip())
        if len(tokens) > MAX_TOKENS:
            raise ConfigError(f"`{text[:40]}...` is too long: the limit is {MAX_TOKENS} tokens")
        self.text, self.conditions = text, conditions
        self.precedence = _PRECEDENCE if conditions else _ARITHMETIC
        self.tokens = ["", *reversed(tokens)]  # taken from the end; the empty one ends the text

    def closed_by(self, closer: str) -> Node:
        node = self.choice()
        self.expect(closer)
        return node

    def expect(self, wanted: str) -> None:
        if (token := self.tokens.pop()) != wanted:
            raise self.unexpected(token)

    def arguments(self, function: str, counts: range) -> list[Node]:
        self.expect("(")
        found = [self.choice()]
        while self.takes(","):
            found.append(self.choice())
        self.expect(")")
        if len(found) not in counts:
            raise ConfigError(f"`{self.text}`: `{function}` can't take {len(found)} argument(s)")
        return found

    def takes(self, token: str) -> bool:
        return self.tokens[-1] == token and bool(self.tokens.pop())

    def choice(self) -> Node:
        node = self.chain(0)
        if self.conditions and self.takes("?"):
            return Operation("?", node, Operation(":", self.closed_by(":"), self.choice()))
        return node

    def chain(self, lowest: int) -> Node:
        node = self.operand()
        while self.precedence.get(self.tokens[-1], -1) >= lowest:
            node = self.extended(node)
        return node

    def extended(self, left: Node) -> Node:
        """With the operator that comes next, and its right side."""
        symbol = self.tokens.pop()
        return Operation(symbol, left, self.chain(self.precedence[symbol] + 1))

    def operand(self) -> Node:
        token = self.tokens.pop()
        if token == "~":
            return Operation("^", -1, self.operand())
        if token in ("-", "+"):
            return _signed(token, self.operand())
        if token == "(":
            return self.closed_by(")")
        if self.conditions:
            if token == "!":
                return Operation("==", self.operand(), 0)
            if len(token) > 1 and token[0] in "\"'":
                return token
        is_function = token in (FUNCTIONS if self.conditions else EXTREMES)
        if is_function and self.tokens[-1] == "(":
            first, *rest = self.arguments(token, FUNCTIONS[token])
            return reduce(lambda left, right: Operation(token, left, right), rest or [0], first)
        if token.isidentifier():
            return token
        if re.match(r"\.?[0-9]", token):
            return _literal(token)
        raise self.unexpected(token)

    def unexpected(self, token: str) -> ConfigError:
        found = f"`{token}` is unexpected" if token else "it ends too early"
        return ConfigError(f"`{self.text}` is not an expression: {found}", hint=self.hint())

    def hint(self) -> str:
        operators = " ".join([*self.precedence, "~"])
        if self.conditions:
            operators += f" ! ?: as in C, and {', '.join(FUNCTIONS)}."
        return f"An expression has numbers, names of scalars, parentheses and {operators}"


def _signed(sign: str, node: Node) -> Node:
    if sign == "+":
        return node
    return -node if isinstance(node, int | float) else Operation("*", -1, node)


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
