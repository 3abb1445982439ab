"""Drops host code that has no effect: unused values, idle loops, and arrays that nobody reads."""

from collections import Counter

from tilewright import ir
from tilewright.analysis.effects import assigned, closure, definitions, used, used_by, variables_in
from tilewright.frontend.programs.addresses import array_at
from tilewright.ir.walk import bodies_of, nodes_of, rewrite_statements, statements

_Pure = ir.Assign | ir.If | ir.While


def without_unused(body: ir.Body) -> ir.Body:
    while True:
        before, body = body, _without_idle_arrays(_without_idle_loops(_without_idle_values(body)))
        if sum(1 for _ in statements(before)) == sum(1 for _ in statements(body)):
            return body


def _without_idle_values(body: ir.Body) -> ir.Body:
    values = definitions(body)
    effects = (used_by(stmt) for stmt in statements(body) if not isinstance(stmt, ir.Assign))
    needed = closure(
        set[str]().union(*effects),
        lambda name: (it for value in values.get(name, ()) for it in variables_in(value)),
    )

    def kept(stmt: ir.Stmt) -> ir.Body:
        is_unused = isinstance(stmt, ir.Assign) and stmt.target.name not in needed
        is_empty = isinstance(stmt, ir.If | ir.Scope) and not any(bodies_of(stmt))
        return () if is_unused or is_empty else (stmt,)

    return rewrite_statements(body, kept)


def _without_idle_loops(body: ir.Body) -> ir.Body:
    """Such as the one that created the streams. C++ lets us take it that they end."""

    def uses(inner: ir.Body) -> Counter[str]:
        return Counter(name for stmt in statements(inner) for name in used_by(stmt))

    everywhere = uses(body)

    def kept(stmt: ir.Stmt) -> ir.Body:
        if isinstance(stmt, ir.While) and all(
            isinstance(it, _Pure) for it in statements(stmt.body)
        ):
            inside = uses((stmt,))
            return (stmt,) * any(everywhere[name] > inside[name] for name in assigned(stmt.body))
        return (stmt,)

    return rewrite_statements(body, kept)


def _without_idle_arrays(body: ir.Body) -> ir.Body:
    """Until pointers are split, no statement names an allocation, and all are kept."""
    if any(array_at(name) for name in used(body)):
        return body
    points = [stmt for stmt in statements(body) if isinstance(stmt, ir.Point)]
    idle = {stmt.array for stmt in statements(body) if isinstance(stmt, ir.Allocate)}
    named = {
        node.array
        for stmt in statements(body)
        for node in nodes_of(stmt)
        if isinstance(node, ir.Load | ir.Address) and node is not getattr(stmt, "target", None)
    }
    named |= {name for stmt in statements(body) if (name := _filled_by(stmt)) and name not in idle}
    needed = closure(named, lambda name: (it.array for it in points if it.pointer == name))

    def kept(stmt: ir.Stmt) -> ir.Body:
        if isinstance(stmt, ir.Allocate | ir.Free | ir.Point):
            return (stmt,) * (
                (stmt.pointer if isinstance(stmt, ir.Point) else stmt.array) in needed
            )
        name = _filled_by(stmt)
        return (stmt,) * (name is None or name in needed)

    return rewrite_statements(body, kept)


def _filled_by(stmt: ir.Stmt) -> str | None:
    if isinstance(stmt, ir.Memcpy | ir.Memset):
        return stmt.target.array
    return stmt.array if isinstance(stmt, ir.Store) else None
