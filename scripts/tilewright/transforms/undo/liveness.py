"""Gives each live range a variable of its own, and removes all that no result depends on.

    v = a[i];  s[t] = v;  v = b[i];  out[i] = v     becomes     v2 = b[i];  out[i] = v2

What remains of a tree that has been undone only feeds itself, through shared memory.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import count

from tilewright import ir
from tilewright.analysis.effects import arrays_in, closure, target_of, touched_arrays, variables_in
from tilewright.ir.build import Names
from tilewright.ir.walk import (
    bodies_of,
    expressions_of,
    map_bodies,
    map_defined,
    map_expressions,
    rewrite,
    rewrite_statements,
    statements,
)
from tilewright.transforms.nests import renamed

_Reaching = dict[str, frozenset[ir.Var]]


def by_live_range(kernel: ir.Kernel) -> ir.Kernel:
    numbers, ranges = count(), _Ranges()

    def numbered(stmt: ir.Stmt) -> ir.Body:
        if not target_of(stmt):
            return (stmt,)
        return (map_defined(stmt, lambda old: ir.Var(f"{old.name} {next(numbers)}", old.type)),)

    body = ranges.block(rewrite_statements(kernel.body, numbered), {})
    names, unused = Names(kernel), Names(kernel).taken
    final: dict[ir.Var, ir.Var] = {}
    new: dict[str, ir.Expr] = {}
    for target in filter(None, map(target_of, statements(body))):
        if (root := ranges.root(target)) not in final:
            stem = _stem(root)
            final[root] = ir.Var(stem if stem in unused else names.fresh(stem), root.type)
            unused.discard(stem)
        new[target.name] = final[root]
    return replace(kernel, body=renamed(body, new))


def _stem(definition: ir.Var) -> str:
    return definition.name.partition(" ")[0]


class _Ranges:
    """Definitions that reach one use belong to one range."""

    def __init__(self) -> None:
        self._parents: dict[ir.Var, ir.Var] = {}

    def root(self, definition: ir.Var) -> ir.Var:
        while definition in self._parents:
            definition = self._parents[definition]
        return definition

    def block(self, body: ir.Body, reaching: _Reaching) -> ir.Body:
        return tuple(self._statement(stmt, reaching) for stmt in body)

    def _statement(self, stmt: ir.Stmt, reaching: _Reaching) -> ir.Stmt:
        if isinstance(stmt, ir.For | ir.While):
            self.block(stmt.body, end := dict(reaching))
            _join(reaching, end)
        stmt = map_expressions(stmt, lambda e: rewrite(e, lambda n: self._use(n, reaching)))
        if isinstance(stmt, ir.If):
            other = dict(reaching)
            then, otherwise = self.block(stmt.then, reaching), self.block(stmt.otherwise, other)
            _join(reaching, other)
            return replace(stmt, then=then, otherwise=otherwise)
        if target := target_of(stmt):
            reaching[_stem(target)] = frozenset({target})
        return map_bodies(stmt, lambda body: self.block(body, dict(reaching)))

    def _use(self, expr: ir.Expr, reaching: _Reaching) -> ir.Expr:
        if not isinstance(expr, ir.Var) or not reaching.get(expr.name):
            return expr
        first, *others = sorted({*map(self.root, reaching[expr.name])}, key=lambda v: v.name)
        self._parents |= dict.fromkeys(others, first)
        return first


def _join(reaching: _Reaching, other: _Reaching) -> None:
    for name, definitions in other.items():
        reaching[name] = reaching.get(name, frozenset()) | definitions


_RESULT = ""  # No variable or array has this name.


def without_unused_work(kernel: ir.Kernel) -> ir.Kernel:
    """Also drops the buffers that are then unused."""
    kernel = by_live_range(kernel)
    own = {buffer.name for buffer in kernel.buffers}
    needs: dict[str, set[str]] = defaultdict(set)

    def outputs(stmt: ir.Stmt) -> set[str]:
        found = {target.name} if (target := target_of(stmt)) else set()
        if isinstance(stmt, ir.Store | ir.Atomic):
            found.add(stmt.array if stmt.array in own else _RESULT)
        return found | ({_RESULT} if isinstance(stmt, ir.Report | ir.Fence) else set())

    def gather(body: ir.Body, control: set[str]) -> None:
        for stmt in body:
            inputs = control.union(*(variables_in(e) | arrays_in(e) for e in expressions_of(stmt)))
            for name in outputs(stmt):
                needs[name] |= inputs | (outputs(stmt) if isinstance(stmt, ir.Atomic) else set())
            for inner in bodies_of(stmt):
                gather(inner, inputs)

    gather(kernel.body, set())
    live = closure([_RESULT], needs.__getitem__)

    def kept(stmt: ir.Stmt) -> ir.Body:
        if not bodies_of(stmt):
            return () if outputs(stmt) and live.isdisjoint(outputs(stmt)) else (stmt,)
        inner = [each for body in bodies_of(stmt) for each in body]
        if isinstance(stmt, ir.For) and stmt.binding.is_parallel:
            return (stmt,)
        # To wait more often than the original does is always safe here: blocks become loops.
        only_waits = all(isinstance(each, ir.Barrier | ir.Warp) for each in inner)
        return tuple(dict.fromkeys(inner)) if only_waits else (stmt,)

    body = rewrite_statements(kernel.body, kept)
    touched = touched_arrays(body)
    return replace(kernel, body=body, buffers=tuple(b for b in kernel.buffers if b.name in touched))
