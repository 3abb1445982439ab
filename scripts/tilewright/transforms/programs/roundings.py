"""Turns a count that host code rounds in floating point into integer arithmetic.

    (int)ceil((float)n / 32)        becomes        (n + 31) / 32

Proofs about a launch can then follow its grid. The two agree while a float holds `n` exactly, so
that is assumed, and the launcher tests it.
"""

from collections.abc import Collection
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.indices.assumptions import assume
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir.build import cast, scalar_of
from tilewright.ir.walk import map_all_expressions, map_operands, rewrite_each

# Below this, a quotient that is no whole number is too far from one to be rounded to it.
_EXACT = {ir.Scalar.F32: 2**24 - 1, ir.Scalar.F64: 2**30}
_INT = ir.Scalar.I32


def with_whole_counts(program: ir.Kernel, problem: ir.Problem, open: Collection[str]) -> ir.Kernel:
    """The integer arguments that are not `open` have their configured values."""
    sizes = {
        p.name: Polynomial.of(
            ir.Size(p.name, p.type, p.type.limits, value, max(problem.sizes.values(), default=1))
            if p.name in open
            else value
        )
        for p in program.parameters
        if p.type.is_integer and isinstance(value := problem.scalars.get(p.name), int)
    }
    body = map_all_expressions(program.body, _Rounding(sizes).rewritten)
    return replace(program, body=rewrite_each(ir.LaunchKernel, body, _with_signed_grid))


def _with_signed_grid(launch: ir.LaunchKernel) -> ir.Body:
    def signed(axis: ir.Expr) -> ir.Expr:
        return axis.operand if isinstance(axis, ir.Cast) and axis.operand.type is _INT else axis

    return (replace(launch, grid=tuple(map(signed, launch.grid))),)


class _Rounding:
    def __init__(self, sizes: dict[str, Polynomial]) -> None:
        self._sizes = sizes

    def rewritten(self, expr: ir.Expr) -> ir.Expr:
        type = scalar_of(expr.type)
        whole = self.rounded(expr) if type.is_integer and type.size >= _INT.size else None
        return cast(whole, type) if whole else map_operands(expr, self.rewritten)

    def rounded(self, expr: ir.Expr) -> ir.Expr | None:
        match expr:
            case ir.Cast(operand, ir.Scalar() as type) if (
                type.is_integer and type.size >= _INT.size
            ):
                return self.rounded(operand)
            case ir.Call("ceil" | "floor" as name, (ir.Cast(quotient, ir.Scalar.F64),)) if (
                quotient.type is ir.Scalar.F32
            ):
                return self.rounded(ir.Call(name, (quotient,), quotient.type))
            case ir.Call("ceil" | "floor" as name, (ir.Binary("/", dividend, ir.Const(divisor)),)):
                is_plain = 1 <= divisor <= _EXACT[ir.Scalar.F32] and divisor == int(divisor)
                if is_plain and (count := self.exact(dividend, _EXACT[ir.Scalar.F64])):
                    spare = ir.Const(int(divisor) - 1 if name == "ceil" else 0, _INT)
                    return ir.Binary(
                        "/", ir.Binary("+", count, spare), ir.Const(int(divisor), _INT)
                    )
        return None

    def exact(self, expr: ir.Expr, most: int) -> ir.Expr | None:
        """The integer that a float stands for, if that lies between 0 and `most`."""
        most = min(most, _EXACT.get(scalar_of(expr.type), most))
        match expr:
            case ir.Binary("*", ir.Const(1.0), other) | ir.Binary("*", other, ir.Const(1.0)):
                return self.exact(other, most)
            case ir.Cast(operand, ir.Scalar.F32 | ir.Scalar.F64 | ir.Scalar.U32 | ir.Scalar.U64):
                return self.exact(operand, most)
        form = self.form(expr)
        if form is None or not 0 <= form.example <= most:
            return None
        return cast(expr, _INT) if assume(form) and assume(-form + most) else None

    def form(self, expr: ir.Expr) -> Polynomial | None:
        """Unsigned arithmetic has none, as it may wrap."""
        type = scalar_of(expr.type)
        match expr:
            case ir.Var(name):
                return self._sizes.get(name)
            case ir.Const(value) if type.is_integer:
                return Polynomial.of(int(value))
            case ir.Cast(operand, ir.Scalar.I64) if scalar_of(operand.type).size < type.size:
                return self.form(operand)
            case ir.Binary("+" | "-" | "*" as op, left, right) if (
                type.is_integer and type.is_signed
            ):
                a, b = self.form(left), self.form(right)
                if a is not None and b is not None:
                    return a + b if op == "+" else a - b if op == "-" else a * b
        return None
