"""Follows integers through a loop's body, in terms of what the variables held as the trip began.

After `old = n; n = old - 1; x = a[n]`, `old` is `n`, `n` is `n - 1`, and `x` is unknown.
"""

from tilewright.analysis.effects import arrays_in, assigned, variables_in
from tilewright.analysis.indices.facts import is_integer
from tilewright.ir import Assign, Body, Expr, Scalar, Stmt
from tilewright.ir.walk import subexpressions, substitute
from tilewright.transforms.simplify.propagation import MAX_CARRIED_NODES


class TripValues:
    def __init__(self, passed: Body = ()) -> None:
        self._values: dict[str, Expr] = {}
        self._unknown: set[str] = set()
        for stmt in passed:
            self.move_past(stmt)

    def of(self, expr: Expr) -> Expr | None:
        known = self._unknown.isdisjoint(variables_in(expr))
        return substitute(expr, self._values) if known else None

    def move_past(self, stmt: Stmt) -> None:
        if isinstance(stmt, Assign) and (value := self.of(stmt.value)) and _can_follow(value):
            self._values[stmt.target.name] = value
            self._unknown.discard(stmt.target.name)
        else:
            self._unknown.update(assigned((stmt,)))


def _can_follow(value: Expr) -> bool:
    if not (is_integer(value) or value.type is Scalar.BOOL) or arrays_in(value):
        return False
    return len(list(subexpressions(value))) <= MAX_CARRIED_NODES
