"""Recognises the additions that may be made in any order."""

from tilewright.analysis.effects import arrays_in, used_by, variables_in
from tilewright.ir import Assign, Binary, Body, Call, Expr, Store, Unary, Var
from tilewright.ir.build import element_of
from tilewright.ir.walk import statements


def addend(value: Expr, total: Expr) -> Expr | None:
    """The `e` with which `value` is `total + e`."""
    match value:
        case Binary("+" | "-" as op, left, right) if left == total:
            return right if op == "+" else Unary("-", right)
        case Binary("+", left, right) if right == total:
            return left
        case Binary("+" | "-" as op, left, right) if first := addend(left, total):
            return Binary(op, first, right)
        case Call("fma", (left, right, last)) if last == total:
            return Binary("*", left, right)
    return None


def added_by(store: Store) -> Expr | None:
    term = addend(store.value, element_of(store))
    return term if term and store.array not in arrays_in(term) else None


def only_adds_to(body: Body, total: Var) -> bool:
    for stmt in statements(body):
        if isinstance(stmt, Assign) and stmt.target == total:
            term = addend(stmt.value, total)
            if term is None or total.name in variables_in(term):
                return False
        elif total.name in used_by(stmt):
            return False
    return True
