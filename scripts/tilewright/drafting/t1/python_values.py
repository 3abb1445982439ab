"""Works out the constant Python expressions of a T1 file, such as `[2**i for i in range(6)]`.

Only arithmetic, lists, ranges and comprehensions are understood, and nothing is executed.
"""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from tilewright.diagnostics import ConfigError

MAX_CHARACTERS = 100_000
MAX_STEPS = 1_000_000

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (min, max, abs, int, list, len, sorted)},
    "ceil": math.ceil,
    "floor": math.floor,
}
_LOWER_CASE = {"true": True, "false": False}


class NotConstant(Exception):
    """The expression uses a name with no value, or Python that is not understood."""


def parse_python(text: str) -> ast.expr:
    if len(text) > MAX_CHARACTERS:
        raise ConfigError(f"`{text[:40]}...` is too long: the limit is {MAX_CHARACTERS} characters")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ConfigError(f"`{text[:200]}` is not a Python expression") from None


def constant(node: ast.expr, names: Mapping[str, Any]) -> Any:
    try:
        return _Interpreter().value(node, {**_LOWER_CASE, **names})
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise ConfigError(f"`{ast.unparse(node)}` has no value: {error}") from None


class _Interpreter:
    def __init__(self) -> None:
        self._steps = 0

    def value(self, node: ast.expr, names: Mapping[str, Any]) -> Any:
        found = self._value(node, names)
        self._spend(1 + len(found) if isinstance(found, list | str | range) else 1)
        if isinstance(found, int) and abs(found) >= 2**64:
            raise OverflowError("it overflows 64 bits")
        return list(found) if isinstance(found, range) else found

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise OverflowError(f"it takes more than {MAX_STEPS:,} steps")

    def _value(self, node: ast.expr, names: Mapping[str, Any]) -> Any:
        match node:
            case ast.Constant(int() | float() | str() as literal):
                return literal
            case ast.Name(name) if name in names:
                return names[name]
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return [self.value(item, names) for item in items]
            case ast.Subscript(values, index):
                return self.value(values, names)[self.value(index, names)]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self.value(operand, names))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _operate(op, self.value(left, names), self.value(right, names))
            case ast.Compare(left, [test], [right]) if type(test) in _OPERATORS:
                return _OPERATORS[type(test)](self.value(left, names), self.value(right, names))
            case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS or name == "range":
                function: Callable[..., Any] = _FUNCTIONS.get(name, range)
                return function(*(self.value(argument, names) for argument in arguments))
            case ast.ListComp(item, [ast.comprehension(ast.Name(name), source, tests)]):
                scopes = ({**names, name: each} for each in self.value(source, names))
                kept = (s for s in scopes if all(self.value(test, s) for test in tests))
                return [self.value(item, scope) for scope in kept]
        raise NotConstant(ast.unparse(node))


def _operate(op: ast.operator, left: Any, right: Any) -> Any:
    joins_lists = isinstance(op, ast.Add) and isinstance(left, list)
    if not joins_lists and not all(isinstance(side, int | float) for side in (left, right)):
        raise TypeError("arithmetic needs numbers")
    if isinstance(op, ast.Pow | ast.LShift) and right > 64:
        raise OverflowError("it overflows 64 bits")
    return _OPERATORS[type(op)](left, right)
