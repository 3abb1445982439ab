"""Keeps g++ 12 from dropping a scalar conversion that is undone later.

    n = (int)x;  y = (float)n     becomes     n = (int)x;  y = (float)opaque(n)

It takes that pair for `trunc`, which may give -0. Two of `(double)(float)x` side by side it takes
for no change at all.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from tilewright.analysis.effects import closure
from tilewright.analysis.indices.facts import is_integer
from tilewright.ir import Assign, Call, Cast, Expr, Kernel, Load, Scalar, Select, Store, Var
from tilewright.ir.walk import operands, rewrite_expressions, statements

_FLOATS = (Scalar.F32, Scalar.F64)
_NARROWING = ""  # No variable or array has this name.


def with_round_trips_kept(kernel: Kernel) -> Kernel:
    copies: dict[str, list[str]] = defaultdict(list)
    for stmt in statements(kernel.body):
        if isinstance(stmt, Assign | Store):
            for origin in _origins(stmt.value):
                copies[origin].append(stmt.array if isinstance(stmt, Store) else stmt.target.name)
    narrowed = closure([_NARROWING], copies.__getitem__)

    def kept(expr: Expr) -> Expr:
        match expr:
            case Cast(operand, type) if type in _FLOATS and not _narrows(expr):
                if not narrowed.isdisjoint(_origins(operand)):
                    return Cast(Call("opaque", (operand,), operand.type), type)
        return expr

    return replace(kernel, body=rewrite_expressions(kernel.body, kept))


def _narrows(cast: Cast) -> bool:
    source = cast.operand.type
    return source in _FLOATS and (is_integer(cast) or (cast.type, source) == _FLOATS)


def _origins(expr: Expr) -> Iterator[str]:
    """The variables, arrays and narrowings whose value a compiler may find that `expr` has."""
    if not is_integer(expr) and expr.type is not Scalar.F32:
        return
    match expr:
        case Var(name) | Load(name):
            yield name
        case Cast() if _narrows(expr):
            yield _NARROWING
        case _ if isinstance(expr, Select) or is_integer(expr):
            for operand in operands(expr):
                yield from _origins(operand)
