"""Bounds that hold for every size, where ranges of numbers alone can't tell.

`N - 1 - x` is at least 0 inside `for x < N`, though neither has a useful range. The proof replaces
one atom after another by a bound on it, innermost first, as Fourier and Motzkin do.
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import starmap
from math import gcd
from typing import TYPE_CHECKING

from tilewright import ir
from tilewright.analysis.indices.polynomial import ONE, Polynomial, factors
from tilewright.analysis.indices.sizes import derived
from tilewright.ir.build import conjuncts, negation
from tilewright.ir.walk import subexpressions

if TYPE_CHECKING:
    from tilewright.analysis.indices.facts import Facts

Relations = tuple[Polynomial, ...]  # each is at least 0
_MOST_STEPS = 120  # for one proof, which may be sought along many paths
_SHORT = 4096  # A range up to this is a tile's, whatever the sizes are.


def eliminated(form: Polynomial, atom: ir.Expr, relation: Polynomial) -> Polynomial | None:
    """`form` less the multiple of `relation` that takes `atom` out of it, if there is one."""
    times, rest = form.stride(atom).divided(relation.stride(atom))
    return None if rest.products() else form - times * relation


class Proof:
    def __init__(self, facts: Facts) -> None:
        self.facts, self.steps = facts, 0

    def holds(self, form: Polynomial, relations: Relations) -> bool:
        """Whether `form` is at least 0. Each of `relations` serves once."""
        low, high = self.facts.termwise(form)
        self.steps += 1
        if low >= 0 or high < 0 or self.steps > _MOST_STEPS:
            return low >= 0
        if not form.moving and form.example < 0:
            return False  # There is hardly a proof of what fails at the configured sizes.
        atom = max(form.atoms, key=self._depth)
        stride = form.stride(atom)
        sign = next((s for s in (1, -1) if self.holds(stride * s, relations)), 0)
        if not sign:
            return False
        if cases := alternatives(atom, self.facts, sign):
            return all(
                self.holds(form.where(atom, value), relations + more) for value, more in cases
            )
        end = self.facts.atom_range(atom)[sign < 0]
        by_range = (Polynomial.of(atom) - end) * sign
        for relation in (*relations, *own_relations(atom, self.facts), by_range):
            if (smaller := self._using(form, atom, sign, relation)) is not None:
                others = tuple(other for other in relations if other is not relation)
                if self.holds(smaller, others):
                    return True
        return False

    def _using(
        self, form: Polynomial, atom: ir.Expr, sign: int, relation: Polynomial
    ) -> Polynomial | None:
        if atom not in relation.atoms:
            return None
        own = relation.stride(atom)
        if own.terms:
            times = form.stride(atom).divided(own)[0]
            return eliminated(form, atom, relation) if self.facts.termwise(times)[0] >= 0 else None
        if own.constant * sign < 0:
            return None
        # An integer is at least 0 if a multiple of it is above minus that factor.
        factor = abs(own.constant) // gcd(own.constant, form.stride(atom).content)
        return eliminated(form * factor + (factor - 1), atom, relation)

    def _depth(self, atom: ir.Expr) -> tuple[int, int]:
        """An atom's bounds mention only atoms of less depth."""
        if isinstance(atom, ir.Size):
            return bool(atom.op), len(atom.name)
        if isinstance(atom, ir.Var):
            known = list(self.facts.atoms)
            return 2, known.index(atom) if atom in known else len(known)
        return 3, len(list(subexpressions(atom)))


def own_relations(atom: ir.Expr, facts: Facts) -> Iterator[Polynomial]:
    """What holds of an atom by its meaning."""
    own = Polynomial.of(atom)
    if (count := facts.counts.get(atom)) is not None:
        yield count - 1 - own
    match _operation(atom, facts):
        case ("min" | "max" as op, left, right):
            yield from ((side - own) * (1 if op == "min" else -1) for side in (left, right))
        case ("%", _, right):
            yield right - 1 - own
        case ("/", left, right) if not right.moving:
            yield from (left - own * right, own * right + right - 1 - left)


def alternatives(atom: ir.Expr, facts: Facts, sign: int) -> list[tuple[Polynomial, Relations]]:
    """The values that a choice can have, each with what holds then.

    There are none if `own_relations` bound it from below, or for a negative `sign` from above.
    """
    if isinstance(atom, ir.Select):
        sides = (atom.then, atom.condition), (atom.otherwise, negation(atom.condition))
        return [
            (
                facts.polynomial(side),
                tuple(f for t in conjuncts(test) for f in facts.inequalities(t)),
            )
            for side, test in sides
        ]
    match _operation(atom, facts):
        case (op, left, right) if op == ("min" if sign > 0 else "max"):
            return [(left, ()), (right, ())]
    return []


def _operation(atom: ir.Expr, facts: Facts) -> tuple[str, Polynomial, Polynomial] | None:
    """A quotient or a remainder only where it rounds down."""
    match atom:
        case ir.Size(op=op) if op:
            return op, *_parts_of(atom)
        case ir.Call("min" | "max" as op, (left, right)):
            return op, facts.polynomial(left), facts.polynomial(right)
        case ir.Binary("/" | "%" as op, left, right) if facts.atom_range(atom)[0] >= 0:
            if facts.range(right)[0] > 0 and (op == "%" or facts.range(left)[0] >= 0):
                return op, facts.polynomial(left), facts.polynomial(right)
    return None


@lru_cache(maxsize=1024)
def _parts_of(size: ir.Size) -> tuple[Polynomial, Polynomial]:
    left, right = map(_nothing_known().congruent, size.parts)
    return left, right


def _nothing_known() -> Facts:
    from tilewright.analysis.indices.facts import Facts  # which imports this module

    return Facts()


def magnitude(form: Polynomial, facts: Facts, among: Set[ir.Expr] = frozenset()) -> Polynomial:
    """A bound on how far from 0 any sum of its terms gets, in which nothing is negative.

    `among` are the atoms whose own bounds are being sought.
    """
    if not form.terms:
        return ONE * abs(form.constant)
    above = below = Polynomial()
    for relation in facts.sums if len(form.moving) > 1 else ():
        if found := _under_guard(form, relation, facts):
            form, bound = found
            above, below = above + bound, below + bound
    for atoms, coefficient in form.products():
        term = ONE * abs(coefficient)
        for atom in atoms:
            term *= facts.atom_magnitude(atom, among)
        is_signed = any(facts.atom_range(atom)[0] < 0 for atom in atoms)
        above += term if is_signed or coefficient > 0 else 0
        below += term if is_signed or coefficient < 0 else 0
    return above.envelope(below)


def _under_guard(
    form: Polynomial, relation: Polynomial, facts: Facts
) -> tuple[Polynomial, Polynomial] | None:
    """An edge test bounds a block's, a tile's and a lane's counters together, with no overhang.

    Gives the form without those counters, and the magnitude of their terms.
    """
    limit = relation.without(*relation.moving)
    counters = limit - relation
    if (
        len(counters.terms) < 2
        or not limit.terms
        or counters.has_sizes
        or min(counters.terms.values()) < 0
    ):
        return None
    first = counters.atoms[0]
    times = form.stride(first).divided(counters.stride(first))[0]
    rest = form - times * counters
    if times.moving or any(
        atom in rest.atoms or facts.atom_range(atom)[0] < 0 for atom in counters.atoms
    ):
        return None
    return rest, _absolute(times, facts) * magnitude(limit, facts)


def _absolute(form: Polynomial, facts: Facts) -> Polynomial:
    return sum(
        (magnitude(Polynomial({m: c}), facts) for m, c in form.terms.items()),
        ONE * abs(form.constant),
    )


def atom_magnitude(atom: ir.Expr, facts: Facts, among: Set[ir.Expr]) -> Polynomial:
    own, (low, high) = Polynomial.of(atom), facts.atom_range(atom)
    if isinstance(atom, ir.Size):
        if atom.limits[0] >= 0:
            return own
        return Polynomial.of(derived("max", own, -own, (0, max(map(abs, atom.limits)))))
    found, inner = [ONE * max(-low, high)], among | {atom}
    if atom not in among and max(-low, high) > _SHORT and facts.has_sizes_in(atom):
        for relation in (*own_relations(atom, facts), *facts.sums):
            if (stride := relation.stride(atom)).constant < 0 and not stride.terms:
                above = magnitude(relation.without(atom), facts, inner)
                found.append(_rounded_up(above, -stride.constant) + max(-low, 0))
        if cases := alternatives(atom, facts, 1) or alternatives(atom, facts, -1):
            found.append(sum((magnitude(value, facts, inner) for value, _ in cases), Polynomial()))
    return min(found, key=lambda bound: bound.example)


def greatest(counter: ir.Expr, facts: Facts) -> Polynomial:
    """A bound on it that is made of sizes. For a loop's counter, that is mostly its last value."""
    count, high = facts.counts.get(counter), facts.atom_range(counter)[1]
    if count is not None and not count.moving:
        return count - 1
    return magnitude(Polynomial.of(counter), facts) if high > _SHORT else Polynomial.of(high)


def _rounded_up(form: Polynomial, divisor: int) -> Polynomial:
    return -(-form // divisor)


def without_tile_counts(bound: Polynomial) -> Polynomial:
    """`64 * ((N + 63) / 64)` is at most `N + 63`, which other bounds can be compared with."""
    return sum(starmap(_loosened, bound.terms.items()), Polynomial.of(bound.constant))


@lru_cache(maxsize=4096)
def _loosened(monomial: ir.Expr, coefficient: int) -> Polynomial:
    term = Polynomial({monomial: coefficient})
    for atom in factors(monomial):
        match _operation(atom, _nothing_known()):
            case ("/", left, right) if not right.terms:
                stride = _rounded_up(term.stride(atom), right.constant)
                return without_tile_counts(stride * magnitude(left, _nothing_known()))
    return term
