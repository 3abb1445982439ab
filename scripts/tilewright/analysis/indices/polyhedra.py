"""Asks isl about the integer points at which some relations hold.

Sizes are its parameters. A product that involves a counter is one more unknown to it, so ask about
subscripts and not about a flat index. C's wrap-around is for `Facts` to rule out beforehand.
"""

from collections.abc import Iterable, Sequence
from math import inf
from typing import Any

from tilewright.analysis.indices.bounds import own_relations
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial, is_size
from tilewright.ir import Expr, Size

_NO_BOUND = 1 << 30  # A range this wide is only its type's.


def domain(forms: Iterable[Polynomial], facts: Facts) -> list[Polynomial]:
    """What is known of their atoms, and of the atoms that those depend on. Each is at least 0."""
    found: dict[Polynomial, None] = {}
    pending = list(seen := dict.fromkeys(atom for form in forms for atom in form.atoms))
    while pending:
        own, (low, high) = Polynomial.of(atom := pending.pop()), facts.atom_range(atom)
        relations = [*own_relations(atom, facts), *(s for s in facts.sums if atom in s.moving)]
        relations += [own - low] * (low > -_NO_BOUND)
        relations += [-own + high] * (high < _NO_BOUND and not _grows(atom, facts))
        found |= dict.fromkeys(relations)
        new = dict.fromkeys(a for relation in relations for a in relation.atoms if a not in seen)
        seen |= new
        pending += new
    return list(found)


def _grows(atom: Expr, facts: Facts) -> bool:
    count = facts.counts.get(atom)
    return isinstance(atom, Size) or (count is not None and not count.moving)


def footprint(
    form: Polynomial, relations: Sequence[Polynomial]
) -> tuple[Polynomial, Polynomial] | None:
    """Its least and its greatest value in terms of the sizes, if it is bounded.

    Of several bounds, it gives the tightest at the configured sizes.
    """
    import islpy

    points, sizes = _points(form, relations)
    unknowns = points.dim(islpy.dim_type.set) - 1
    lows, highs = [], []
    for constraint in points.remove_dims(islpy.dim_type.set, 1, unknowns).get_constraints():
        given = {k: v.to_python() for k, v in constraint.get_coefficients_by_name().items()}
        rest = Polynomial(
            {m: given[name] for m, name in sizes.items() if name in given}, given.get(1, 0)
        )
        if abs(sign := given.get("value", 0)) == 1:
            lows += [rest * -sign] * (sign > 0 or constraint.is_equality())
            highs += [rest * -sign] * (sign < 0 or constraint.is_equality())
    if not lows or not highs:
        return None
    return min(lows, key=lambda low: _rank(-low)), min(highs, key=_rank)


def _rank(bound: Polynomial) -> tuple[int, bool, bool]:
    """`N - 1` is better than a count of tiles or a constant that happens to be as large."""
    is_derived = any(isinstance(atom, Size) and atom.op for atom in bound.atoms)
    return bound.example, not bound.terms, is_derived


def distances(step: Polynomial, relations: Sequence[Polynomial]) -> tuple[float, float] | None:
    """The least and the greatest `step` for any sizes. None if the relations never hold."""
    import islpy

    points, sizes = _points(step, relations)
    points = points.project_out(islpy.dim_type.param, 0, len(sizes)).to_set()
    if points.is_empty():
        return None
    low, high = points.dim_min_val(0), points.dim_max_val(0)
    return low.to_python() if low.is_int() else -inf, high.to_python() if high.is_int() else inf


def _points(form: Polynomial, relations: Sequence[Polynomial]) -> tuple[Any, dict[Expr, str]]:
    """Their set, with the value of `form` as its first coordinate, and each parameter's name."""
    import islpy  # A machine that only runs winners has none.

    monomials = dict.fromkeys(monomial for one in (form, *relations) for monomial in one.terms)
    names = {monomial: f"n{number}" for number, monomial in enumerate(monomials)}
    sizes = {monomial: name for monomial, name in names.items() if is_size(monomial)}
    unknowns = [name for monomial, name in names.items() if monomial not in sizes]

    def text(one: Polynomial) -> str:
        return " + ".join([*(f"{c} * {names[m]}" for m, c in one.terms.items()), str(one.constant)])

    tests = " and ".join([f"value = {text(form)}", *(f"{text(one)} >= 0" for one in relations)])
    space = ", ".join(["value", *unknowns])
    points = islpy.BasicSet(f"[{', '.join(sizes.values())}] -> {{ [{space}] : {tests} }}")
    return points, sizes
