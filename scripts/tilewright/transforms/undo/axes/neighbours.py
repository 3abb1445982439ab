"""Turns an index that is chosen at the grid's edge into a choice between two plain loads.

a[x == 0 ? at : at - 1]     becomes     x == 0 ? a[at] : a[at - 1]

Each load is then a sum of counters, so its section is known and its lanes are neighbours. The one
for the edge mostly names an element that the work-item loads anyway, and then takes that value.
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.accesses import certain_loads
from tilewright.analysis.effects import assigned, depends_only_on, is_invariant, written_arrays
from tilewright.analysis.indices.facts import Facts, map_bodies_knowing
from tilewright.ir.build import Names, negation
from tilewright.ir.walk import (
    contains,
    loops_in,
    map_operands,
    operands,
    rewrite_expressions,
)
from tilewright.transforms.simplify.propagation import simplify

MAX_CHOICES = 3  # in one index; each doubles its loads


def with_plain_neighbours(kernel: ir.Kernel) -> ir.Kernel:
    counters = {loop.counter.name for loop in loops_in(kernel.body)}

    def rule(expr: ir.Expr) -> ir.Expr:
        if not isinstance(expr, ir.Load) or not depends_only_on(expr.index, counters):
            return expr
        tests = _tests_in(expr.index)
        return _chosen(expr, tests) if len(tests) <= MAX_CHOICES else expr

    body = rewrite_expressions(kernel.body, rule)
    return kernel if body == kernel.body else simplify(replace(kernel, body=body))


def with_centres_reused(kernel: ir.Kernel) -> ir.Kernel:
    """`x == 0 ? a[0] : a[x - 1]` becomes `x == 0 ? centre : a[x - 1]`, if `a[x]` is loaded too."""
    if contains(kernel.body, ir.Stop):
        return kernel  # An assertion may be what keeps a load from faulting.
    names, written = Names(kernel), written_arrays(kernel.body)
    changing = assigned(kernel.body).keys()

    def block(body: ir.Body, facts: Facts) -> ir.Body:
        loads = (load for stmt in body for load in certain_loads(stmt))
        counters = {atom.name for atom in facts.atoms if isinstance(atom, ir.Var)}
        centres = [
            load
            for load in dict.fromkeys(loads)
            if load.array not in written and depends_only_on(load.index, counters)
        ]
        body = _reusing(centres, body, facts, names) if centres else body
        return tuple(map_bodies_knowing(stmt, facts, changing, block) for stmt in body)

    return replace(kernel, body=block(kernel.body, Facts()))


def _reusing(centres: list[ir.Load], body: ir.Body, facts: Facts, names: Names) -> ir.Body:
    held: dict[ir.Expr, ir.Var] = {}
    changing = assigned(body).keys()

    def reused(side: ir.Expr, test: ir.Expr) -> ir.Expr:
        known = facts.assuming(test)
        for centre in centres:
            if isinstance(side, ir.Load) and side.array == centre.array:
                gap = known.polynomial(side.index) - known.polynomial(centre.index)
                if known.holds(gap) and known.holds(-gap):
                    if centre not in held:
                        held[centre] = names.variable(f"{centre.array}_centre", centre.type)
                    return held[centre]
        return side

    def rule(expr: ir.Expr) -> ir.Expr:
        if not isinstance(expr, ir.Select) or not is_invariant(test := expr.condition, changing):
            return expr
        return ir.Select(test, reused(expr.then, test), reused(expr.otherwise, negation(test)))

    body = rewrite_expressions(rewrite_expressions(body, rule), lambda expr: held.get(expr, expr))
    return *(ir.Assign(variable, load) for load, variable in held.items()), *body


def _tests_in(index: ir.Expr) -> list[ir.Expr]:
    """Those of choices that are always evaluated."""
    if isinstance(index, ir.Select):
        return [index.condition]
    if not isinstance(index, ir.Binary | ir.Cast) or index.type is ir.Scalar.BOOL:
        return []
    return list(dict.fromkeys(test for part in operands(index) for test in _tests_in(part)))


def _chosen(load: ir.Expr, tests: list[ir.Expr]) -> ir.Expr:
    if not tests:
        return load
    test, *others = tests
    then, otherwise = (_chosen(_decided(load, test, holds), others) for holds in (True, False))
    return ir.Select(test, then, otherwise)


def _decided(expr: ir.Expr, test: ir.Expr, holds: bool) -> ir.Expr:
    if isinstance(expr, ir.Select) and expr.condition == test:
        return expr.then if holds else expr.otherwise
    return map_operands(expr, lambda part: _decided(part, test, holds))
