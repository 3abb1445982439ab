"""Marks a run of loop nests, so that a section can be staged for those alone.

    for a { }  for b { }  for c { }
becomes, until the mark is dissolved again,
    for a { }  for stretch < 1 { for b { }  for c { } }
"""

from collections.abc import Sequence
from dataclasses import replace

from tilewright.ir import Body, Collective, For, Kernel, Scalar, Stmt, Var
from tilewright.ir.build import Names, integer
from tilewright.ir.walk import loops_in, map_bodies
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import constant_count, unroll_where


def enclose(kernel: Kernel, nests: Sequence[str], first: int, last: int, loop: str) -> Kernel:
    """`nests` names one loop in each region. Regions `first` to `last` go into `loop`."""
    if loop in Names(kernel).taken or len(nests) < 2:
        raise Illegal(f"no run of loop nests can be called `{loop}`")

    def visit(body: Body) -> Body:
        held = [_counters_in(stmt) for stmt in body]
        places = [next((n for n, own in enumerate(held) if name in own), -1) for name in nests]
        if len(set(places)) == 1 and (place := places[0]) >= 0:
            return (*body[:place], map_bodies(body[place], inner), *body[place + 1 :])
        if min(places) < 0 or places != sorted(set(places)):
            raise Illegal(f"the loops over {', '.join(nests)} don't follow each other")
        start = places[first - 1] + 1 if first else 0
        end = places[last] + 1 if last + 1 < len(nests) else len(body)
        while isinstance(body[start], Collective):  # earlier sections leave before this one comes
            start += 1
        stretch = For(Var(loop, Scalar.I32), integer(1), body[start:end])
        return (*body[:start], stretch, *body[end:])

    def inner(body: Body) -> Body:
        return visit(body) if any(nests[0] in _counters_in(stmt) for stmt in body) else body

    return replace(kernel, body=visit(kernel.body))


def dissolve(kernel: Kernel, loop: str) -> Kernel:
    if any(
        each.counter.name == loop and constant_count(each) != 1 for each in loops_in(kernel.body)
    ):
        raise Illegal(f"the loop over `{loop}` has more than one trip")
    return unroll_where(kernel, lambda each: each.counter.name == loop)


def _counters_in(stmt: Stmt) -> set[str]:
    return {loop.counter.name for loop in loops_in((stmt,))}
