"""Turns a number of bytes into a number of scalars, where it is a multiple for certain.

    sizeof(float) * h * w        becomes        h * w

A size is taken not to overflow its type, as the call would then fail or copy too little.
"""

from tilewright import ir
from tilewright.analysis.effects import definitions
from tilewright.frontend.lowering.arithmetic import binary, type_of, wide
from tilewright.frontend.programs.passes.folding import fold

_WIDEST = 8  # bytes of a scalar


class Counts:
    def __init__(self, body: ir.Body) -> None:
        values = definitions(body)
        self._factors = dict.fromkeys(values, _WIDEST)
        while True:
            found = {name: min(map(self.factor, exprs)) for name, exprs in values.items()}
            if found == self._factors:
                break
            self._factors = found

    def factor(self, size: ir.Expr) -> int:
        """A power of two that always divides it."""
        if not type_of(size).is_integer:
            return 1
        match size:
            case ir.Const(value):
                return min(int(value) & -int(value) or _WIDEST, _WIDEST)
            case ir.Var(name):
                return self._factors.get(name, 1)
            case ir.Cast(operand) | ir.Unary("-", operand) if size.type is not ir.Scalar.BOOL:
                return self.factor(operand)
            case ir.Binary("*", left, right):
                return min(self.factor(left) * self.factor(right), _WIDEST)
            case ir.Binary("<<", left, ir.Const(places)):
                return min(self.factor(left) << min(max(int(places), 0), _WIDEST), _WIDEST)
            case ir.Binary("&", left, right):
                return max(self.factor(left), self.factor(right))
            case (
                ir.Binary("+" | "-" | "%", a, b)
                | ir.Select(_, a, b)
                | ir.Call("min" | "max", (a, b))
            ):
                return min(self.factor(a), self.factor(b))
        return 1

    def exactly(self, size: ir.Expr, unit: int) -> ir.Expr | None:
        """In 64 bits. None unless `unit` always divides it."""
        return fold(self._divided(size, unit), {}) if self.factor(size) >= unit else None

    def at_least(self, size: ir.Expr, unit: int) -> ir.Expr:
        return self.exactly(size, unit) or binary("/", binary("+", wide(size), unit - 1), unit)

    def _divided(self, size: ir.Expr, unit: int) -> ir.Expr:
        is_wide, is_signed = type_of(size).size == _WIDEST, type_of(size).is_signed
        match size:
            case ir.Const(value):
                return ir.Const(ir.Scalar.I64.wrap(int(value)) // unit, ir.Scalar.I64)
            case ir.Cast(operand) if type_of(operand).is_integer and (unit > 1 or is_wide):
                return self._divided(operand, unit)
            case ir.Binary("*", left, right) if unit > 1 or is_wide:
                share = min(self.factor(left), unit)
                return binary("*", self._divided(left, share), self._divided(right, unit // share))
            case ir.Binary("+" | "-" as op, left, right) if is_wide or (unit > 1 and is_signed):
                return binary(op, self._divided(left, unit), self._divided(right, unit))
        return binary("/", wide(size), unit)
