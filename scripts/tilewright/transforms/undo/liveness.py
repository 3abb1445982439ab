"""Gives each live range a variable of its own, and removes all that no result depends on.

    v = a[i];  s[t] = v;  v = b[i];  out[i] = v     becomes     v2 = b[i];  out[i] = v2

What remains of a tree that has been undone only feeds itself, through shared memory.
"""

from dataclasses import replace
from itertools import count

from tilewright import ir
from tilewright.analysis.effects import target_of, touched_arrays
from tilewright.ir.build import Names
from tilewright.ir.walk import (
    bodies_of,
    map_bodies,
    map_defined,
    map_expressions,
    rewrite,
    rewrite_statements,
    statements,
)
from tilewright.transforms.nests import renamed
from tilewright.transforms.simplify.propagation import without_dead_code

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


def without_unused_work(kernel: ir.Kernel) -> ir.Kernel:
    """A buffer counts as unused until something that is used turns out to read it."""
    unused = {buffer.name for buffer in kernel.buffers}

    def rule(stmt: ir.Stmt) -> ir.Body:
        match stmt:
            case ir.Store(array) | ir.Atomic(array=array, result=None) if array in unused:
                return ()
            case ir.For() if stmt.binding.is_parallel:
                return (stmt,)
        inner = [each for body in bodies_of(stmt) for each in body]
        # To wait more often than the original does is safe here, as blocks become loops.
        only_waits = all(isinstance(each, ir.Barrier | ir.Warp) for each in inner)
        return tuple(dict.fromkeys(inner)) if bodies_of(stmt) and only_waits else (stmt,)

    while True:
        body = kernel.body
        for _ in range(2):  # What only waits shows once its assignments have gone.
            body = without_dead_code(rewrite_statements(body, rule))
        if not (needed := unused & touched_arrays(body)):
            buffers = tuple(buffer for buffer in kernel.buffers if buffer.name not in unused)
            return by_live_range(replace(kernel, body=body, buffers=buffers))
        unused -= needed
