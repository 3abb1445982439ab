"""Float64 formulas, written with Python's operators, and runs of statements made of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add, mul

from tilewright.ir import Assign, Binary, Call, Const, Expr, Load, Scalar, Select, Stmt, Store, Var
from tilewright.ir.build import integer

LOG2_E = math.log2(math.e)
_MOST_FACTORS = 4  # A higher power is left to `pow`.


@dataclass(frozen=True, slots=True)
class Real:
    """A value at one point. Comparisons give conditions for `choose`."""

    expr: Expr

    def __add__(self, other: Number) -> Real:
        return _binary("+", self, other)

    def __radd__(self, other: float) -> Real:
        return _binary("+", other, self)

    def __sub__(self, other: Number) -> Real:
        return _binary("-", self, other)

    def __rsub__(self, other: float) -> Real:
        return _binary("-", other, self)

    def __mul__(self, other: Number) -> Real:
        return _binary("*", self, other)

    def __rmul__(self, other: float) -> Real:
        return _binary("*", other, self)

    def __truediv__(self, other: Number) -> Real:
        return _binary("/", self, other)

    def __rtruediv__(self, other: float) -> Real:
        return _binary("/", other, self)

    def __lt__(self, other: Number) -> Expr:
        return _binary("<", self, other).expr

    def __le__(self, other: Number) -> Expr:
        return _binary("<=", self, other).expr

    def __gt__(self, other: Number) -> Expr:
        return _binary(">", self, other).expr


Number = Real | float


def real(value: Number) -> Real:
    return value if isinstance(value, Real) else Real(Const(float(value), Scalar.F64))


def _binary(op: str, left: Number, right: Number) -> Real:
    return Real(Binary(op, real(left).expr, real(right).expr))


def variable(name: str) -> Real:
    return Real(Var(name, Scalar.F64))


def call(function: str, *arguments: Number) -> Real:
    return Real(Call(function, tuple(real(argument).expr for argument in arguments), Scalar.F64))


def exp(value: Real) -> Real:
    return call("exp", value)


def log(value: Real) -> Real:
    return call("log", value)


def exp2(value: Real) -> Real:
    """It takes a fifth fewer operations than `exp`, so exponents are written in base 2."""
    return call("exp2", value)


def log2(value: Real) -> Real:
    return call("log2", value)


def choose(condition: Expr, then: Number, otherwise: Number) -> Real:
    return Real(Select(condition, real(then).expr, real(otherwise).expr))


def at_least(value: Real, floor: Number) -> Real:
    """Unlike `fmax`, this and `at_most` keep a NaN."""
    return choose(value < floor, floor, value)


def at_most(value: Real, ceiling: Number) -> Real:
    return choose(value > ceiling, ceiling, value)


def total(terms: Iterable[Real]) -> Real:
    first, *rest = list(terms) or [real(0)]
    return reduce(add, rest, first)


def product(terms: Iterable[Real]) -> Real:
    first, *rest = list(terms) or [real(1)]
    return reduce(mul, rest, first)


def factors(base: Real, power: float) -> list[Real]:
    """Their product is `base` to that power."""
    return [base] * int(power) if is_small_count(power) else [call("pow", base, power)]


def is_small_count(value: float) -> bool:
    return value in range(_MOST_FACTORS + 1)


def polynomial(x: Real, coefficients: Sequence[float]) -> Real:
    """The constant term comes first."""
    return reduce(lambda tail, c: tail * x + c, reversed(coefficients[:-1]), real(coefficients[-1]))


@dataclass(frozen=True)
class Table:
    """An array that each point has for itself."""

    name: str

    def __getitem__(self, index: int) -> Real:
        return Real(Load(self.name, integer(int(index)), Scalar.F64))


class Lines:
    """Statements in the making. A place is a variable or an element of an array."""

    def __init__(self) -> None:
        self.statements: list[Stmt] = []

    def let(self, name: str, value: Number) -> Real:
        self.put(place := variable(name), value)
        return place

    def put(self, place: Real, value: Number) -> None:
        target = place.expr
        if isinstance(target, Load):
            self.statements.append(Store(target.array, target.index, real(value).expr))
        else:
            assert isinstance(target, Var)
            self.statements.append(Assign(target, real(value).expr))

    def add(self, place: Real, value: Real, times: float = 1) -> None:
        if times == -1:
            self.put(place, place - value)
        elif times:
            self.put(place, place + (value if times == 1 else times * value))
