"""Moves back out the edge tests that barriers kept inside.

    sum = 0;  for k { sum += (k < K ? a[k] : 0) * (k < K ? b[k] : 0) }  if (i < N) c[i] = sum
becomes
    if (i < N) { sum = 0;  for k { if (k < K) sum += a[k] * b[k] }  c[i] = sum }

Threads beyond the edge only ran to help with the copies, and trips beyond it only added zeros.
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.carried.operators import OPERATORS
from tilewright.analysis.dependence import live_out
from tilewright.analysis.effects import (
    assigned,
    depends_only_on,
    exposed,
    is_invariant,
    variables_in,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.safety import may_fault
from tilewright.ir.build import all_of, conjuncts, guarded, negation, scalar_of
from tilewright.ir.walk import (
    bodies_of,
    expressions,
    rewrite,
    substitute,
)
from tilewright.transforms.nests import nested, perfect_nest, rewrite_knowing
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.simplify.fold import fold
from tilewright.transforms.simplify.propagation import simplify


def with_edges_outside(kernel: ir.Kernel) -> ir.Kernel:
    """A test that guards every effect of a work-item guards all its work."""
    axes, body = perfect_nest(kernel.body, ir.Binding.ITEMS)
    own = {buffer.name for buffer in kernel.buffers}
    counters = {axis.counter.name for axis in axes}

    def needed(body: ir.Body, passed: list[ir.Expr]) -> list[list[ir.Expr]]:
        found = []
        for stmt in body:
            if isinstance(stmt, ir.If):
                found += needed(stmt.then, passed + conjuncts(stmt.condition))
                found += needed(stmt.otherwise, passed)
            elif bodies_of(stmt):
                found += needed(bodies_of(stmt)[0], passed)
            elif written_arrays((stmt,)) - own or isinstance(stmt, ir.Report):
                found.append(passed)
        return found

    first, *others = needed(body, []) or [[]]
    tests = [t for t in first if all(t in other for other in others)]
    tests = [t for t in tests if depends_only_on(t, counters) and not may_fault(t, Facts(), {})]
    return tighten_loops(simplify(replace(kernel, body=nested(axes, guarded(all_of(tests), body)))))


def without_idle_trips(kernel: ir.Kernel, relaxed: bool) -> ir.Kernel:
    def rule(stmt: ir.Stmt, facts: Facts) -> ir.Body | None:
        if not isinstance(stmt, ir.For) or stmt.binding.is_parallel:
            return None
        if not all(isinstance(inner, ir.Assign) for inner in stmt.body):
            return None
        changed = assigned(stmt.body).keys()
        carried = changed & (exposed(stmt.body) | live_out(stmt, kernel.body))
        choices = (each for each in expressions(stmt.body) if isinstance(each, ir.Select))
        sides = (side for each in choices for side in (each.condition, negation(each.condition)))
        for test in dict.fromkeys(part for side in sides for part in conjuncts(side)):
            is_edge = stmt.counter.name in variables_in(test) and is_invariant(test, changed)
            if is_edge and not may_fault(test, Facts(), {}):
                beyond = facts.inside(stmt).assuming(negation(test))
                values = values_after(stmt.body, beyond, relaxed)
                if all(values[name] == assigned(stmt.body)[name] for name in carried):
                    return (replace(stmt, body=(ir.If(test, stmt.body),)),)
        return None

    changed = rewrite_knowing(kernel, rule)
    return kernel if changed == kernel else tighten_loops(simplify(changed))


def values_after(body: ir.Body, facts: Facts, relaxed: bool) -> dict[str, ir.Expr]:
    """Of a run of assignments, without the terms that change nothing."""

    def is_zero(expr: ir.Expr) -> bool:
        return isinstance(expr, ir.Const) and expr.value == 0

    def without_zeros(expr: ir.Expr) -> ir.Expr:
        if scalar_of(expr.type).is_float and not relaxed:
            return expr  # Adding zero to -0 gives +0.
        match expr:
            case ir.Binary("*" | "-", left, right) if is_zero(left) and is_zero(right):
                return left
            case ir.Binary("-", total, term) if is_zero(term):
                return total
            case ir.Binary("+", term, total) if is_zero(term):
                return total
            case ir.Call("fma", (left, right, total)) if is_zero(left) and is_zero(right):
                return total
            case ir.Binary(op, total, term) | ir.Call(op, (total, term)) if op in OPERATORS:
                return total if term == OPERATORS[op].identity(scalar_of(expr.type)) else expr
        return expr

    values: dict[str, ir.Expr] = {}
    for stmt in body:
        assert isinstance(stmt, ir.Assign)
        values[stmt.target.name] = rewrite(
            fold(substitute(stmt.value, values), facts), without_zeros
        )
    return values
