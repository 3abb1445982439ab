"""Splits one loop in two.

    for x < 100 { f(x) }
becomes
    for x_tile < 7 { for x < 16 { if (16 * x_tile + x < 100) f(16 * x_tile + x) } }

With `shorten`, the inner loop runs `min(16, 100 - 16 * x_tile)` times and needs no guard. With
`rest`, there are only whole runs, and a loop of that name follows for what is left.
"""

from dataclasses import replace

from tilewright.analysis.effects import is_invariant
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.safety import may_fault
from tilewright.ir import TRUE, Body, Call, Expr, For, If, Kernel, Scalar
from tilewright.ir.build import Names, all_of, cast, scaled, wide
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import (
    counting,
    facts_inside,
    nested,
    perfect_nest,
    regular_count,
    rewrite_loops,
    rewrite_loops_knowing,
    tiles_of,
    trips_at,
)
from tilewright.transforms.simplify.fold import fold


def split(
    kernel: Kernel,
    loop: str,
    factor: Polynomial | int,
    outer: str,
    *,
    shorten: bool = False,
    rest: str = "",
) -> Kernel:
    length = Polynomial.of(factor)
    if length.example < 1 or {outer, rest} & Names(kernel).taken:
        raise Illegal(f"`{loop}` can't be split by {length.text()} into `{outer}`")

    def rule(old: For, facts: Facts) -> Body:
        if old.proceed != TRUE and not (rest and is_invariant(old.proceed, {loop})):
            raise Illegal(f"the loop over `{loop}` may end early")
        count = regular_count(old)
        is_ragged = bool(count.divided(length)[1].products())
        runs = tiles_of(count - length + 1 if rest and is_ragged else count, length)
        tiles, inside = counting(outer, runs, old), counting(loop, length, old)
        whole = scaled(tiles.counter, inside.count, inside.counter)
        body, after = trips_at(old, [whole]), []
        if is_ragged and rest:
            last = counting(rest, count - runs * length, old)
            after.append(
                replace(last, body=trips_at(old, [scaled(tiles.count, inside.count, last.counter)]))
            )
        elif is_ragged and shorten:
            left = wide("-", old.count, wide("*", tiles.counter, inside.count))
            inside = replace(
                inside, count=Call("min", (cast(inside.count, Scalar.I64), left), Scalar.I64)
            )
        elif is_ragged:
            inner = facts_inside((tiles, inside), facts)
            body = _guarded_inside(wide("<", whole, old.count), body, old, inner)
        return replace(tiles, body=(replace(inside, body=body),), unroll=1), *after

    return rewrite_loops_knowing(kernel, loop, rule)


def shift(kernel: Kernel, loop: str, by: int) -> Kernel:
    """Puts `by` idle trips first, so that a later split cuts elsewhere."""

    def rule(old: For) -> Body:
        if not old.binding.is_parallel or by < 0:
            raise Illegal(f"the loop over `{loop}` can't be shifted by {by}")
        new = counting(loop, regular_count(old) + by, old)
        body = trips_at(old, [wide("-", new.counter, by)])
        return (
            replace(new, body=_guarded_inside(wide(">=", new.counter, by), body, old, Facts())),
        )

    return rewrite_loops(kernel, loop, rule)


def _guarded_inside(condition: Expr, body: Body, loop: For, facts: Facts) -> Body:
    """The guard goes inside the parallel loops that `loop` holds, so that they can be reordered."""
    loops, body = perfect_nest(body, loop.binding) if loop.binding.is_parallel else ([], body)
    match body:
        case (If(own, then, ()),):
            known = facts_inside(loops, facts).assuming(own)
            if not may_fault(own, known, {}) and fold(condition, known) == TRUE:
                return nested(loops, body)  # as after aligning
            return nested(loops, (If(all_of([condition, own]), then),))
    return nested(loops, (If(condition, body),))
