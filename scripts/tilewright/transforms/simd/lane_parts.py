"""Takes the lane out of a quotient, remainder or xor whose period no vector straddles.

    s[(16 * run + x) / 64][(16 * run + x) % 64]     becomes     s[16 * run / 64][16 * run % 64 + x]

Kernels that number their threads in one row, and then cut it up by hand, get whole vectors so.
"""

from dataclasses import replace

from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir import Binary, Body, Const, Expr, For, Kernel, Scalar
from tilewright.ir.build import cast, wide
from tilewright.ir.walk import rewrite_expressions
from tilewright.transforms.nests import constant_count, rewrite_loops_knowing
from tilewright.transforms.simplify.propagation import simplify


def with_lanes_apart(kernel: Kernel, loop: str, lanes: int) -> Kernel:
    def rule(old: For, facts: Facts) -> Body:
        if constant_count(old) > lanes:
            return (old,)
        inside = facts.inside(old)
        body = rewrite_expressions(old.body, lambda expr: _apart(expr, old, lanes, inside))
        return (replace(old, body=body),)

    changed = rewrite_loops_knowing(kernel, loop, rule)
    return kernel if changed == kernel else simplify(changed)


def _apart(expr: Expr, loop: For, lanes: int, facts: Facts) -> Expr:
    if not isinstance(expr, Binary) or expr.op not in ("/", "%", "^") or not is_integer(expr):
        return expr
    if not isinstance(expr.right, Const) or not 0 < expr.right.value <= Scalar.I32.limits[1]:
        return expr
    number, lane = int(expr.right.value), loop.counter
    first = facts.polynomial(expr.left) - Polynomial.of(lane)
    is_aligned = not any(part % lanes for part in (first.constant, *first.terms.values()))
    if lane in first.atoms or not is_aligned:
        return expr
    if not facts.holds(first) or not facts.fits(first, Scalar.I32):
        return expr
    start = cast(sum_of(first), Scalar.I32)
    if expr.op == "^":
        far, near = number - number % lanes, number % lanes
        return cast(wide("+", _xor(start, far), _xor(lane, near)), expr.type)
    if number % lanes:
        return expr
    whole = Binary(expr.op, start, Const(number, Scalar.I32))
    return cast(whole if expr.op == "/" else wide("+", whole, lane), expr.type)


def _xor(value: Expr, pattern: int) -> Expr:
    return Binary("^", cast(value, Scalar.I32), Const(pattern, Scalar.I32)) if pattern else value
