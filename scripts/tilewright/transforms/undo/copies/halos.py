"""Finds one expression for the middle of a tile and its halo, which different code has loaded.

    t == 0 ? (32 * b > 0 ? a[32 * b - 1] : 0) : a[32 * b + t - 1]
becomes
    32 * b + t > 0 ? a[32 * b + t - 1] : 0

Candidates are only guessed here. Each must then fold to the very expression of either case.
"""

from collections.abc import Iterator
from math import gcd

from tilewright import ir
from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.analysis.indices.polynomial import ZERO, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.build import all_of, cast, conjuncts
from tilewright.ir.walk import map_operands, subexpressions
from tilewright.transforms.simplify.fold import fold


def for_both(one: ir.Expr, its: Facts, other: ir.Expr, theirs: Facts) -> ir.Expr | None:
    """An expression that is `one` given `its` facts, and `other` given `theirs`."""
    cases = (one, its), (other, theirs)
    ones = [one, *_for_any_thread(one, its, other, theirs)]
    others = [other, *_for_any_thread(other, theirs, one, its)]
    joined = filter(None, (_with_both_tests(first, second) for first in ones for second in others))
    for candidate in (*ones, *others, *joined):
        if all(candidate is own or _normal(candidate, f) == _normal(own, f) for own, f in cases):
            return candidate
    return None


def _with_both_tests(one: ir.Expr, other: ir.Expr) -> ir.Expr | None:
    """The halo on the left tests one edge, and the middle the other."""
    if not isinstance(one, ir.Select) or not isinstance(other, ir.Select):
        return None
    tests = dict.fromkeys(conjuncts(one.condition) + conjuncts(other.condition))
    value = max(one.then, other.then, key=lambda side: len(list(subexpressions(side))))
    return ir.Select(all_of(tests), value, one.otherwise)


def _for_any_thread(halo: ir.Expr, its: Facts, middle: ir.Expr, theirs: Facts) -> Iterator[ir.Expr]:
    """Where one thread loads the halo, its number has been folded away. The middle still shows how
    that number goes with the block's."""
    loads = (node for node in subexpressions(middle) if isinstance(node, ir.Load))
    form = next((theirs.polynomial(load.index) for load in loads), ZERO)
    for thread in form.moving:
        low, high = its.atom_range(thread)
        for block in form.moving if low == high else ():
            length, rest = form.stride(block).divided(form.stride(thread))
            if rest == ZERO and not length.terms and length.constant > 1:
                shift = Polynomial.of(thread) - low
                yield _moved(fold(halo, its), block, length.constant, shift, its)


def _moved(expr: ir.Expr, block: ir.Expr, length: int, shift: Polynomial, facts: Facts) -> ir.Expr:
    """With `length * block + shift` in place of `length * block`."""

    def inside(part: ir.Expr) -> ir.Expr:
        return map_operands(part, lambda operand: _moved(operand, block, length, shift, facts))

    if not is_integer(expr):
        return inside(expr)
    form = facts.polynomial(expr)
    if form.stride(block).content % length == 0:
        form += form.stride(block) // length * shift
    for atom in form.moving:
        form = form.where(atom, Polynomial.of(inside(atom)))
    return cast(sum_of(form), expr.type)


def _normal(expr: ir.Expr, facts: Facts) -> object:
    def settled(form: Polynomial) -> Polynomial:
        for atom in form.moving:
            low, high = facts.atom_range(atom)
            form = form.where(atom, low) if low == high else form
        return form // (gcd(*form.terms.values()) or 1)

    match folded := fold(expr, facts):
        case ir.Select(test, then, otherwise):
            tests = {frozenset(map(settled, facts.inequalities(t))) or t for t in conjuncts(test)}
            return tests, then, otherwise
    return folded
