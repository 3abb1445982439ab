"""Multiplies by a reciprocal in vector loops that would wait for the divider.

    for x { y[x] = a[x] / h }     becomes     for x { y[x] = times_reciprocal(a[x], h) }

The C++ compiler then takes the reciprocal out of the loop. The result has the quotient's range and
is within 2 ULP of it, so this is only for `math: relaxed`. But 6 / 3 may no longer be just 2, and
so a quotient stays if a test, a rounding or a function with a bounded domain may come to see it.
"""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import (
    assigned,
    closure,
    definitions,
    has_loop,
    is_invariant,
    written_arrays,
)
from tilewright.analysis.work import divider_operations, own_operations
from tilewright.ir.build import scalar_of
from tilewright.ir.functions import FUNCTIONS
from tilewright.ir.walk import (
    expressions,
    expressions_of,
    map_bodies,
    map_expressions,
    map_operands,
    operands,
    statements,
)

_SMOOTH = {"exp", "exp2", "expm1", "sin", "cos", "tanh", "erf", "erfc", "atan", "fast_exp", "fma"}
_SMOOTH |= {"fast_sin", "fast_cos", "fabs", "fmin", "fmax", "lesser", "greater", "splat"}
_SMOOTH |= {"load", "store", "store_streaming", "store_strided", "load_strided", "reduce_add"}


def with_reciprocals(kernel: ir.Kernel, vector_bytes: int) -> ir.Kernel:
    if not any(map(_is_division, expressions(kernel.body))):
        return kernel
    exact = _needed_exactly(kernel.body)

    def visit(stmt: ir.Stmt, changing: Set[str] | None) -> ir.Stmt:
        """`changing` is None where divisions stay."""
        if isinstance(stmt, ir.For | ir.While):
            changing = _changing_in(stmt) if _waits_for_divider(stmt.body, vector_bytes) else None
        if changing is not None and (places := _places_of(stmt)) and exact.isdisjoint(places):
            return map_expressions(stmt, lambda expr: _multiplied(expr, changing))
        return map_bodies(stmt, lambda body: tuple(visit(inner, changing) for inner in body))

    return replace(kernel, body=tuple(visit(stmt, None) for stmt in kernel.body))


def _is_division(expr: ir.Expr) -> bool:
    match expr:
        case ir.Binary("/", type=ir.Vector(element)):
            return element.is_float
    return False


def _multiplied(expr: ir.Expr, changing: Set[str]) -> ir.Expr:
    if not _is_smooth(expr):
        return expr
    expr = map_operands(expr, lambda operand: _multiplied(operand, changing))
    if _is_division(expr) and is_invariant(operands(expr)[1], changing):
        return ir.Call("times_reciprocal", operands(expr), expr.type)
    return expr


def _waits_for_divider(body: ir.Body, vector_bytes: int) -> bool:
    if has_loop(body):  # The time goes to the inner loop, which needs the reciprocal's registers.
        return False
    vectors = [expr for expr in expressions(body) if isinstance(expr.type, ir.Vector)]
    others = (expr for expr in vectors if _is_arithmetic(expr) and not _is_division(expr))
    dividing = sum(divider_operations(expr, vector_bytes) for expr in vectors)
    return dividing > sum(map(own_operations, others))


def _is_arithmetic(expr: ir.Expr) -> bool:
    is_known = not isinstance(expr, ir.Call) or expr.function in FUNCTIONS
    return is_known and scalar_of(expr.type).is_float


def _changing_in(loop: ir.For | ir.While) -> set[str]:
    """A variable that only ever gets one invariant value is no obstacle to the C++ compiler."""
    changing = {s.counter.name for s in statements((loop,)) if isinstance(s, ir.For)}
    changing |= assigned(loop.body).keys()
    for name, (value, *others) in definitions(loop.body).items():
        if all(other == value for other in others) and is_invariant(value, changing):
            changing.discard(name)
    return changing


def _is_smooth(expr: ir.Expr) -> bool:
    """Whether a small change of its floating-point operands changes it only a little."""
    if isinstance(expr, ir.Call):
        return expr.function in _SMOOTH
    return scalar_of(expr.type).is_float


def _places_of(stmt: ir.Stmt) -> set[str]:
    """The variable or the array to which a statement gives a value."""
    if isinstance(stmt, ir.Assign):
        return {stmt.target.name}
    return written_arrays((stmt,)) if isinstance(stmt, ir.Store | ir.Perform) else set()


def _needed_exactly(body: ir.Body) -> set[str]:
    """The variables and arrays from which a value may reach something that is not smooth."""
    exact: list[str] = []
    sources: dict[str, list[str]] = defaultdict(list)
    for stmt in statements(body):
        places = _places_of(stmt)
        for expr in expressions_of(stmt):
            for name, is_smooth in _inputs(expr, is_smooth=bool(places)):
                exact += [name] * (not is_smooth)
                for place in places:
                    sources[place].append(name)
    return closure(exact, sources.__getitem__)


def _inputs(expr: ir.Expr, *, is_smooth: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(expr, ir.Call) and expr.function in ("phase", "prefetch"):  # They read nothing.
        return
    if isinstance(expr, ir.Var | ir.Load | ir.Address):
        yield expr.name if isinstance(expr, ir.Var) else expr.array, is_smooth
    for operand in operands(expr):
        yield from _inputs(operand, is_smooth=is_smooth and _is_smooth(expr))
