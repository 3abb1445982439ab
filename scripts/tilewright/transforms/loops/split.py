"""Splits one loop in two.

    for x < 100 { f(x) }
becomes
    for x_tile < 7 { for x < 16 { if (16 * x_tile + x < 100) f(16 * x_tile + x) } }

With `shorten`, the inner loop runs `min(16, 100 - 16 * x_tile)` times and needs no guard.
"""

from dataclasses import replace

from tilewright.ir import TRUE, Body, Call, Expr, For, If, Kernel, Scalar, Var
from tilewright.ir.build import Names, all_of, cast, index_type, integer, scaled, wide
from tilewright.ir.walk import substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import constant_count, nested, perfect_nest, rewrite_loops


def split(kernel: Kernel, loop: str, factor: int, outer: str, *, shorten: bool = False) -> Kernel:
    if factor < 1 or outer in Names(kernel).taken:
        raise Illegal(f"`{loop}` can't be split by {factor} into `{outer}`")

    def rule(old: For) -> Body:
        if old.proceed != TRUE:
            raise Illegal(f"the loop over `{loop}` may end early")
        count = constant_count(old)
        tiles = -(-count // factor)
        tile, inner = Var(outer, index_type(tiles)), Var(loop, index_type(factor))
        whole = scaled(tile, factor, inner)
        body = substitute_in(old.body, {loop: cast(whole, old.counter.type)})
        length: Expr = integer(factor)
        if count % factor and shorten:
            left = wide("-", count, wide("*", tile, factor))
            length = Call("min", (cast(length, Scalar.I64), left), Scalar.I64)
        elif count % factor:
            body = _guarded_inside(wide("<", whole, count), body, old)
        inside = replace(old, counter=inner, count=length, body=body)
        return (replace(old, counter=tile, count=integer(tiles), body=(inside,), unroll=1),)

    return rewrite_loops(kernel, loop, rule)


def shift(kernel: Kernel, loop: str, by: int) -> Kernel:
    """Puts `by` idle trips first, so that a later split cuts elsewhere."""

    def rule(old: For) -> Body:
        if not old.binding.is_parallel or by < 0:
            raise Illegal(f"the loop over `{loop}` can't be shifted by {by}")
        count = constant_count(old) + by
        counter = Var(loop, index_type(count))
        body = substitute_in(old.body, {loop: cast(wide("-", counter, by), old.counter.type)})
        body = _guarded_inside(wide(">=", counter, by), body, old)
        return (replace(old, counter=counter, count=integer(count), body=body),)

    return rewrite_loops(kernel, loop, rule)


def _guarded_inside(condition: Expr, body: Body, loop: For) -> Body:
    """The guard goes inside the parallel loops that `loop` holds, so that they can be reordered."""
    loops, body = perfect_nest(body, loop.binding) if loop.binding.is_parallel else ([], body)
    match body:
        case (If(own, then, ()),):
            return nested(loops, (If(all_of([condition, own]), then),))
    return nested(loops, (If(condition, body),))
