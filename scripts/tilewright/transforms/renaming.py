"""Gives variables other names."""

from collections.abc import Mapping
from dataclasses import replace

from tilewright.ir import Assign, Atomic, BlockVote, Body, Expr, For, Stmt, Var, Warp
from tilewright.ir.walk import map_expressions, rewrite_statements, substitute


def renamed(body: Body, values: Mapping[str, Expr]) -> Body:
    """Substitutes `values`, also where a variable is assigned."""

    def variable(old: Var) -> Var:
        new = values.get(old.name, old)
        assert isinstance(new, Var)
        return new

    def visit(stmt: Stmt) -> Body:
        stmt = map_expressions(stmt, lambda expr: substitute(expr, values))
        match stmt:
            case Assign(target):
                stmt = replace(stmt, target=variable(target))
            case For(counter):
                stmt = replace(stmt, counter=variable(counter))
            case Atomic(result=result) | Warp(result=result) | BlockVote(result=result) if result:
                stmt = replace(stmt, result=variable(result))
        return (stmt,)

    return rewrite_statements(body, visit)
