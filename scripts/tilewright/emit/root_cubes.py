"""Refines the cube of a reciprocal square root, as inverse-square laws have it, in one step.

    inv = refined_rsqrt(r2);                inv = r2;
    pull = mass * inv * inv * inv;    ->    pull = times_rsqrt_cubed(mass, inv);

Only `math: relaxed` makes a `refined_rsqrt`, so the product may be regrouped.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial, reduce

from tilewright.ir import Assign, Binary, Body, Call, Const, Expr, Kernel, Stmt, Var
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import (
    expressions,
    map_all_expressions,
    map_operands,
    rewrite_statements,
    statements,
)

_CUBE = "times_rsqrt_cubed"


def with_root_cubes(kernel: Kernel) -> Kernel:
    """A variable is changed only if it always holds such a root, and is only ever cubed."""
    assignments = [stmt for stmt in statements(kernel.body) if isinstance(stmt, Assign)]
    roots = {stmt.target.name for stmt in assignments if _is_root(stmt.value)}
    roots -= {stmt.target.name for stmt in assignments if not _is_root(stmt.value)}
    if not roots:
        return kernel
    nodes = list(expressions(_cubed(kernel.body, roots)))
    cubes = [
        node.arguments[1] for node in nodes if isinstance(node, Call) and node.function == _CUBE
    ]
    uses = Counter(node for node in nodes if isinstance(node, Var))
    roots -= {variable.name for variable, count in uses.items() if count > cubes.count(variable)}

    def holding_the_square(stmt: Stmt) -> Body:
        if isinstance(stmt, Assign) and stmt.target.name in roots and isinstance(stmt.value, Call):
            return (replace(stmt, value=stmt.value.arguments[0]),)
        return (stmt,)

    return replace(kernel, body=rewrite_statements(_cubed(kernel.body, roots), holding_the_square))


def _is_root(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.function == "refined_rsqrt"


def _cubed(body: Body, roots: Collection[str]) -> Body:
    def changed(expr: Expr) -> Expr:
        factors = list(_factors(expr))
        for root in factors:
            if isinstance(root, Var) and root.name in roots and factors.count(root) == 3:
                rest = [changed(factor) for factor in factors if factor != root]
                one = Call("splat", (Const(1.0, scalar_of(root.type)),), root.type)
                return Call(_CUBE, (reduce(partial(Binary, "*"), rest or [one]), root), root.type)
        return map_operands(expr, changed)

    return map_all_expressions(body, changed)


def _factors(expr: Expr) -> Iterator[Expr]:
    if isinstance(expr, Binary) and expr.op == "*":
        yield from _factors(expr.left)
        yield from _factors(expr.right)
    else:
        yield expr
