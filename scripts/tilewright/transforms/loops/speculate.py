"""Moves a tile's edge test down to the few statements that need it.

    if (x < N) { sum = 0; for k { barrier; sum += tile[k] }  out[x] = sum }
becomes
    sum = 0; for k { barrier; sum += tile[k] }  if (x < N) out[x] = sum

Work-items past the edge then reach every barrier, and compute values that nobody reads.
Any other test of the grid's counters around a staged loop sinks in the same way.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import assigned, depends_only_on, synchronises
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.safety import may_fault
from tilewright.analysis.uniformity import local_variables
from tilewright.ir.build import Names, all_of, conjuncts, guarded, scalar_of, sides_of, zero
from tilewright.ir.walk import expressions_of, map_bodies, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import facts_inside, nested, perfect_nest


def speculate(kernel: ir.Kernel) -> ir.Kernel:
    grid, body = perfect_nest(kernel.body, ir.Binding.BLOCKS, ir.Binding.THREADS, ir.Binding.ITEMS)
    guards, facts = _Guards(kernel, grid), facts_inside(grid)
    own = [stmt for stmt in body if not isinstance(stmt, ir.Collective)]
    match own:
        case [ir.If(exists, _, ()) as edge] if depends_only_on(exists, guards.counters):
            parts = (guards.sunk(edge, facts) if stmt is edge else (stmt,) for stmt in body)
            body = tuple(stmt for part in parts for stmt in part)
        case _:
            body = guards.block(body, facts)
    return replace(kernel, body=nested(grid, body))


class _Guards:
    def __init__(self, kernel: ir.Kernel, grid: list[ir.For]) -> None:
        self.kernel, self.names = kernel, Names(kernel)
        self.counters = {loop.counter.name for loop in grid}
        self.blocks = frozenset(x.counter.name for x in grid if x.binding is ir.Binding.BLOCKS)
        self.is_unsafe = partial(may_fault, readable=_readable(kernel))

    def block(self, body: ir.Body, facts: Facts) -> ir.Body:
        """With no test of the grid's counters left that keeps part of a block from a copy."""
        return tuple(new for stmt in body for new in self.statement(stmt, facts))

    def statement(self, stmt: ir.Stmt, facts: Facts) -> ir.Body:
        if not isinstance(stmt, ir.If) or not synchronises((stmt,)):
            return (stmt,)
        test = stmt.condition
        is_known = depends_only_on(test, self.counters) and not self.is_unsafe(test, facts)
        return self.sunk(stmt, facts) if is_known else (stmt,)

    def sunk(self, branch: ir.If, facts: Facts) -> ir.Body:
        done: ir.Body = ()
        for side, condition in sides_of(branch):
            tests, copies = conjuncts(condition), synchronises(side)
            if not copies and synchronises((branch,)):
                done += guarded(condition, side)
                continue
            # A copy may rely on what holds for its whole block, so that part stays around it.
            common = [test for test in tests if copies and depends_only_on(test, self.blocks)]
            own = all_of(test for test in tests if test not in common)
            done += guarded(all_of(common), self.without(own, side, facts))
        return done

    def without(self, test: ir.Expr, side: ir.Body, facts: Facts) -> ir.Body:
        """Those that fail the test get back the values that they came with."""
        body = self.block(side, facts)
        if test == ir.TRUE:
            return body
        local = local_variables(side, self.kernel.body)
        lasting = (variable for name, variable in assigned(side).items() if name not in local)
        before = {v: self.names.variable(f"{v.name}_before", v.type) for v in lasting}
        return (
            *(ir.Assign(old, variable) for variable, old in before.items()),
            *Sinking(test, self.is_unsafe, self.blocks).block(body, facts, set()),
            *(ir.Assign(v, ir.Select(test, v, old)) for v, old in before.items()),
        )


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
    blocks: frozenset[str] = frozenset()  # the counters that all of a block have alike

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
            case ir.If(test) if synchronises((stmt,)) and depends_only_on(
                test, self.blocks | serial
            ):
                return (map_bodies(stmt, lambda side: self.block(side, facts, serial)),)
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
