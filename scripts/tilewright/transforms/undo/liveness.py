"""Gives each live range a variable of its own, and removes all that no result depends on.

    v = a[i];  s[t] = v;  v = b[i];  out[i] = v     becomes     v = b[i];  out[i] = v

What remains of a tree that has been undone only feeds itself, through loops and shared memory, so
`simplify` would keep it.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import count

from tilewright import ir
from tilewright.analysis.effects import arrays_in, closure, target_of, touched_arrays, variables_in
from tilewright.ir.build import Names
from tilewright.ir.walk import (
    bodies_of,
    expressions,
    expressions_of,
    map_bodies,
    map_defined,
    map_expressions,
    rewrite,
    rewrite_expressions,
    rewrite_statements,
    statements,
)

_Reaching = dict[str, frozenset[ir.Var]]
_ANY = "any of"  # a use, as a call on the definitions that reach it
_RESULT = ""  # No variable or array has this name.


def by_live_range(kernel: ir.Kernel) -> ir.Kernel:
    return _named(kernel, _linked(kernel.body))


def without_unused_work(kernel: ir.Kernel) -> ir.Kernel:
    """Also drops the buffers that are then unused, and names what is left by live range."""
    body, own = _linked(kernel.body), {buffer.name for buffer in kernel.buffers}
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
                needs[name] |= inputs | outputs(stmt)
            for inner in bodies_of(stmt):
                gather(inner, inputs)

    gather(body, set())
    live = closure([_RESULT], needs.__getitem__)

    def kept(stmt: ir.Stmt) -> ir.Body:
        if not bodies_of(stmt):
            return () if outputs(stmt) and live.isdisjoint(outputs(stmt)) else (stmt,)
        if isinstance(stmt, ir.For) and stmt.binding.is_parallel:
            return (stmt,)
        # To wait more often than the original does is safe here, as blocks become loops.
        inner = [each for body in bodies_of(stmt) for each in body]
        only_waits = all(isinstance(each, ir.Barrier | ir.Warp) for each in inner)
        return tuple(dict.fromkeys(inner)) if only_waits else (stmt,)

    body = rewrite_statements(body, kept)
    touched = touched_arrays(body)
    buffers = tuple(buffer for buffer in kernel.buffers if buffer.name in touched)
    return _named(replace(kernel, buffers=buffers), body)


def _linked(body: ir.Body) -> ir.Body:
    """Each definition has a name of its own, and each use lists those that reach it."""
    numbers = count()

    def numbered(stmt: ir.Stmt) -> ir.Body:
        if not target_of(stmt):
            return (stmt,)
        return (map_defined(stmt, lambda old: ir.Var(f"{old.name} {next(numbers)}", old.type)),)

    return _block(rewrite_statements(body, numbered), {})


def _block(body: ir.Body, reaching: _Reaching) -> ir.Body:
    return tuple(_statement(stmt, reaching) for stmt in body)


def _statement(stmt: ir.Stmt, reaching: _Reaching) -> ir.Stmt:
    def use(expr: ir.Expr) -> ir.Expr:
        if not isinstance(expr, ir.Var) or expr.name not in reaching:
            return expr
        return ir.Call(_ANY, tuple(sorted(reaching[expr.name], key=str)), expr.type)

    if isinstance(stmt, ir.While) or (isinstance(stmt, ir.For) and not stmt.binding.is_parallel):
        _block(stmt.body, end := dict(reaching))
        _join(reaching, end)
    stmt = map_expressions(stmt, lambda expr: rewrite(expr, use))
    if isinstance(stmt, ir.If):
        other = dict(reaching)
        then, otherwise = _block(stmt.then, reaching), _block(stmt.otherwise, other)
        _join(reaching, other)
        return replace(stmt, then=then, otherwise=otherwise)
    if target := target_of(stmt):
        reaching[_stem(target)] = frozenset({target})
    return map_bodies(stmt, lambda body: _block(body, dict(reaching)))


def _join(reaching: _Reaching, other: _Reaching) -> None:
    for name, definitions in other.items():
        reaching[name] = reaching.get(name, frozenset()) | definitions


def _stem(definition: ir.Var) -> str:
    return definition.name.partition(" ")[0]


def _named(kernel: ir.Kernel, linked: ir.Body) -> ir.Kernel:
    """Definitions that reach one use belong to one range."""
    neighbours: dict[str, set[str]] = defaultdict(set)
    for use in expressions(linked):
        if isinstance(use, ir.Call) and use.function == _ANY:
            for name in (definitions := variables_in(use)):
                neighbours[name] |= definitions
    names, claimed, final = Names(kernel), set[str](), dict[str, ir.Var]()
    for target in filter(None, map(target_of, statements(linked))):
        if target.name not in final:
            name = names.fresh(stem) if (stem := _stem(target)) in claimed else stem
            claimed.add(stem)
            members = closure([target.name], neighbours.__getitem__)
            final |= dict.fromkeys(members, ir.Var(name, target.type))

    def plain(expr: ir.Expr) -> ir.Expr:
        match expr:
            case ir.Call(function, (ir.Var(name), *_)) if function == _ANY:
                return final[name]
        return expr

    body = rewrite_expressions(linked, plain)
    body = rewrite_statements(body, lambda s: (map_defined(s, lambda v: final.get(v.name, v)),))
    return replace(kernel, body=body)
