"""The config's arithmetic, such as `(N + 255) / 256`: C's rules, on 64-bit integers and doubles.

An expression is evaluated at one point, on Python numbers, or at many at once, on NumPy columns.
"""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from graphlib import TopologicalSorter
from typing import Any

from tilewright.diagnostics import ConfigError
from tilewright.problem.syntax import EXTREMES, Node, Operation, names_of, parse
from tilewright.problem.syntax import Number as Number

BLANK = "FILL_IN"  # what `tilewright init` writes where it can't tell
_CONSTANTS: dict[str, Number] = {"inf": math.inf, "nan": math.nan}

_ON_INTEGERS = {"%", "<<", ">>", "&", "|", "^"}
_MAY_OVERFLOW: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul},
    "<<": lambda left, right: left * 2.0**right,
    "**": operator.pow,
}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **_MAY_OVERFLOW,
    **{
        "/": operator.truediv,
        "//": operator.floordiv,
        "<<": operator.lshift,
        ">>": operator.rshift,
    },
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
_NUMPY_NAMES = {"min": "minimum", "max": "maximum", "pow": "float_power"}


def evaluate(text: str, names: Mapping[str, Number]) -> Number:
    """The value as C would have it: `7 / 2` is 3 and `7 / 2.0` is 3.5."""
    value: Number = _Evaluator(text, lambda leaf: _look_up(leaf, text, names)).value(parse(text))
    return value


def evaluate_integer(text: str, names: Mapping[str, Number]) -> int:
    """The value of a size. Every operand must be whole, and `1e6` counts as an integer."""

    def whole(leaf: str | Number) -> int:
        number = _look_up(leaf, text, names, constants={})
        if isinstance(number, float) and not number.is_integer():
            raise ConfigError(f"`{text}` must be a whole number, but it involves {number}")
        return int(number)

    return int(_Evaluator(text, whole).value(parse(text)))


def sides_of_limit(text: str) -> tuple[str, str]:
    """A limit on the sizes is written `lesser <= greater`."""
    lesser, _, greater = text.partition(" <= ")
    return lesser, greater


def is_within(limit: str, names: Mapping[str, Number]) -> bool:
    """Not where a side overflows or divides by zero."""
    with suppress(ConfigError):
        lesser, greater = (evaluate_integer(side, names) for side in sides_of_limit(limit))
        return lesser <= greater
    return False


def behind(names: Iterable[str], formulas: Mapping[str, str]) -> set[str]:
    """`names`, and all that they are worked out from."""
    found = set(names)
    for name in reversed(in_order(formulas)):
        found |= names_in(formulas[name]) if name in found else set()
    return found


def evaluate_columns(node: Node, text: str, columns: Mapping[str, Any]) -> tuple[Any, Any]:
    """The values, and where they are defined: not after a division by zero or a wild shift.

    Each is a NumPy array, with no axis where it is the same at every point.
    """
    import numpy as np  # It would slow every start.

    def column(leaf: str | Number) -> Any:
        if isinstance(leaf, str) and not leaf.isidentifier():
            return np.array(leaf[1:-1], dtype=object)
        values = columns[leaf] if isinstance(leaf, str) else leaf
        if _is_too_wide(values):
            raise ConfigError(f"`{text}` overflows 64 bits")
        return np.asarray(values)

    evaluator = _Evaluator(text, column, np)
    with np.errstate(all="ignore"):
        return _widened(evaluator.number(node, True)), np.asarray(evaluator.defined)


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


def to_c(text: str, spellings: Mapping[str, str], operation: Callable[[str, str, str], str]) -> str:
    """What `evaluate_integer` computes, as C. `spellings` has a 64-bit C operand for each name."""

    def spell(node: Node) -> str:
        if isinstance(node, Operation):
            return operation(node.symbol, spell(node.left), spell(node.right))
        return spellings[node] if isinstance(node, str) else f"{int(node)}LL"

    return spell(parse(text))


def nearest(name: str, choices: Iterable[str], *, or_all: bool = True) -> str:
    """A hint for a misspelt name: the closest valid one, or else all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean `{by_folded[close[0]]}`?"
    return f"The choices are: {', '.join(by_folded.values())}." if by_folded and or_all else ""


def _look_up(
    leaf: str | Number,
    text: str,
    names: Mapping[str, Number],
    constants: Mapping[str, Number] = _CONSTANTS,
) -> Number:
    if not isinstance(leaf, str):
        return leaf
    if leaf == BLANK:
        raise ConfigError(f"this blank, {BLANK}, still has to be filled in")
    if leaf not in names and leaf not in constants:
        cause = f"`{text}` uses `{leaf}`, which is not under `scalars`"
        raise ConfigError(cause, hint=nearest(leaf, sorted(names.keys() - _CONSTANTS.keys())))
    return names[leaf] if leaf in names else constants[leaf]


@dataclass(slots=True)
class _Evaluator:
    """An undefined operation is an error at one point, and among many clears `defined` there."""

    text: str
    leaf: Callable[[str | Number], Any]
    np: Any = None  # NumPy, if the leaves are columns; only those have conditions and functions
    defined: Any = True

    def value(self, node: Node, reached: Any = True) -> Any:
        """`reached` is a mask of the points at which no condition skips the node."""
        if not isinstance(node, Operation):
            return self.leaf(node)
        symbol, left, right = node.symbol, node.left, node.right
        if symbol == "?":
            assert isinstance(right, Operation)
            holds = self.number(left, reached) != 0
            then = self.number(right.left, reached & holds)
            return self.np.where(holds, then, self.number(right.right, reached & ~holds))
        if symbol in ("&&", "||"):
            holds = self.number(left, reached) != 0
            if symbol == "&&":
                return holds & (self.number(right, reached & holds) != 0)
            return holds | (self.number(right, reached & ~holds) != 0)
        if symbol in ("and", "or"):  # As in Python, they give one of their sides.
            decides = ((first := self.number(left, reached)) != 0) == (symbol == "or")
            return self.np.where(decides, first, self.number(right, reached & ~decides))
        operand = self.number if self.np and symbol not in ("==", "!=") else self.value
        return self._apply(symbol, operand(left, reached), operand(right, reached), reached)

    def number(self, node: Node, reached: Any) -> Any:
        values = self.np.asarray(self.value(node, reached))
        if (values := self._as_truths(values)).dtype.kind == "O":
            raise ConfigError(f"`{self.text}` uses text as a number: text takes only == and !=")
        return values

    def _as_truths(self, values: Any) -> Any:
        """A macro keeps the values `true` and `false` as text."""
        if values.dtype.kind == "O" and ((values == "true") | (values == "false")).all():
            return self.np.asarray(values == "true")
        return values

    def _apply(self, symbol: str, left: Any, right: Any, reached: Any) -> Any:
        if np := self.np:
            if (left.dtype.kind == "O") != (right.dtype.kind == "O"):
                left, right = self._as_truths(left), self._as_truths(right)
            left, right = _widened(left), _widened(right)
            whole = left.dtype.kind == right.dtype.kind == "i"
        else:
            whole = not isinstance(left, float) and not isinstance(right, float)
        if symbol in ("/", "//", "%", "fmod"):
            right = self._valid(right, right != 0, reached, "divides by zero")
        if symbol in _ON_INTEGERS and not whole:
            raise ConfigError(f"`{self.text}` needs integers on both sides of `{symbol}`")
        if symbol in ("<<", ">>"):
            cause = "shifts by {}, which is not from 0 to 63"
            right = self._valid(right, (right >= 0) & (right < 64), reached, cause)
        if symbol == "**" and whole:
            if (reached & (right < 0)).any():
                raise ConfigError(f"`{self.text}` raises an integer to a negative power")
            right = np.maximum(right, 0)
        if whole and symbol in ("/", "%"):  # C rounds the quotient towards zero.
            rest = np.fmod(left, right) if np else abs(left) % abs(right) * (-1 if left < 0 else 1)
            result = rest if symbol == "%" else (left - rest) // right
        elif symbol in EXTREMES and not np:
            result = min(left, right) if symbol == "min" else max(left, right)
            result = result if whole else float(result)
        elif symbol in _OPERATORS:
            result = _OPERATORS[symbol](left, right)
        else:
            function = getattr(np, _NUMPY_NAMES.get(symbol, symbol))
            result = function(*(left, right)[: function.nin])
        if whole and (self._wraps(symbol, left, right) if np else _is_too_wide(result)):
            raise ConfigError(f"`{self.text}` overflows 64 bits")
        return result

    def _valid(self, operand: Any, is_valid: Any, reached: Any, cause: str) -> Any:
        """The operand, with 1 at the points where the operation is undefined."""
        if is_valid.all() if self.np else is_valid:
            return operand
        if not self.np:
            raise ConfigError(f"`{self.text}` {cause.format(operand)}")
        self.defined = self.defined & self.np.where(reached, is_valid, True)
        return self.np.where(is_valid, operand, 1)

    def _wraps(self, symbol: str, left: Any, right: Any) -> bool:
        """Whether any point of two integer columns does. Their ends mostly tell."""
        if symbol not in _MAY_OVERFLOW or not left.size or not right.size:
            return False
        rough = _MAY_OVERFLOW[symbol]
        ends = [self.np.array([side.min(), side.max()], dtype=float) for side in (left, right)]
        if abs(rough(ends[0][:, None], ends[1])).max() < 2**63:
            return False
        return bool(abs(rough(left.astype(float), right)).max() >= 2**63)


def _is_too_wide(value: object) -> bool:
    return isinstance(value, int) and not -(2**63) <= value < 2**63


def _widened(column: Any) -> Any:
    return column.astype("int64", copy=False) if column.dtype.kind in "biu" else column
