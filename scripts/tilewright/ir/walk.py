"""The one traversal that every pass uses."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from tilewright.ir.expressions import Address, Binary, Call, Cast, Expr, Load, Select, Unary, Var
from tilewright.ir.statements import (
    Assign,
    Atomic,
    BlockVote,
    Body,
    Collective,
    Copy,
    For,
    If,
    NamedBarrier,
    Perform,
    Scope,
    Stmt,
    Store,
    Warp,
    While,
)

_EXPRESSION_FIELDS: dict[type, tuple[str, ...]] = {
    Assign: ("value",),
    Store: ("index", "value"),
    Atomic: ("index", "value", "expected"),
    Perform: ("call",),
    Warp: ("value", "lane", "mask", "width"),
    BlockVote: ("value",),
    NamedBarrier: ("number", "threads"),
    Copy: ("target", "source", "valid"),
    If: ("condition",),
    While: ("condition",),
    For: ("count", "proceed"),
}
_BODY_FIELDS: dict[type, tuple[str, ...]] = {
    If: ("then", "otherwise"),
    **dict.fromkeys((While, For, Scope, Collective), ("body",)),
}


def operands(expr: Expr) -> tuple[Expr, ...]:
    match expr:
        case Binary():
            return expr.left, expr.right
        case Load() | Address():
            return (expr.index,)
        case Unary() | Cast():
            return (expr.operand,)
        case Select():
            return expr.condition, expr.then, expr.otherwise
        case Call():
            return expr.arguments
    return ()


def map_operands(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    match expr:
        case Binary():
            return Binary(expr.op, change(expr.left), change(expr.right))
        case Load() | Address():
            return type(expr)(expr.array, change(expr.index), expr.type)
        case Unary():
            return Unary(expr.op, change(expr.operand))
        case Cast():
            return Cast(change(expr.operand), expr.type)
        case Select():
            return Select(change(expr.condition), change(expr.then), change(expr.otherwise))
        case Call():
            return Call(expr.function, tuple(map(change, expr.arguments)), expr.type)
    return expr


def subexpressions(expr: Expr) -> Iterator[Expr]:
    """`expr` and everything in it."""
    pending = [expr]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(operands(node)))


def rewrite(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Applies `rule` to every node, operands first."""
    return rule(map_operands(expr, lambda operand: rewrite(operand, rule)))


def substitute(expr: Expr, values: Mapping[str, Expr]) -> Expr:
    if isinstance(expr, Var):
        return values.get(expr.name, expr)
    return map_operands(expr, lambda operand: substitute(operand, values))


def expressions_of(stmt: Stmt) -> list[Expr]:
    """What `stmt` itself evaluates, without the statements nested in it."""
    found = (getattr(stmt, name) for name in _EXPRESSION_FIELDS.get(type(stmt), ()))
    return [expr for expr in found if expr is not None]


def bodies_of(stmt: Stmt) -> list[Body]:
    return [getattr(stmt, name) for name in _BODY_FIELDS.get(type(stmt), ())]


def map_expressions(stmt: Stmt, change: Callable[[Expr], Expr]) -> Stmt:
    """Changes what `expressions_of` lists."""
    fields = {name: getattr(stmt, name) for name in _EXPRESSION_FIELDS.get(type(stmt), ())}
    return _with(stmt, {name: change(expr) for name, expr in fields.items() if expr is not None})


def map_bodies(stmt: Stmt, change: Callable[[Body], Body]) -> Stmt:
    names = _BODY_FIELDS.get(type(stmt), ())
    return _with(stmt, {name: change(getattr(stmt, name)) for name in names})


def _with(stmt: Stmt, fields: Mapping[str, object]) -> Stmt:
    return replace(stmt, **fields) if fields else stmt  # type: ignore[arg-type]


def statements(body: Body) -> Iterator[Stmt]:
    """Every statement at any depth, in program order."""
    for stmt in body:
        yield stmt
        for inner in bodies_of(stmt):
            yield from statements(inner)


def expressions(body: Body) -> Iterator[Expr]:
    """Every expression node at any depth."""
    for stmt in statements(body):
        for expr in expressions_of(stmt):
            yield from subexpressions(expr)


def rewrite_statements(body: Body, rule: Callable[[Stmt], Body]) -> Body:
    """Replaces each statement by `rule`'s answer, inner statements first."""
    return tuple(
        new
        for stmt in body
        for new in rule(map_bodies(stmt, lambda inner: rewrite_statements(inner, rule)))
    )


def map_all_expressions(body: Body, change: Callable[[Expr], Expr]) -> Body:
    """Applies `change` to each whole expression of each statement at any depth."""
    return rewrite_statements(body, lambda stmt: (map_expressions(stmt, change),))


def substitute_in(body: Body, values: Mapping[str, Expr]) -> Body:
    return map_all_expressions(body, lambda expr: substitute(expr, values))
