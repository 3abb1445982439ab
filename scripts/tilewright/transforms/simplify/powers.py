"""Writes small constant powers as products, which take a fraction of the time of `pow`.

    pow(r, 3) + pow(s, 1.5)     becomes     r * (r * r) + fabs(s) * sqrt(s)

The result may differ by a few ULP, so this is only for `math: relaxed`.
"""

from dataclasses import replace
from math import inf

from tilewright.ir import Binary, Call, Const, Expr, Kernel, Select
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import rewrite_expressions, subexpressions

MAX_EXPONENT = 8
MAX_NODES = 200  # of a product, which repeats its base


def with_products(kernel: Kernel) -> Kernel:
    return replace(kernel, body=rewrite_expressions(kernel.body, _rewritten))


def _rewritten(expr: Expr) -> Expr:
    match expr:
        case Call("pow", (base, Const(exponent))) if 0 < abs(exponent) <= MAX_EXPONENT:
            if 2 * exponent % 1 == 0:
                product = _power(base, exponent)
                return product if len(list(subexpressions(product))) <= MAX_NODES else expr
    return expr


def _power(base: Expr, exponent: float) -> Expr:
    type = scalar_of(base.type)
    one = Const(1.0, type)
    if exponent > 0:
        return _product(base, exponent, None)
    if exponent >= -1:
        return Binary("/", one, _product(base, -exponent, None))
    # The product would overflow where its reciprocal is subnormal. The scale is exact.
    is_large = Binary(">", Call("fabs", (base,), type), one)
    scale = Select(is_large, Const(2.0 ** (-8 * type.size), type), one)
    return Binary("/", scale, _product(base, -exponent, scale))


def _product(base: Expr, exponent: float, scale: Expr | None) -> Expr:
    """No partial product overflows or underflows unless the whole does."""
    type = scalar_of(base.type)
    if exponent == 1:
        return Binary("*", scale, base) if scale else base
    if exponent % 1 == 0:
        half = exponent // 2
        return Binary("*", _product(base, half, scale), _product(base, exponent - half, None))
    # Unlike `sqrt`, `pow` takes -0 and minus infinity for their opposites.
    size = Call("fabs", (base,), type)
    is_odd_one = Binary("==", base, Const(-inf, type))
    root = Call("fabs", (Call("sqrt", (Select(is_odd_one, size, base),), type),), type)
    return root if exponent < 1 else Binary("*", _product(size, exponent - 0.5, scale), root)
