"""Writes small constant powers as products, which take a fraction of the time of `pow`.

    pow(r, -3) + pow(s, 1.5)     becomes     1 / (r * (r * r)) + fabs(s) * sqrt(s)

The result may differ by a few ULP, so this is only for `math: relaxed`.
"""

from dataclasses import replace
from math import inf

from tilewright.ir import Binary, Call, Const, Expr, Kernel, Select
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import map_all_expressions, map_operands, subexpressions

MAX_EXPONENT = 8
MAX_NODES = 200  # of a product, which repeats its base


def with_products(kernel: Kernel) -> Kernel:
    return replace(kernel, body=map_all_expressions(kernel.body, _rewritten))


def _rewritten(expr: Expr) -> Expr:
    expr = map_operands(expr, _rewritten)
    match expr:
        case Call("pow", (base, Const(exponent))) if 0 < abs(exponent) <= MAX_EXPONENT:
            if 2 * exponent % 1 == 0:
                product = _power(base, exponent)
                return product if len(list(subexpressions(product))) <= MAX_NODES else expr
    return expr


def _power(base: Expr, exponent: float) -> Expr:
    type = scalar_of(base.type)
    if exponent < 0:
        return Binary("/", Const(1.0, type), _power(base, -exponent))
    if exponent == 1:
        return base
    if exponent % 1 == 0:
        return Binary("*", _power(base, exponent // 2), _power(base, exponent - exponent // 2))
    # Unlike `sqrt`, `pow` takes -0 and minus infinity for their opposites.
    size = Call("fabs", (base,), type)
    is_odd_one = Binary("==", base, Const(-inf, type))
    root = Call("fabs", (Call("sqrt", (Select(is_odd_one, size, base),), type),), type)
    return root if exponent < 1 else Binary("*", _power(size, exponent - 0.5), root)
