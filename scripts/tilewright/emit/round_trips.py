"""Keeps g++ 12 from taking `(float)(int)x` for `trunc(x)`, which is -0 for a small negative `x`.

n = (int)x;  y = (float)n     becomes     n = (int)x;  y = (float)opaque(n)
"""

from dataclasses import replace

from tilewright.analysis.facts import is_integer
from tilewright.ir import Assign, Call, Cast, Expr, Kernel, Load, Scalar, Var
from tilewright.ir.walk import map_all_expressions, operands, rewrite, statements


def with_round_trips_kept(kernel: Kernel) -> Kernel:
    truncated: set[str] = set()

    def is_truncated(expr: Expr) -> bool:
        if not is_integer(expr) or isinstance(expr, Load):
            return False
        if isinstance(expr, Var):
            return expr.name in truncated
        is_from_float = isinstance(expr, Cast) and _is_float(expr.operand)
        return is_from_float or any(map(is_truncated, operands(expr)))

    def kept(expr: Expr) -> Expr:
        if isinstance(expr, Cast) and _is_float(expr) and is_truncated(expr.operand):
            return Cast(Call("opaque", (expr.operand,), expr.operand.type), expr.type)
        return expr

    for stmt in statements(kernel.body):
        if isinstance(stmt, Assign) and is_truncated(stmt.value):
            truncated.add(stmt.target.name)
    return replace(kernel, body=map_all_expressions(kernel.body, lambda expr: rewrite(expr, kept)))


def _is_float(expr: Expr) -> bool:
    return expr.type in (Scalar.F32, Scalar.F64)
