"""Every memory access of a kernel, with the loops and branches around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tilewright.analysis.indices.affine import Affine
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import Atomic, Body, Expr, For, If, Load, Scalar, Stmt, Store
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import bodies_of, expressions_of, subexpressions


@dataclass(frozen=True)
class Access:
    kind: Literal["load", "store", "atomic"]
    array: str
    index: Expr
    form: Affine
    type: Scalar
    statement: Stmt
    around: tuple[Stmt, ...]  # outermost first; of a branch, only the side taken is kept
    facts: Facts  # the ranges of the loops around it

    @property
    def loops(self) -> list[For]:
        return [stmt for stmt in self.around if isinstance(stmt, For)]

    @cached_property
    def is_affine(self) -> bool:
        """Whether the index is a sum of multiples of loop counters."""
        counters = {loop.counter for loop in self.loops}
        return all(atom in counters for atom in self.form.terms)


def sides_of(branch: If) -> tuple[If, If]:
    """The branch with only its first side, and with only its second."""
    return If(branch.condition, branch.then), If(branch.condition, (), branch.otherwise)


def accesses(body: Body, facts: Facts | None = None, around: Body = ()) -> Iterator[Access]:
    """In program order."""
    facts = facts or Facts()
    for stmt in body:
        for expr in expressions_of(stmt):
            for node in subexpressions(expr):
                if isinstance(node, Load):
                    form = facts.affine(node.index)
                    yield Access(
                        "load", node.array, node.index, form, node.type, stmt, around, facts
                    )
        if isinstance(stmt, Store | Atomic):
            kind: Literal["store", "atomic"] = "store" if isinstance(stmt, Store) else "atomic"
            form, type = facts.affine(stmt.index), scalar_of(stmt.value.type)
            yield Access(kind, stmt.array, stmt.index, form, type, stmt, around, facts)
        elif isinstance(stmt, If):
            for side in sides_of(stmt):
                yield from accesses(side.then + side.otherwise, facts, (*around, side))
        else:
            inner = facts.inside(stmt) if isinstance(stmt, For) else facts
            for nested in bodies_of(stmt):
                yield from accesses(nested, inner, (*around, stmt))
