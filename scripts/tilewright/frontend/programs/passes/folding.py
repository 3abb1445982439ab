"""Propagates constants and integer expressions through host code, and drops what can't run.

    status = 0;  if (status != 0) { fprintf(...); exit(1); }          nothing

A loop that only allocates, a constant number of times, is unrolled, so that each array has a name.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from math import ceil, floor, isfinite

from tilewright import ir
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    variables_in,
)
from tilewright.frontend import limits
from tilewright.frontend.lowering.exits import without_last_leave
from tilewright.frontend.programs.addresses import REFUSED, noted, start
from tilewright.ir.evaluate import evaluate, is_static
from tilewright.ir.walk import (
    contains,
    map_expressions,
    map_operands,
    operands,
    rewrite_each,
    statements,
    subexpressions,
    substitute_in,
)

_MOST_NODES = 48  # of an expression that is propagated
_DEEPEST_SEARCH = 4  # Inside more loops, whatever a loop assigns is taken to change.
_ROUNDINGS = {"ceil": ceil, "floor": floor}

Known = dict[str, ir.Expr]  # the values of variables. Where nothing can run, it is None.


def folded(body: ir.Body, fresh_name: Callable[[str], str]) -> ir.Body:
    return _Folding(fresh_name).block(body, {})[0]


def fold(expr: ir.Expr, known: Known) -> ir.Expr:
    if isinstance(expr, ir.Var):
        return known.get(expr.name, expr)
    expr = map_operands(expr, lambda operand: fold(operand, known))
    match expr:
        case ir.Select(ir.Const(holds), then, otherwise):
            return then if holds else otherwise
        case ir.Select(_, then, otherwise) if then == otherwise and _is_integer(then):
            return then
        case ir.Binary("&&" | "||" as op, ir.Const(value), other) | ir.Binary(
            "&&" | "||" as op, other, ir.Const(value)
        ):
            return other if bool(value) == (op == "&&") else ir.Const(value, ir.Scalar.BOOL)
        case (
            ir.Binary("+" | "-", other, ir.Const(0))
            | ir.Binary("+", ir.Const(0), other)
            | ir.Binary("*" | "/", other, ir.Const(1))
            | ir.Binary("*", ir.Const(1), other)
        ) if _is_integer(other):
            return other
        case ir.Cast(ir.Cast(inner, ir.Scalar.I64 | ir.Scalar.U64), type) if _is_integer(
            inner
        ) and _is_integer(expr):
            return inner if inner.type == type else ir.Cast(inner, type)
        case ir.Binary("/" | "%", _, ir.Const(0)):
            return expr
        case ir.Call("ceil" | "floor" as name, (ir.Const(value, type),)) if value > 0 and isfinite(
            value
        ):
            return ir.Const(float(_ROUNDINGS[name](value)), type)
    parts = operands(expr)
    if parts and all(isinstance(it, ir.Const) for it in parts) and is_static(expr, (), ()):
        assert isinstance(expr.type, ir.Scalar)
        value = evaluate(expr, {}, {}).item()
        return ir.Const(value if expr.type.is_float else int(value), expr.type)
    return expr


def _is_integer(expr: ir.Expr) -> bool:
    return (
        isinstance(expr.type, ir.Scalar)
        and expr.type.is_integer
        and expr.type is not ir.Scalar.BOOL
    )


def _is_worth_repeating(expr: ir.Expr) -> bool:
    if isinstance(expr, ir.Const | ir.Var):
        return True
    nodes = list(subexpressions(expr))
    calls = {node.function for node in nodes if isinstance(node, ir.Call)}
    is_whole = all(_is_integer(node) or node.type is ir.Scalar.BOOL for node in nodes)
    is_count = is_whole or bool(calls & _ROUNDINGS.keys())  # as in `ceil((float)n / 32)`
    is_plain = calls <= {"min", "max", *_ROUNDINGS} and not arrays_in(expr)
    return len(nodes) <= _MOST_NODES and is_count and is_plain


def _without(known: Known, changed: Iterable[str]) -> Known:
    names = set(changed)
    return {n: it for n, it in known.items() if n not in names and not names & variables_in(it)}


def _common(ways: Iterable[Known | None]) -> Known | None:
    if not (open_ways := [known for known in ways if known is not None]):
        return None
    first, *others = open_ways
    return {n: it for n, it in first.items() if all(_is_same(it, way.get(n)) for way in others)}


def _is_same(one: ir.Expr, other: object) -> bool:
    """0.0 is not -0.0."""
    return one is other or (one == other and repr(one) == repr(other))


class _Folding:
    def __init__(self, fresh_name: Callable[[str], str]) -> None:
        self.fresh_name = fresh_name
        self.leaving: list[tuple[str, Known]] = []  # each `Leave` whose scope is still open
        self.depth = 0

    def block(self, body: ir.Body, known: Known | None) -> tuple[ir.Body, Known | None]:
        done: list[ir.Stmt] = []
        for stmt in body:
            if known is None:
                break
            new, known = self.statement(stmt, known)
            done += new
        return tuple(done), known

    def statement(self, stmt: ir.Stmt, known: Known) -> tuple[ir.Body, Known | None]:
        if isinstance(stmt, ir.While):
            return self.unrolled(stmt, known) or self.loop(stmt, known)
        stmt = map_expressions(stmt, lambda expr: fold(expr, known))
        match stmt:
            case ir.Assign(target, value):
                if value == target:
                    return (), known
                is_new = _is_worth_repeating(value) and target.name not in variables_in(value)
                after = _without(known, [target.name])
                return (stmt,), after | {target.name: value} if is_new else after
            case ir.If(ir.Const(holds), then, otherwise):
                return self.block(then if holds else otherwise, known)
            case ir.If(_, then, otherwise):
                (then, one), (otherwise, other) = (
                    self.block(then, known),
                    self.block(otherwise, known),
                )
                return (replace(stmt, then=then, otherwise=otherwise),), _common([one, other])
            case ir.Scope():
                return self.scope(stmt, known)
            case ir.Leave(label):
                self.leaving.append((label, known))
                return (stmt,), None
        ends = isinstance(stmt, ir.Stop) or noted(stmt, REFUSED) is not None
        return (stmt,), None if ends else known

    def scope(self, stmt: ir.Scope, known: Known) -> tuple[ir.Body, Known | None]:
        body, after = self.block(stmt.body, known)
        left = [way for label, way in self.leaving if label == stmt.label]
        self.leaving = [it for it in self.leaving if it[0] != stmt.label]
        body = without_last_leave(body, stmt.label)
        is_left = ir.Leave(stmt.label) in statements(body)
        return (replace(stmt, body=body),) if is_left else body, _common([after, *left])

    def loop(self, stmt: ir.While, known: Known) -> tuple[ir.Body, Known | None]:
        """Starts from the hope that nothing changes, and gives up values until that is true."""
        if fold(stmt.condition, known) == ir.FALSE:
            return (), known
        if self.depth >= _DEEPEST_SEARCH:
            known = _without(known, assigned(stmt.body))
        self.depth, leaving = self.depth + 1, self.leaving
        while True:
            self.leaving = [*leaving]
            body, after = self.block(stmt.body, known)
            lasting = _common([known, after]) or {}
            if len(lasting) == len(known):
                break
            known = lasting
        self.depth -= 1
        condition = fold(stmt.condition, known)
        return (
            replace(stmt, condition=condition, body=body),
        ), None if condition == ir.TRUE else known

    def unrolled(self, stmt: ir.While, known: Known | None) -> tuple[ir.Body, Known | None] | None:
        if not contains(stmt.body, ir.Allocate) or contains(stmt.body, ir.LaunchKernel | ir.While):
            return None
        done: list[ir.Stmt] = []
        leaving = [*self.leaving]
        for trip in range(limits.UNROLLED_ALLOCATIONS + 1):
            condition = ir.FALSE if known is None else fold(stmt.condition, known)
            if condition == ir.FALSE:
                return tuple(done), known
            if condition != ir.TRUE:
                break
            body, known = self.block(self.with_new_arrays(stmt.body) if trip else stmt.body, known)
            done += body
        self.leaving = leaving
        return None

    def with_new_arrays(self, body: ir.Body) -> ir.Body:
        made = [stmt.array for stmt in statements(body) if isinstance(stmt, ir.Allocate)]
        names = {name: self.fresh_name(name) for name in made}
        body = substitute_in(body, {start(old).name: start(new) for old, new in names.items()})
        return rewrite_each(ir.Allocate, body, lambda it: (replace(it, array=names[it.array]),))
