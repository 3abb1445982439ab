"""Translates the Python expressions of a T1 file into the config's, which follow C.

The two differ in `/`, in `//` and `%` of negative numbers, and in what `and` and `or` give.
"""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tilewright.diagnostics import ConfigError
from tilewright.drafting.t1.python_values import NotConstant, constant, parse_python

_SAME: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.LShift: "<<", ast.RShift: ">>"},
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
}


@dataclass(frozen=True)
class _Term:
    text: str
    whole: bool = True  # has an integer type in C
    natural: bool = True  # is never negative
    bare: bool = False  # needs no parentheses

    def __str__(self) -> str:
        return self.text if self.bare else f"({self.text})"


def condition_to_c(
    text: str, parameters: Mapping[str, Sequence[Any]], constants: Mapping[str, Any]
) -> str:
    return _Translator(text, parameters, constants, is_size=False).translate()


def size_to_c(
    text: str, parameters: Mapping[str, Sequence[Any]], constants: Mapping[str, Any]
) -> str:
    """A size is whole and not negative, so its divisions are C's."""
    return _Translator(text, parameters, constants, is_size=True).translate()


@dataclass(frozen=True)
class _Translator:
    text: str
    parameters: Mapping[str, Sequence[Any]]
    constants: Mapping[str, Any]
    is_size: bool

    def translate(self) -> str:
        node = parse_python(self.text)
        try:
            return (self.term if self.is_size else self.test)(node).text
        except RecursionError:
            raise ConfigError(f"`{self.text[:40]}...` is nested too deeply") from None

    def test(self, node: ast.expr) -> _Term:
        """Where only the truth of the value counts."""
        match node:
            case ast.BoolOp(op, values):
                symbol = " && " if isinstance(op, ast.And) else " || "
                return _Term(symbol.join(str(self.test(value)) for value in values))
        return self.term(node)

    def term(self, node: ast.expr) -> _Term:
        try:
            return self._literal(node, constant(node, self.constants))
        except NotConstant:
            pass
        match node:
            case ast.Name(name) if name in self.parameters:
                return _described(name, self.parameters[name])
            case ast.Call(ast.Name("min" | "max" as name), [ast.Name(of)]) if of in self.parameters:
                return self._literal(node, (min if name == "min" else max)(self.parameters[of]))
            case ast.BinOp(left, op, right):
                return self._arithmetic(node, op, self.term(left), self.term(right))
            case ast.UnaryOp(ast.USub(), operand):
                inner = self.term(operand)
                return _Term(f"-{inner}", inner.whole, natural=False)
            case ast.Call(
                ast.Name("ceil") | ast.Attribute(attr="ceil"), [ast.BinOp(left, ast.Div(), right)]
            ) if self.is_size:
                return _Term(f"({self.term(left)} + {self.term(right)} - 1) / {self.term(right)}")
            case ast.Call(ast.Name("int"), [operand]) if self.is_size:
                return self.term(operand)
        if self.is_size:
            raise self._refusal(node)
        return self._logic(node)

    def _logic(self, node: ast.expr) -> _Term:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return _Term(f"!{self.test(operand)}", bare=True)
            case ast.Compare(left, ops, rights):
                links = zip([left, *rights], ops, rights, strict=False)
                tests = [self._comparison(*link) for link in links]
                return tests[0] if len(tests) == 1 else _Term(" && ".join(map(str, tests)))
            case ast.IfExp(test, then, otherwise):
                first, second = self.term(then), self.term(otherwise)
                return _either(f"{self.test(test)} ? {first} : {second}", first, second)
            case ast.BoolOp(op, [head, *rest]):
                tail = ast.BoolOp(op, rest) if rest[1:] else rest[0]
                arms = (tail, head) if isinstance(op, ast.And) else (head, tail)
                return self._logic(ast.IfExp(head, *arms))
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("math"), name), arguments, []):
                terms = [self.term(argument) for argument in arguments]
                if name in ("min", "max", "abs", "floor", "ceil"):
                    return _either(f"{name}({', '.join(term.text for term in terms)})", *terms)
        raise self._refusal(node)

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> _Term:
        if type(op) in _SAME:
            return _Term(f"{self.term(left)} {_SAME[type(op)]} {self.term(right)}")
        try:
            values = constant(right, self.constants)
        except NotConstant:
            values = None
        if not isinstance(op, ast.In | ast.NotIn) or not isinstance(values, list):
            raise self._refusal(right)
        tests = " || ".join(f"{self.term(left)} == {self._literal(right, v)}" for v in values)
        return _Term(tests or "0") if isinstance(op, ast.In) else _Term(f"!({tests or 0})")

    def _arithmetic(self, node: ast.expr, op: ast.operator, left: _Term, right: _Term) -> _Term:
        natural = left.natural and right.natural
        as_in_c = self.is_size or (natural and left.whole and right.whole)
        quotient = f"1.0 * {left} / {right}"
        match op:
            case ast.Div() if not self.is_size:
                return _Term(quotient, False, natural)
            case ast.Div() | ast.FloorDiv() | ast.Mod() if as_in_c:
                return _Term(f"{left} {'%' if isinstance(op, ast.Mod) else '/'} {right}")
            case ast.FloorDiv():
                return _Term(f"floor({quotient})", False, natural, bare=True)
            case ast.Mod() if natural:
                return _Term(f"fmod({left.text}, {right.text})", False, bare=True)
            case ast.Mod():
                return _Term(f"{left} - floor({quotient}) * {right}", False, right.natural)
            case ast.Pow() if left.text == "2" and as_in_c:
                return _Term(f"1 << {right}")
            case ast.Pow() if not self.is_size:
                return _Term(f"pow({left.text}, {right.text})", False, left.natural, bare=True)
        if type(op) not in _SAME:
            raise self._refusal(node)
        natural &= not isinstance(op, ast.Sub)
        return _Term(f"{left} {_SAME[type(op)]} {right}", left.whole and right.whole, natural)

    def _literal(self, node: ast.expr, value: Any) -> _Term:
        if isinstance(value, str) and '"' not in value:
            return _Term(f'"{value}"', bare=True)
        if not isinstance(value, int | float):
            raise self._refusal(node)
        return _described(repr(value + 0), [value])

    def _refusal(self, node: ast.expr) -> ConfigError:
        what = "is not a parameter" if isinstance(node, ast.Name) else "has no translation"
        return ConfigError(f"in `{self.text}`, `{ast.unparse(node)}` {what}")


def _described(text: str, values: Sequence[Any]) -> _Term:
    whole = all(isinstance(value, int) for value in values)
    natural = all(isinstance(value, int | float) and value >= 0 for value in values)
    return _Term(text, whole, natural, bare=not text.startswith("-"))


def _either(text: str, *terms: _Term) -> _Term:
    return _Term(text, all(term.whole for term in terms), all(term.natural for term in terms))
