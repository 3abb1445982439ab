"""Tests that cut across the grid, as `j >= i` does, where an edge test only trims one axis."""

from collections.abc import Set

from tilewright.analysis.indices.bounds import greatest
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir import Body, Expr
from tilewright.ir.build import conjuncts
from tilewright.ir.walk import loops_in


def grid_counters(body: Body) -> set[Expr]:
    return {loop.counter for loop in loops_in(body) if loop.binding.is_parallel}


def is_diagonal(form: Polynomial, grid: Set[Expr]) -> bool:
    """Whether it rises with one of the grid's counters and falls with another."""
    steps = [form.stride(atom) for atom in form.moving]
    if not grid >= set(form.moving) or any(step.terms for step in steps):
        return False
    return len({step.constant > 0 for step in steps}) > 1


def diagonals_in(condition: Expr, facts: Facts, grid: Set[Expr]) -> list[Polynomial]:
    """Those that are at least 0 wherever `condition` holds."""
    forms = (form for test in conjuncts(condition) for form in facts.inequalities(test))
    return [form for form in forms if is_diagonal(form, grid)]


def at_most(diagonal: Polynomial, facts: Facts, known: Set[Expr]) -> Polynomial:
    """Its greatest value, as the counters that are not `known` vary."""
    for counter in (atom for atom in diagonal.moving if atom not in known):
        rises = diagonal.coefficient(counter) > 0
        diagonal = diagonal.where(counter, greatest(counter, facts) if rises else 0)
    return diagonal
