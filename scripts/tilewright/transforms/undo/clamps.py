"""Writes integer choices of the lesser or the greater as `min` and `max`.

    first = corner < 0 ? -corner : 0     becomes     first = max(-corner, 0)

It must come before any other simplification, which would fold each side under its test, and lose
the formula that both have in common.
"""

from dataclasses import replace
from functools import partial

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned
from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.analysis.safety import may_fault
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import rewrite, substitute
from tilewright.transforms.simplify.propagation import Knowledge, Simplifier, simplify


def with_clamps(kernel: ir.Kernel) -> ir.Kernel:
    return simplify(kernel, _Clamps())


class _Clamps(Simplifier):
    def statement(self, stmt: ir.Stmt, known: Knowledge) -> tuple[ir.Body, Knowledge]:
        def clamped(value: ir.Expr) -> ir.Expr:
            return rewrite(substitute(value, known.values), partial(_as_extreme, known.facts))

        match stmt:
            case ir.Assign(_, value):
                stmt = replace(stmt, value=clamped(value))
            case ir.If(test, (ir.Assign(target, value) as only,), ()) if is_integer(target):
                choice = clamped(ir.Select(test, value, target))
                stmt = replace(only, value=choice) if isinstance(choice, ir.Call) else stmt
        return super().statement(stmt, known)

    def while_loop(self, loop: ir.While, known: Knowledge) -> tuple[ir.Body, Knowledge]:
        """Its test is not assumed, as that would narrow the step of a counter yet to be found."""
        known = known.forgetting(assigned(loop.body).keys())
        return (replace(loop, body=self.block(loop.body, known)[0]),), known


def _as_extreme(facts: Facts, expr: ir.Expr) -> ir.Expr:
    if not isinstance(expr, ir.Select) or not is_integer(expr) or arrays_in(expr):
        return expr
    if scalar_of(expr.type).size < 4 or may_fault(expr, facts, {}):
        return expr
    excess = facts.polynomial(expr.then) - facts.polynomial(expr.otherwise)
    for name, form in (("max", excess), ("min", -excess)):
        if facts.inequalities(expr.condition) in ([form], [form - 1]):
            return ir.Call(name, (expr.then, expr.otherwise), expr.type)
    return expr
