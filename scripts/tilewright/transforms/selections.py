"""Notes the trip in which a loop last chose a value, so that its trips can be dealt out.

    if (x[j] < best) { best = x[j]; at = j }
becomes
    if (x[j] < best) { best = x[j]; when = j; at = j }

Those who share the trips then settle a tie as the serial loop would.
"""

from tilewright import ir
from tilewright.analysis.effects import closure, definitions, target_of
from tilewright.ir.build import Names, cast
from tilewright.ir.walk import rewrite_statements


def trip_number(loop: ir.For, value: int) -> ir.Const:
    """In a type that also holds -1, for no trip."""
    return ir.Const(value, ir.Scalar.I32 if loop.counter.type is ir.Scalar.I32 else ir.Scalar.I64)


def noting_when(
    body: ir.Body, loop: ir.For, payload: ir.Var, when: ir.Var, names: Names
) -> ir.Body:
    """Each variable that may hold the old payload gets a twin, for the trip that gave it."""
    values, now = definitions(body), cast(loop.counter, when.type)
    holders = closure(
        [payload.name],
        lambda name: (t for t, own in values.items() if any(_may_be(it, name) for it in own)),
    )
    twins = {n: names.variable(f"{n}_when", when.type) for n in sorted(holders - {payload.name})}
    twins[payload.name] = when

    def age(value: ir.Expr) -> ir.Expr:
        if isinstance(value, ir.Select):
            return ir.Select(value.condition, age(value.then), age(value.otherwise))
        return twins.get(value.name, now) if isinstance(value, ir.Var) else now

    def rule(stmt: ir.Stmt) -> ir.Body:
        if not (target := target_of(stmt)) or target.name not in twins:
            return (stmt,)
        value = age(stmt.value) if isinstance(stmt, ir.Assign) else now
        return ir.Assign(twins[target.name], value), stmt

    return rewrite_statements(body, rule)


def _may_be(value: ir.Expr, name: str) -> bool:
    if isinstance(value, ir.Select):
        return _may_be(value.then, name) or _may_be(value.otherwise, name)
    return isinstance(value, ir.Var) and value.name == name
