"""The one traversal that every pass uses."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from operator import attrgetter
from types import UnionType
from typing import Any, TypeVar

from tilewright.ir.expressions import (
    Address,
    Binary,
    Call,
    Cast,
    Compound,
    Expr,
    Load,
    Select,
    Unary,
    Var,
)
from tilewright.ir.statements import (
    Allocate,
    Assign,
    Atomic,
    BlockVote,
    Body,
    Collective,
    Copy,
    For,
    If,
    LaunchKernel,
    Memcpy,
    Memset,
    NamedBarrier,
    Perform,
    Print,
    Scope,
    Stmt,
    Store,
    Warp,
    While,
)

_Kind = TypeVar("_Kind")
_NO_NAMES = frozenset[str]()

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
    Print: ("values",),
    LaunchKernel: ("grid", "block", "shared_bytes", "arguments"),
    Allocate: ("count",),
    Memcpy: ("target", "source", "count"),
    Memset: ("target", "value", "count"),
}
_BODY_FIELDS: dict[type, tuple[str, ...]] = {
    If: ("then", "otherwise"),
    **dict.fromkeys((While, For, Scope, Collective), ("body",)),
}


_TARGET_FIELDS: dict[type, str] = {
    Assign: "target",
    For: "counter",
    **dict.fromkeys((Atomic, Warp, BlockVote), "result"),
}


_OPERANDS: dict[type, Callable[[Any], tuple[Expr, ...]]] = {
    Binary: attrgetter("left", "right"),
    Select: attrgetter("condition", "then", "otherwise"),
    Call: attrgetter("arguments"),
    **dict.fromkeys((Load, Address), lambda expr: (expr.index,)),
    **dict.fromkeys((Unary, Cast), lambda expr: (expr.operand,)),
}


def operands(expr: Expr) -> tuple[Expr, ...]:
    if not isinstance(expr, Compound):
        return ()
    return _OPERANDS.get(type(expr), _OPERANDS[Call])(expr)  # Only `Call` has subclasses.


def map_operands(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Gives `expr` itself if nothing changes, so that what it has worked out is kept."""
    if not isinstance(expr, Compound):
        return expr
    if isinstance(expr, Binary):
        left, right = change(expr.left), change(expr.right)
        return expr if left is expr.left and right is expr.right else Binary(expr.op, left, right)
    if isinstance(expr, Load | Address):
        index = change(expr.index)
        return expr if index is expr.index else type(expr)(expr.array, index, expr.type)
    if isinstance(expr, Cast):
        return expr if (new := change(expr.operand)) is expr.operand else Cast(new, expr.type)
    if isinstance(expr, Unary):
        return Unary(expr.op, change(expr.operand))
    if isinstance(expr, Select):
        return Select(change(expr.condition), change(expr.then), change(expr.otherwise))
    return Call(expr.function, tuple(map(change, expr.arguments)), expr.type)


def variable_names(expr: Expr) -> frozenset[str]:
    if not isinstance(expr, Compound):
        return frozenset((expr.name,)) if isinstance(expr, Var) else _NO_NAMES
    if (names := getattr(expr, "_variables", None)) is None:
        names = _NO_NAMES.union(*map(variable_names, operands(expr)))
        object.__setattr__(expr, "_variables", names)
    return names


def short_circuits(expr: Expr) -> bool:
    """Whether the first operand decides if the others are evaluated."""
    return isinstance(expr, Select) or (isinstance(expr, Binary) and expr.op in ("&&", "||"))


def subexpressions(expr: Expr) -> Iterator[Expr]:
    """`expr` and everything in it."""
    pending = [expr]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Binary):
            pending += node.right, node.left
        elif isinstance(node, Compound):
            pending += operands(node)[::-1]


def rewrite(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Applies `rule` to every node, operands first."""
    return rule(map_operands(expr, lambda operand: rewrite(operand, rule)))


def substitute(expr: Expr, values: Mapping[str, Expr]) -> Expr:
    if isinstance(expr, Var):
        return values.get(expr.name, expr)
    return map_operands(expr, lambda operand: substitute(operand, values))


def expressions_of(stmt: Stmt) -> list[Expr]:
    """What `stmt` itself evaluates, without the statements nested in it."""
    found: list[Expr] = []
    for name in _EXPRESSION_FIELDS.get(type(stmt), ()):
        if (field := getattr(stmt, name)) is not None:
            found += field if type(field) is tuple else (field,)
    return found


def nodes_of(stmt: Stmt) -> Iterator[Expr]:
    """Every node of what `expressions_of` lists."""
    return (node for expr in expressions_of(stmt) for node in subexpressions(expr))


def defined_by(stmt: Stmt) -> Var | None:
    """The variable that `stmt` itself assigns, or counts with."""
    return getattr(stmt, _TARGET_FIELDS.get(type(stmt), ""), None)


def bodies_of(stmt: Stmt) -> list[Body]:
    return [getattr(stmt, name) for name in _BODY_FIELDS.get(type(stmt), ())]


def map_expressions(stmt: Stmt, change: Callable[[Expr], Expr]) -> Stmt:
    """Changes what `expressions_of` lists."""
    changed: dict[str, object] = {}
    for name in _EXPRESSION_FIELDS.get(type(stmt), ()):
        if (field := getattr(stmt, name)) is not None:
            changed[name] = tuple(map(change, field)) if type(field) is tuple else change(field)
    return _with(stmt, changed)


def map_bodies(stmt: Stmt, change: Callable[[Body], Body]) -> Stmt:
    names = _BODY_FIELDS.get(type(stmt), ())
    return _with(stmt, {name: change(getattr(stmt, name)) for name in names})


def map_defined(stmt: Stmt, change: Callable[[Var], Var]) -> Stmt:
    """Changes what `defined_by` gives."""
    old = defined_by(stmt)
    return _with(stmt, {_TARGET_FIELDS[type(stmt)]: change(old)} if old else {})


def _with(stmt: Stmt, fields: Mapping[str, object]) -> Stmt:
    return replace(stmt, **fields) if fields else stmt  # type: ignore[arg-type]


def statements(body: Body) -> Iterator[Stmt]:
    """Every statement at any depth, in source order."""
    pending = list(body)[::-1]
    while pending:
        yield (stmt := pending.pop())
        if type(stmt) in _BODY_FIELDS:
            for inner in reversed(bodies_of(stmt)):
                pending += inner[::-1]


def loops_in(body: Body) -> Iterator[For]:
    return (stmt for stmt in statements(body) if isinstance(stmt, For))


def contains(body: Body, kind: type | UnionType) -> bool:
    return any(isinstance(stmt, kind) for stmt in statements(body))


def expressions(body: Body) -> Iterator[Expr]:
    """Every expression node at any depth."""
    return (node for stmt in statements(body) for node in nodes_of(stmt))


def rewrite_statements(body: Body, rule: Callable[[Stmt], Body]) -> Body:
    """Replaces each statement by `rule`'s answer, inner statements first."""
    return tuple(
        new
        for stmt in body
        for new in rule(map_bodies(stmt, lambda inner: rewrite_statements(inner, rule)))
    )


def rewrite_each(kind: type[_Kind], body: Body, rule: Callable[[_Kind], Body]) -> Body:
    """As `rewrite_statements`, for the statements of one kind."""
    return rewrite_statements(body, lambda stmt: rule(stmt) if isinstance(stmt, kind) else (stmt,))


def map_all_expressions(body: Body, change: Callable[[Expr], Expr]) -> Body:
    """Applies `change` to each whole expression of each statement at any depth."""
    return rewrite_statements(body, lambda stmt: (map_expressions(stmt, change),))


def rewrite_expressions(body: Body, rule: Callable[[Expr], Expr]) -> Body:
    """Applies `rule` to every expression node at any depth, operands first."""
    return map_all_expressions(body, lambda expr: rewrite(expr, rule))


def substitute_in(body: Body, values: Mapping[str, Expr]) -> Body:
    return map_all_expressions(body, lambda expr: substitute(expr, values))
