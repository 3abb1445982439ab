"""What an integer expression is when one variable is even, and when it is odd.

1 - t % 2        is 1 and 0, if `t` is never negative
"""

from collections.abc import Callable

from tilewright import ir
from tilewright.analysis.effects import definitions, variables_in
from tilewright.frontend.lowering.arithmetic import constant, type_of
from tilewright.frontend.programs.passes.folding import fold
from tilewright.ir.walk import map_operands, operands

_BITS = (0, 1)


class Parities:
    def __init__(self, body: ir.Body) -> None:
        self.values = definitions(body)
        self._naturals = self._bits = {
            n for n, it in self.values.items() if it and _is_whole(it[0])
        }
        while True:
            bits = self._always(self._bits, self._is_bit)
            naturals = self._always(self._naturals, self._is_natural)
            if (bits, naturals) == (self._bits, self._naturals):
                break
            self._bits, self._naturals = bits, naturals

    def _always(self, names: set[str], holds: Callable[[ir.Expr], bool]) -> set[str]:
        return {name for name in names if all(map(holds, self.values[name]))}

    def _is_bit(self, expr: ir.Expr) -> bool:
        match expr:
            case ir.Binary("&", _, ir.Const(1)):
                return True
        values = [self.value(expr, odd) for odd in _BITS]
        return expr.type is ir.Scalar.BOOL or all(it and it.value in _BITS for it in values)

    def _is_natural(self, expr: ir.Expr) -> bool:
        """A signed sum that overflows is undefined."""
        match expr:
            case _ if not type_of(expr).is_signed and _is_whole(expr):
                return True
            case ir.Const(value):
                return value >= 0
            case ir.Var(name):
                return name in self._naturals or name in self._bits
            case ir.Cast(operand) if (
                _is_whole(operand) and type_of(operand).size < type_of(expr).size
            ):
                return self._is_natural(operand)
            case ir.Binary("+" | "*" | "/" | "%" | "&", left, right):
                return self._is_natural(left) and self._is_natural(right)
        return False

    def value(self, expr: ir.Expr, odd: int) -> ir.Const | None:
        """None unless that alone decides it. The expression may name one variable."""
        found = self._known(expr, odd) if len(variables_in(expr)) <= 1 else None
        return found if isinstance(found, ir.Const) else None

    def _known(self, expr: ir.Expr, odd: int) -> ir.Expr:
        match expr:
            case ir.Var(name) if name in self._bits:
                return constant(odd, type_of(expr))
            case ir.Binary(
                "==" | "!=" as op, ir.Binary("%", left, ir.Const(2)), ir.Const(0) as zero
            ):
                masked = ir.Binary("&", left, constant(1, zero.type))
                return self._known(ir.Binary(op, masked, zero), odd)
            case ir.Binary("&", left, ir.Const(1)) if (low := self.parity(left, odd)) is not None:
                return constant(low, type_of(expr))
            case ir.Binary("%", left, ir.Const(2)) if self._is_natural(left):
                return self._known(ir.Binary("&", left, constant(1, type_of(left))), odd)
        return fold(map_operands(expr, lambda part: self._known(part, odd)), {})

    def parity(self, expr: ir.Expr, odd: int) -> int | None:
        """Its lowest bit. The expression may name one variable."""
        if not _is_whole(expr) or len(variables_in(expr)) > 1:
            return None
        match expr:
            case ir.Var():
                return odd
            case ir.Binary("+" | "-" | "^") | ir.Unary("-") | ir.Cast() if (
                expr.type is not ir.Scalar.BOOL
            ):
                parts = [self.parity(part, odd) for part in operands(expr)]
                return None if None in parts else parts.count(1) % 2
        value = self.value(expr, odd)
        return int(value.value) % 2 if value else None


def _is_whole(expr: ir.Expr) -> bool:
    return not type_of(expr).is_float
