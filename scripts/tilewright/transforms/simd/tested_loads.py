"""Keeps what a test has loaded for the branch that wants it again.

    if (x[i] < best) best = x[i]     becomes     v = x[i];  if (v < best) best = v

Lanes can then run the branch without first asking whether any of them takes it, which a processor
would often guess wrong.
"""

from tilewright.analysis.accesses import certain_loads
from tilewright.analysis.effects import arrays_in, assigned, variables_in, written_arrays
from tilewright.ir import Assign, Body, Expr, If, Load
from tilewright.ir.build import Names
from tilewright.ir.walk import expressions, rewrite_each, rewrite_expressions


def with_tested_loads_kept(body: Body, names: Names) -> Body:
    def rule(branch: If) -> Body:
        sides = branch.then + branch.otherwise
        changed = assigned(sides).keys() | written_arrays(sides)
        again = {expr for expr in expressions(sides) if isinstance(expr, Load)}
        for load in certain_loads(branch):
            if load in again and changed.isdisjoint(variables_in(load) | arrays_in(load)):
                return keeping(load, branch)
        return (branch,)

    def keeping(load: Load, branch: If) -> Body:
        value = names.variable(f"{load.array}_value", load.type)

        def kept(expr: Expr) -> Expr:
            return value if expr == load else expr

        (rest,) = rewrite_expressions((branch,), kept)
        assert isinstance(rest, If)
        return Assign(value, load), *rule(rest)

    return rewrite_each(If, body, rule)
