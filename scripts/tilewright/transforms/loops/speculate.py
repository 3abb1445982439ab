"""Moves a tile's edge test down to the few statements that need it.

    if (x < N) { sum = 0; for k { barrier; sum += tile[k] }  out[x] = sum }
becomes
    sum = 0; for k { barrier; sum += tile[k] }  if (x < N) out[x] = sum

Work-items past the edge then reach every barrier, and compute values that nobody reads.
"""

from dataclasses import replace

from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import depends_only_on, may_fault, synchronises
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import (
    TRUE,
    Assign,
    Binding,
    Body,
    Collective,
    Expr,
    For,
    If,
    Kernel,
    Select,
    Space,
    Stmt,
)
from tilewright.ir.build import guarded, scalar_of, zero
from tilewright.ir.walk import expressions_of, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import facts_inside, nested, perfect_nest


def speculate(kernel: Kernel) -> Kernel:
    grid, body = perfect_nest(kernel.body, Binding.BLOCKS, Binding.THREADS, Binding.ITEMS)
    counters = {loop.counter.name for loop in grid}
    own = [place for place, stmt in enumerate(body) if not isinstance(stmt, Collective)]
    match [body[place] for place in own]:
        case [If(exists, then, ())] if depends_only_on(exists, counters):
            sunk = _Sinking(exists, kernel).block(then, facts_inside(grid), set())
            return replace(kernel, body=nested(grid, body[: own[0]] + sunk + body[own[0] + 1 :]))
    return kernel


class _Sinking:
    def __init__(self, exists: Expr, kernel: Kernel) -> None:
        self.exists = exists
        unfilled = {
            access.array
            for access in accesses(kernel.body)
            if access.kind != "load" and not any(isinstance(s, Collective) for s in access.around)
        }
        self.readable = {
            buffer.name: buffer.size
            for buffer in kernel.buffers
            if buffer.size and (buffer.name not in unfilled or buffer.space is Space.PRIVATE)
        }

    def block(self, body: Body, facts: Facts, serial: set[str]) -> Body:
        return tuple(new for stmt in body for new in self.statement(stmt, facts, serial))

    def statement(self, stmt: Stmt, facts: Facts, serial: set[str]) -> Body:
        match stmt:
            case Collective():
                return (stmt,)
            case For(counter, count) if stmt.proceed == TRUE and depends_only_on(count, serial):
                body = self.block(stmt.body, facts.inside(stmt), serial | {counter.name})
                return (replace(stmt, body=body),)
            case Assign(target, value) if may_fault(value, facts, self.readable):
                value = Select(self.exists, value, zero(scalar_of(target.type)))
                return (replace(stmt, value=value),)
        if synchronises((stmt,)):
            raise Illegal("work-items may disagree about a loop in which a section is staged")
        return (stmt,) if self.is_harmless(stmt, facts) else guarded(self.exists, (stmt,))

    def is_harmless(self, stmt: Stmt, facts: Facts) -> bool:
        inner = list(statements((stmt,)))
        return all(isinstance(each, Assign | If) for each in inner) and not any(
            may_fault(e, facts, self.readable) for s in inner for e in expressions_of(s)
        )
