"""What tuned code may read ahead of need, although the original might skip it.

A launcher in C can't see an array's length, but it knows its shape. A read is safe if the sizes
alone show that it lies within that. Where data decides, the array may be longer or shorter.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import cached_property

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polyhedra import domain, footprint
from tilewright.analysis.indices.polynomial import ZERO, Polynomial
from tilewright.analysis.indices.subscripts import Strides, flattened, subscripts
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.ir.build import negation, sides_of
from tilewright.ir.walk import bodies_of, expressions_of, loops_in, operands

Span = tuple[Polynomial, Polynomial]  # both ends included


class Reads:
    """The loads of a specialised kernel's arguments, each with what is known at its place."""

    def __init__(self, kernel: ir.Kernel) -> None:
        self._kernel = kernel
        self.lengths = {name: Facts().polynomial(length) for name, length in kernel.lengths}
        self._places: dict[str, dict[ir.Expr, list[Facts]]] = defaultdict(lambda: defaultdict(list))
        for load, facts in _loads_in(kernel.body, Facts(), assigned(kernel.body).keys()):
            self._places[load.array][load.index].append(facts)
        self._spans: dict[object, Span | None] = {}

    def is_steered_by_data(self, array: str) -> bool:
        return any(varies(index, self._data) for index in self._places[array])

    def hull(self, array: str, indices: Sequence[ir.Expr], strides: Strides) -> list[Span] | None:
        """For each subscript, a span that holds those of these loads. All within may be read.

        None if no such spans are known to lie within the array's shape.
        """
        if any(varies(index, self._data) for index in indices):
            return None
        loads = [
            (subscripts(facts.polynomial(index), strides), facts)
            for index in dict.fromkeys(indices)
            for facts in self._places[array][index]
        ]
        found = [
            _covering([self._span(own[n], facts) for own, facts in loads])
            for n in range(len(strides))
        ]
        if not all(found):
            return None
        # Rows that start at 0 keep their alignment.
        spans = [(ZERO if Facts().holds(low) else low, high) for low, high in filter(None, found)]
        first, last = (flattened(ends, strides) for ends in zip(*spans, strict=True))
        needs = [*strides, first, self.lengths[array] - 1 - last]
        if any(need.example < 0 for need in needs) or not all(map(Facts().ensures, needs)):
            return None
        return spans if len(spans) > 1 else [(ZERO, self.lengths[array] - 1)]

    def _span(self, subscript: Polynomial, facts: Facts) -> Span | None:
        """The loads of a stencil differ only in their constants."""
        moving = subscript - subscript.constant
        if (key := (moving, id(facts))) not in self._spans:
            self._spans[key] = footprint(moving, domain([moving], facts))
        span = self._spans[key]
        return span and (span[0] + subscript.constant, span[1] + subscript.constant)

    @cached_property
    def _data(self) -> set[str]:
        """The arrays, variables and loop counters whose values are not the sizes' to decide."""
        kernel = self._kernel
        names = {parameter.name for parameter in kernel.parameters}
        names |= {b.name for b in kernel.buffers if b.space is not ir.Space.CONSTANT}
        while True:
            names = varying_names(kernel.body, names, masked=True)
            counters = {
                loop.counter.name
                for loop in loops_in(kernel.body)
                if varies(loop.count, names) or varies(loop.proceed, names)
            }
            if counters <= names:
                return names
            names |= counters


def highest(bounds: Sequence[Polynomial]) -> Polynomial:
    """The one that is so at the configured sizes is assumed to stay so."""
    best = max(bounds, key=lambda bound: bound.example)
    for other in set(bounds):
        Facts().ensures(best - other)
    return best


def _covering(spans: Sequence[Span | None]) -> Span | None:
    known = list(filter(None, spans))
    if not known or len(known) < len(spans):
        return None
    return -highest([-low for low, _ in known]), highest([high for _, high in known])


def _loads_in(body: ir.Body, facts: Facts, changing: Set[str]) -> Iterator[tuple[ir.Load, Facts]]:
    for stmt in body:
        for expr in expressions_of(stmt):
            yield from _loads_of(expr, facts, changing)
        if isinstance(stmt, ir.If):
            for side, test in sides_of(stmt):
                if side:
                    yield from _loads_in(side, facts.assuming(test).forgetting(changing), changing)
        elif not isinstance(stmt, ir.Collective):
            inner = facts.inside(stmt).forgetting(changing) if isinstance(stmt, ir.For) else facts
            for nested in bodies_of(stmt):
                yield from _loads_in(nested, inner, changing)


def _loads_of(expr: ir.Expr, facts: Facts, changing: Set[str]) -> Iterator[tuple[ir.Load, Facts]]:
    tests: list[ir.Expr] = [ir.TRUE] * len(operands(expr))
    match expr:
        case ir.Load():
            yield expr, facts
        case ir.Select(test):
            tests[1:] = test, negation(test)
        case ir.Binary("&&" | "||" as op, left):
            tests[1] = left if op == "&&" else negation(left)
    for part, test in zip(operands(expr), tests, strict=True):
        if arrays_in(part):
            known = facts if test == ir.TRUE else facts.assuming(test).forgetting(changing)
            yield from _loads_of(part, known, changing)
