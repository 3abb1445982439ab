"""Gives variables other names."""

from collections.abc import Mapping

from tilewright.ir import Body, Expr, Var
from tilewright.ir.walk import map_defined, rewrite_statements, substitute_in


def renamed(body: Body, values: Mapping[str, Expr]) -> Body:
    """Substitutes `values`, also where a variable is assigned."""

    def variable(old: Var) -> Var:
        new = values.get(old.name, old)
        assert isinstance(new, Var)
        return new

    return rewrite_statements(substitute_in(body, values), lambda s: (map_defined(s, variable),))
