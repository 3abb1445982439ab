"""Cuts a work-item's code into regions, between which a block may change what it holds.

A region ends with a loop nest, or a branch that holds one. The last also takes what follows.
"""

from collections.abc import Set
from dataclasses import dataclass

from tilewright.analysis.effects import depends_only_on
from tilewright.analysis.indices.facts import regular_trips
from tilewright.ir import Body, For, If, Stmt
from tilewright.ir.walk import loops_in


@dataclass(frozen=True)
class Region:
    body: Body
    nest: Stmt
    first_loop: str  # a loop in the nest, by which later steps find it again

    @property
    def loop(self) -> str:
        """The nest's outermost loop, if all work-items walk it alike."""
        is_fixed = isinstance(self.nest, For) and regular_trips(self.nest) is not None
        return self.first_loop if is_fixed else ""


def regions_of(kernel_body: Body) -> list[Region]:
    """Empty if the kernel has no counted loop."""
    body = _own_work(kernel_body, frozenset())
    ends = [(place, name) for place, stmt in enumerate(body) if (name := _first_loop(stmt))]
    found, start = [], 0
    for place, first_loop in ends:
        end = len(body) if place == ends[-1][0] else place + 1
        found.append(Region(body[start:end], body[place], first_loop))
        start = end
    return found


def _own_work(body: Body, axes: Set[str]) -> Body:
    """What lies inside the grid's loops and its edge tests."""
    match body:
        case (For(counter, _, inner, binding),) if binding.is_parallel:
            return _own_work(inner, axes | {counter.name})
        case (If(test, then, ()),) if depends_only_on(test, axes):
            return _own_work(then, axes)
    return body


def _first_loop(stmt: Stmt) -> str:
    return next((loop.counter.name for loop in loops_in((stmt,))), "")
