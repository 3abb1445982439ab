"""Every memory access of a kernel, with the loops and branches around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir import Atomic, Body, Expr, For, If, Load, Scalar, Stmt, Store
from tilewright.ir.build import element_of
from tilewright.ir.walk import bodies_of, expressions_of, nodes_of, operands, short_circuits

Kind = Literal["load", "store", "atomic"]


@dataclass(frozen=True)
class Access:
    kind: Kind
    array: str
    index: Expr
    form: Polynomial
    type: Scalar
    statement: Stmt
    around: tuple[Stmt, ...]  # outermost first; of a branch, only the side taken is kept
    facts: Facts  # the ranges of the loops around it

    @property
    def loops(self) -> list[For]:
        return [stmt for stmt in self.around if isinstance(stmt, For)]

    @cached_property
    def is_affine(self) -> bool:
        """Whether the index is a sum of loop counters, each times a constant or sizes."""
        counters = {loop.counter for loop in self.loops}
        return all(atom in counters for atom in self.form.moving)


def certain_loads(stmt: Stmt) -> Iterator[Load]:
    """Those that `stmt` itself makes whatever its conditions say."""
    pending = [stmt.count] if isinstance(stmt, For) else expressions_of(stmt)
    for expr in pending:
        if isinstance(expr, Load):
            yield expr
        pending += operands(expr)[: 1 if short_circuits(expr) else None]


def statements_in_context(
    body: Body, facts: Facts, around: Body = ()
) -> Iterator[tuple[Stmt, Body, Facts]]:
    """Every statement in source order, with the `around` and the `facts` of an `Access`."""
    for stmt in body:
        yield stmt, around, facts
        if isinstance(stmt, If):
            for side in If(stmt.condition, stmt.then), If(stmt.condition, (), stmt.otherwise):
                yield from statements_in_context(side.then + side.otherwise, facts, (*around, side))
        else:
            inner = facts.inside(stmt) if isinstance(stmt, For) else facts
            for nested in bodies_of(stmt):
                yield from statements_in_context(nested, inner, (*around, stmt))


def accesses(body: Body, outside: Facts | None = None) -> Iterator[Access]:
    """In source order."""
    for stmt, around, facts in statements_in_context(body, outside or Facts()):
        made: list[tuple[Kind, Load]] = [("load", e) for e in nodes_of(stmt) if isinstance(e, Load)]
        if isinstance(stmt, Store | Atomic):
            made.append(("store" if isinstance(stmt, Store) else "atomic", element_of(stmt)))
        for kind, e in made:
            yield Access(
                kind, e.array, e.index, facts.polynomial(e.index), e.type, stmt, around, facts
            )
