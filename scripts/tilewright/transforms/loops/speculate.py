"""Moves a tile's edge test down to the few statements that need it.

    if (x < N) { sum = 0; for k { barrier; sum += tile[k] }  out[x] = sum }
becomes
    sum = 0; for k { barrier; sum += tile[k] }  if (x < N) out[x] = sum

Work-items past the edge then reach every barrier, and compute values that nobody reads.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import depends_only_on, synchronises
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.safety import may_fault
from tilewright.ir.build import guarded, scalar_of, zero
from tilewright.ir.walk import expressions_of, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import facts_inside, nested, perfect_nest


def speculate(kernel: ir.Kernel) -> ir.Kernel:
    grid, body = perfect_nest(kernel.body, ir.Binding.BLOCKS, ir.Binding.THREADS, ir.Binding.ITEMS)
    counters = {loop.counter.name for loop in grid}
    own = [place for place, stmt in enumerate(body) if not isinstance(stmt, ir.Collective)]
    match [body[place] for place in own]:
        case [ir.If(exists, then, ())] if depends_only_on(exists, counters):
            sinking = Sinking(exists, partial(may_fault, readable=_readable(kernel)))
            sunk = sinking.block(then, facts_inside(grid), set())
            return replace(kernel, body=nested(grid, body[: own[0]] + sunk + body[own[0] + 1 :]))
    return kernel


def _readable(kernel: ir.Kernel) -> dict[str, int]:
    unfilled = {
        access.array
        for access in accesses(kernel.body)
        if access.kind != "load" and not any(isinstance(s, ir.Collective) for s in access.around)
    }
    return {
        buffer.name: buffer.size
        for buffer in kernel.buffers
        if buffer.size and (buffer.name not in unfilled or buffer.space is ir.Space.PRIVATE)
    }


@dataclass(frozen=True)
class Sinking:
    """Keeps the test `exists` only around effects, and around what `is_unsafe` without it."""

    exists: ir.Expr
    is_unsafe: Callable[[ir.Expr, Facts], bool]

    def block(self, body: ir.Body, facts: Facts, serial: set[str]) -> ir.Body:
        return tuple(new for stmt in body for new in self.statement(stmt, facts, serial))

    def statement(self, stmt: ir.Stmt, facts: Facts, serial: set[str]) -> ir.Body:
        match stmt:
            case ir.Collective():
                return (stmt,)
            case ir.For(counter, count) if stmt.proceed == ir.TRUE and depends_only_on(
                count, serial
            ):
                body = self.block(stmt.body, facts.inside(stmt), serial | {counter.name})
                return (replace(stmt, body=body),)
            case ir.Assign(target, value) if self.is_unsafe(value, facts):
                value = ir.Select(self.exists, value, zero(scalar_of(target.type)))
                return (replace(stmt, value=value),)
        if synchronises((stmt,)):
            raise Illegal("work-items may disagree about a loop in which a section is staged")
        return (stmt,) if self.is_harmless(stmt, facts) else guarded(self.exists, (stmt,))

    def is_harmless(self, stmt: ir.Stmt, facts: Facts) -> bool:
        inner = list(statements((stmt,)))
        return all(isinstance(each, ir.Assign | ir.If) for each in inner) and not any(
            self.is_unsafe(e, facts) for s in inner for e in expressions_of(s)
        )
