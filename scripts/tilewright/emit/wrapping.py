"""Makes signed integers wrap as they do on a GPU. C would let the compiler assume that they don't.

    a[i * N + j] = i * 40503 > 0     becomes     a[i * N + j] = (int)((unsigned)i * 40503u) > 0

What is proved to fit stays as it is. So does arithmetic that only makes an address, which is wild
if it overflows, and which compilers simplify best when it is signed.
"""

from collections.abc import Iterator, Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import assigned, closure, definitions
from tilewright.analysis.indices.facts import Facts, map_bodies_knowing
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir.build import like, scalar_of
from tilewright.ir.walk import expressions_of, map_expressions, map_operands, operands, statements

_SIGNED = (ir.Scalar.I32, ir.Scalar.I64)


def with_wrapping(kernel: ir.Kernel) -> ir.Kernel:
    return replace(kernel, body=_block(kernel.body, Facts(), _seen_variables(kernel.body)))


def _can_overflow(expr: ir.Expr) -> bool:
    match expr:
        case ir.Binary("+" | "-" | "*" | "<<") | ir.Unary("-"):
            return scalar_of(expr.type) in _SIGNED
    return False


def _sees_operands(expr: ir.Expr, is_seen: bool) -> bool:
    """A value is *seen* if it serves for more than a term or a factor of an address."""
    if isinstance(expr, ir.Load | ir.Address):
        return False
    widens = isinstance(expr, ir.Cast) and (expr.operand.type, expr.type) == _SIGNED
    return is_seen or not (widens or _can_overflow(expr))


def _seen_in(expr: ir.Expr, is_seen: bool) -> Iterator[str]:
    if isinstance(expr, ir.Var) and is_seen:
        yield expr.name
    for operand in operands(expr):
        yield from _seen_in(operand, _sees_operands(expr, is_seen))


def _seen_variables(body: ir.Body) -> set[str]:
    roots: list[str] = []
    for stmt in statements(body):
        for place, expr in enumerate(expressions_of(stmt)):
            is_index = isinstance(stmt, ir.Store | ir.Atomic) and place == 0
            roots += _seen_in(expr, not is_index and not isinstance(stmt, ir.Assign))
    values = definitions(body)
    return closure(roots, lambda name: (n for it in values[name] for n in _seen_in(it, True)))


def _block(body: ir.Body, facts: Facts, seen: Set[str]) -> ir.Body:
    done = []
    for stmt in body:
        later = facts.forgetting(changed.keys()) if (changed := assigned((stmt,))) else facts
        done.append(_statement(stmt, later if isinstance(stmt, ir.For | ir.While) else facts, seen))
        facts = later
    return tuple(done)


def _statement(stmt: ir.Stmt, facts: Facts, seen: Set[str]) -> ir.Stmt:
    is_seen = not isinstance(stmt, ir.Assign) or stmt.target.name in seen
    inside = facts.assuming(stmt.condition) if isinstance(stmt, ir.While) else facts
    new = map_bodies_knowing(stmt, inside, set(), lambda body, known: _block(body, known, seen))
    new = map_expressions(new, lambda expr: _expression(expr, facts, is_seen))
    if isinstance(stmt, ir.Store | ir.Atomic) and isinstance(new, ir.Store | ir.Atomic):
        return replace(new, index=_expression(stmt.index, facts, False))
    return new


def _expression(expr: ir.Expr, facts: Facts, is_seen: bool) -> ir.Expr:
    sees = _sees_operands(expr, is_seen)
    new = map_operands(expr, lambda operand: _expression(operand, facts, sees))
    if not is_seen or not _can_overflow(expr):
        return new
    if isinstance(expr.type, ir.Scalar) and facts.fits(_exact(expr, facts), expr.type):
        return new
    return ir.Cast(map_operands(new, _unsigned), expr.type)


def _exact(expr: ir.Expr, facts: Facts) -> Polynomial:
    """Its value if it could not wrap, or one that is further from 0."""
    first, *rest = map(facts.polynomial, operands(expr))
    match expr:
        case ir.Binary("+"):
            return first + rest[0]
        case ir.Binary("-"):
            return first - rest[0]
        case ir.Binary("*"):
            return first * rest[0]
        case ir.Binary(_, _, shift):
            return first * (1 << min(max(facts.range(shift)[1], 0), 64))
    return -first


def _unsigned(expr: ir.Expr) -> ir.Expr:
    element = scalar_of(expr.type).unsigned
    type = like(expr.type, element)
    match expr:
        case ir.Const(value):
            return ir.Const(element.wrap(int(value)), element)
        case ir.Cast(operand) if operand.type == type:
            return operand
        case ir.Call("splat", (operand,)):
            return ir.Call("splat", (_unsigned(operand),), type)
    return ir.Cast(expr, type)
