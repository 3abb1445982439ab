"""What an integer expression is for each remainder that its one variable leaves.

1 - t % 2        is 1 and 0 modulo two, if `t` is never negative
"""

from collections.abc import Callable

from tilewright import ir
from tilewright.analysis.effects import definitions, variables_in
from tilewright.frontend.lowering.arithmetic import constant, type_of
from tilewright.frontend.programs.passes.folding import fold
from tilewright.ir.walk import map_operands, operands


class Residues:
    def __init__(self, body: ir.Body, modulus: int) -> None:
        self.modulus, self.all = modulus, range(modulus)
        self._values = definitions(body)
        whole = {name for name, values in self._values.items() if _is_whole(values[0])}
        self._naturals = self._small = whole  # A small variable is its own remainder.
        while True:
            small = self._always(self._small, self._is_small)
            naturals = self._always(self._naturals, self._is_natural)
            if (small, naturals) == (self._small, self._naturals):
                break
            self._small, self._naturals = small, naturals

    def _always(self, names: set[str], holds: Callable[[ir.Expr], bool]) -> set[str]:
        return {name for name in names if all(map(holds, self._values[name]))}

    def _is_small(self, expr: ir.Expr) -> bool:
        values = [self.value(expr, residue) for residue in self.all]
        return expr.type is ir.Scalar.BOOL or all(it and it.value in self.all for it in values)

    def _is_natural(self, expr: ir.Expr) -> bool:
        """A signed sum that overflows is undefined."""
        match expr:
            case _ if not type_of(expr).is_signed and _is_whole(expr):
                return True
            case ir.Const(value):
                return value >= 0
            case ir.Var(name):
                return name in self._naturals or name in self._small
            case ir.Cast(operand) if _widens(expr):
                return self._is_natural(operand)
            case ir.Binary("+" | "*" | "/" | "%" | "&", left, right):
                return self._is_natural(left) and self._is_natural(right)
        return False

    def value(self, expr: ir.Expr, residue: int) -> ir.Const | None:
        """None unless that alone decides it."""
        found = self._known(expr, residue) if len(variables_in(expr)) <= 1 else None
        return found if isinstance(found, ir.Const) else None

    def _known(self, expr: ir.Expr, residue: int) -> ir.Expr:
        found = None
        match expr:
            case ir.Var(name) if name in self._small:
                found = residue
            case ir.Binary(
                "==" | "!=" as op, ir.Binary("%", left, ir.Const(self.modulus)), ir.Const(0)
            ):
                rest = self.residue(left, residue)
                found = None if rest is None else (rest == 0) == (op == "==")
            case ir.Binary("&", left, ir.Const(1)) if self.modulus == 2:
                found = self.residue(left, residue)
            case ir.Binary("%", left, ir.Const(self.modulus)) if self._is_natural(left):
                found = self.residue(left, residue)
        if found is not None:
            return constant(found, type_of(expr))
        return fold(map_operands(expr, lambda part: self._known(part, residue)), {})

    def residue(self, expr: ir.Expr, residue: int) -> int | None:
        """Its own remainder, rounding down. Wrapping around keeps only the one modulo two."""
        if not _is_whole(expr) or len(variables_in(expr)) > 1:
            return None
        is_exact = _widens(expr) if isinstance(expr, ir.Cast) else type_of(expr).is_signed
        is_kept = expr.type is not ir.Scalar.BOOL and (is_exact or self.modulus == 2)
        match expr:
            case ir.Var():
                return residue
            case ir.Binary("+" | "-") | ir.Cast() if is_kept:
                parts = [self.residue(part, residue) for part in operands(expr)]
                first, *others = [part or 0 for part in parts]
                sign = -1 if isinstance(expr, ir.Binary) and expr.op == "-" else 1
                return None if None in parts else (first + sign * sum(others)) % self.modulus
        value = self.value(expr, residue)
        return int(value.value) % self.modulus if value else None


def _is_whole(expr: ir.Expr) -> bool:
    return not type_of(expr).is_float


def _widens(cast: ir.Cast) -> bool:
    """Whether it keeps every value."""
    source, result = type_of(cast.operand), type_of(cast)
    return _is_whole(cast.operand) and source.size < result.size and result.is_signed
