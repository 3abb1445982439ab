"""Finds the vector selects that keep the lesser or the greater of two floats: one instruction.

    taken = w < v;                       taken = w < v;
    v = select(taken, w, v);      ->     v = lesser(w, v);

Both give their second operand where the comparison fails, as it does for NaN and for two zeros.
"""

from dataclasses import replace
from functools import partial

from tilewright.analysis.effects import arrays_in, assigned, variables_in
from tilewright.ir import Assign, Binary, Body, Call, Expr, Kernel, Select, Stmt, Var, Vector
from tilewright.ir.walk import bodies_of, map_all_expressions, map_bodies, map_operands

_KEPT = {"<": ("lesser", "greater"), ">": ("greater", "lesser")}  # the left operand; the right


def with_extremes(kernel: Kernel) -> Kernel:
    return replace(kernel, body=_in_block(kernel.body))


def _in_block(body: Body) -> Body:
    masks: dict[str, Expr] = {}  # the comparisons that they still equal
    done: list[Stmt] = []
    for stmt in body:
        if bodies_of(stmt):
            done.append(map_bodies(stmt, _in_block))
        else:
            done += map_all_expressions((stmt,), partial(_in_expression, masks))
        changed = assigned((stmt,)).keys()
        masks = {name: test for name, test in masks.items() if name not in changed}
        if isinstance(stmt, Assign) and _compares(stmt.value) and not arrays_in(stmt.value):
            masks[stmt.target.name] = stmt.value
        masks = {name: test for name, test in masks.items() if not changed & variables_in(test)}
    return tuple(done)


def _compares(expr: Expr) -> bool:
    if not isinstance(expr, Binary) or expr.op not in _KEPT:
        return False
    return isinstance(expr.left.type, Vector) and expr.left.type.element.is_float


def _in_expression(masks: dict[str, Expr], expr: Expr) -> Expr:
    if isinstance(expr, Select):
        test = expr.condition
        test = masks.get(test.name, test) if isinstance(test, Var) else test
        if isinstance(test, Binary) and _compares(test):
            orders = (test.left, test.right), (test.right, test.left)
            for function, order in zip(_KEPT[test.op], orders, strict=True):
                if (expr.then, expr.otherwise) == order:
                    expr = Call(function, order, expr.type)
                    break
    return map_operands(expr, partial(_in_expression, masks))
