"""Asks for the cache lines that a loop's vector loads will want a few trips later.

for k { load(&A[1024 * k]) }    becomes    for k { prefetch(&A[1024 * k + 4096]); load(...) }
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tilewright.analysis.affine import Affine
from tilewright.analysis.effects import arrays_in, assigned, variables_in
from tilewright.analysis.facts import Facts
from tilewright.ir import Address, Binding, Body, Call, Expr, For, If, Kernel, Perform, Scalar, Stmt
from tilewright.ir.walk import expressions_of, map_bodies, subexpressions
from tilewright.transforms.fold import sum_of

LINE_BYTES = 64
MIN_DISTANCE_BYTES = 1024
MAX_PREFETCHES_PER_TRIP = 32


def prefetch(kernel: Kernel, trips: int) -> Kernel:
    arguments = {parameter.name for parameter in kernel.parameters}

    def visit(body: Body, facts: Facts) -> Body:
        done = []
        for stmt in body:
            inner = facts.inside(stmt) if isinstance(stmt, For) else facts
            new = map_bodies(stmt, partial(visit, facts=inner))
            if isinstance(new, For) and new.binding is not Binding.BLOCKS:
                new = replace(new, body=_requests(new, trips, inner, arguments) + new.body)
            done.append(new)
        return tuple(done)

    return replace(kernel, body=visit(kernel.body, Facts()))


def _loads(body: Body) -> Iterator[Address]:
    """Those of this loop itself, and not of the loops in it."""
    for stmt in body:
        for expr in (node for root in expressions_of(stmt) for node in subexpressions(root)):
            match expr:
                case Call("load", (Address() as address, *_)):
                    yield address
        if isinstance(stmt, If):
            yield from _loads(stmt.then)


def _requests(loop: For, trips: int, facts: Facts, arguments: set[str]) -> tuple[Stmt, ...]:
    changing = assigned(loop.body).keys()
    lines: dict[tuple[str, frozenset[tuple[Expr, int]], int], Address] = {}
    for address in _loads(loop.body):
        steady = changing.isdisjoint(variables_in(address.index)) and not arrays_in(address.index)
        form: Affine = facts.congruent(address.index)
        step = form.coefficient(loop.counter) * address.type.size
        if address.array in arguments and steady and step:
            ahead = max(trips, MIN_DISTANCE_BYTES // abs(step)) * form.coefficient(loop.counter)
            line = (
                address.array,
                frozenset(form.terms.items()),
                form.constant * address.type.size // LINE_BYTES,
            )
            lines.setdefault(line, replace(address, index=sum_of(form + ahead)))
    if len(lines) > MAX_PREFETCHES_PER_TRIP:
        return ()
    return tuple(Perform(Call("prefetch", (address,), Scalar.BOOL)) for address in lines.values())
