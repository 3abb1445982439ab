"""The operators that associate and commute, so that their terms may be combined in any order."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, nan
from typing import Literal

from tilewright.ir import Binary, Call, Const, Expr, Scalar, Select, Vector
from tilewright.ir.build import cast, like, scalar_of


@dataclass(frozen=True)
class Operator:
    """`lesser` is `term < total ? term : total` on floats. It skips a term that is NaN, as `fmin`
    does, but a total that starts as NaN stays so. `greater` is its mirror."""

    name: str  # as the IR spells it
    word: str  # for the names of routines, and of atomics
    form: Literal["infix", "call", "<", ">"]
    neutral: Callable[[Scalar], int | float]
    is_idempotent: bool = True  # a term may be counted twice

    def identity(self, type: Scalar) -> Const:
        value = self.neutral(type)
        return Const(float(value) if type.is_float else type.wrap(int(value)), type)

    def is_exact(self, type: Scalar) -> bool:
        """Whether any order gives the same bits. Comparisons keep the first of two zeros."""
        return not type.is_float or self.form == "call"

    def combine(self, total: Expr, term: Expr) -> Expr:
        """Of two scalars, or of two vectors."""
        type, element = total.type, scalar_of(total.type)
        if self.form in ("<", ">"):
            return Select(Binary(self.form, term, total), term, total)
        if element is Scalar.BOOL:
            return Binary(self.name[0] if isinstance(type, Vector) else self.name, total, term)
        promoted = like(type, Scalar.I32) if element.size < 4 else type
        sides = cast(total, promoted), cast(term, promoted)
        is_call = self.form == "call"
        return cast(
            Call(self.name, sides, promoted) if is_call else Binary(self.name, *sides), type
        )


OPERATORS = {
    operator.name: operator
    for operator in (
        Operator("+", "add", "infix", lambda _: 0, is_idempotent=False),
        Operator("*", "multiply", "infix", lambda _: 1, is_idempotent=False),
        Operator("&", "and", "infix", lambda _: -1),
        Operator("|", "or", "infix", lambda _: 0),
        Operator("^", "xor", "infix", lambda _: 0, is_idempotent=False),
        Operator("&&", "and", "infix", lambda _: 1),
        Operator("||", "or", "infix", lambda _: 0),
        Operator("min", "min", "call", lambda type: type.limits[1]),
        Operator("max", "max", "call", lambda type: type.limits[0]),
        Operator("fmin", "fmin", "call", lambda _: nan),
        Operator("fmax", "fmax", "call", lambda _: nan),
        Operator("lesser", "min", "<", lambda _: inf),
        Operator("greater", "max", ">", lambda _: -inf),
    )
}


def extreme(type: Scalar, *, least: bool) -> Operator:
    """The operator of `if (term < total) total = term`, or of its mirror."""
    names = ("lesser", "greater") if type.is_float else ("min", "max")
    return OPERATORS[names[not least]]


def application(expr: Expr) -> tuple[Operator, Expr, Expr] | None:
    """The operator, total and term of which `expr` is `combine`. The last two may trade places,
    except for `lesser` and `greater`."""
    match expr:
        case Binary(name, left, right) | Call(name, (left, right)) if name in OPERATORS:
            return OPERATORS[name], left, right
        case Select(Binary("<" | "<=" | ">" | ">=" as op, left, right), term, total):
            if (term, total) in ((left, right), (right, left)):
                least = (op[0] == "<") == (term == left)
                return extreme(scalar_of(expr.type), least=least), total, term
    return None
