"""Marks the loads and stores that the source made through `volatile`, until lowering ends.

s[t] = s[t + 1]     becomes     s[volatile(t)] = s[volatile(t + 1)]
"""

from tilewright.ir import Body, Call, Expr, Load, Store
from tilewright.ir.walk import rewrite_expressions

_MARK = "volatile"


def marked(index: Expr) -> Expr:
    return Call(_MARK, (index,), index.type)


def is_volatile(access: Load | Store) -> bool:
    return _unmarked(access.index) is not access.index


def without_marks(body: Body) -> Body:
    return rewrite_expressions(body, _unmarked)


def _unmarked(expr: Expr) -> Expr:
    return expr.arguments[0] if isinstance(expr, Call) and expr.function == _MARK else expr
