"""Asks for the cache lines that a loop's vector loads will want a few trips later.

for k { load(&A[1024 * k]) }    becomes    for k { prefetch(&A[1024 * k + 4096]); load(...) }
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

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


def _loads(body: Body) -> Iterator[tuple[Address, tuple[Expr, ...]]]:
    """Those of this loop itself, not of the loops in it; for a square, with its rows' pitch."""
    for stmt in body:
        for expr in (node for root in expressions_of(stmt) for node in subexpressions(root)):
            match expr:
                case Call("load", (Address() as address, *_)):
                    yield address, ()
                case Call("transpose", (_, _, Address() as address, pitch, *_)):
                    yield address, (pitch,)
        if isinstance(stmt, If):
            yield from _loads(stmt.then)


def _requests(loop: For, trips: int, facts: Facts, arguments: set[str]) -> tuple[Stmt, ...]:
    changing = assigned(loop.body).keys()
    lines: dict[object, Call] = {}
    for address, pitch in _loads(loop.body):
        steady = changing.isdisjoint(variables_in(address.index)) and not arrays_in(address.index)
        form, size = facts.congruent(address.index), address.type.size
        step = form.coefficient(loop.counter)
        if address.array in arguments and steady and step:
            ahead = trips if pitch else max(trips, MIN_DISTANCE_BYTES // abs(step * size))
            later = replace(address, index=sum_of(form + ahead * step))
            line = address.array, frozenset(form.terms.items()), form.constant * size // LINE_BYTES
            routine = "prefetch_rows" if pitch else "prefetch"
            lines.setdefault(line, Call(routine, (later, *pitch), Scalar.BOOL))
    return tuple(map(Perform, lines.values())) if len(lines) <= MAX_PREFETCHES_PER_TRIP else ()
