"""Polynomials as expressions, in the narrowest type and in the order that a person would write."""

from functools import partial, reduce
from itertools import chain

from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, Polynomial, factors, label
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.subscripts import strides_of, subscripts
from tilewright.ir import Binary, Const, Expr, Scalar
from tilewright.ir.build import cast


def expression_of(form: Polynomial, facts: Facts) -> Expr | None:
    """`form` in the narrowest signed type in which no partial result can overflow."""
    for atom in form.moving:
        low, high = facts.atom_range(atom)
        form = form.where(atom, low) if low == high else form
    if not form.constant and [*form.terms.values()] == [1] and form.degree == 1:
        return form.atoms[0]
    strides = strides_of([form])
    *rows, (column, _) = zip(subscripts(form, strides), strides, strict=True)
    if not (
        type := next(
            (t for t in (Scalar.I32, Scalar.I64) if _has_room(form, rows, column, t, facts)), None
        )
    ):
        return None
    total: Expr | None = None
    for row, stride in rows:
        if unit := row.content:
            term = _written(row * stride, type)
            if len(row.products()) > 1 or len(stride.products()) > 1 or unit > 1:
                term = Binary("*", _written(stride * unit, type), _written(row // unit, type))
            total = Binary("+", total, term) if total else term
    return _written(column, type, total)


def _has_room(
    form: Polynomial,
    rows: list[tuple[Polynomial, Polynomial]],
    column: Polynomial,
    type: Scalar,
    facts: Facts,
) -> bool:
    if len(form.atoms) == 1 and form.terms.get(form.atoms[0]) == 1 == len(
        form.terms
    ):  # as in `k + 1`
        return all(
            facts.fits(part, type)
            for part in (form, form - form.constant, ONE * abs(form.constant))
        )
    parts = [(facts.magnitude(row), facts.magnitude(stride)) for row, stride in rows]
    reach = sum((row * stride for row, stride in parts), facts.magnitude(column))
    # A factor must fit even where the other one is 0.
    return facts.has_room(reduce(Polynomial.envelope, chain(*parts), reach), type)


def _written(form: Polynomial, type: Scalar, total: Expr | None = None) -> Expr:
    """`total + form`."""
    constant = form.constant
    terms = sorted(
        form.terms.items(), key=lambda term: (term[1] < 0, -abs(term[1]), label(term[0]))
    )
    for monomial, c in terms:
        parts = [cast(atom, type) for atom in factors(monomial)]
        term = reduce(partial(Binary, "*"), parts if abs(c) == 1 else [Const(abs(c), type), *parts])
        if total is None and c < 0:
            total, constant = Binary("-", Const(constant, type), term), 0
        else:
            total = term if total is None else Binary("+" if c > 0 else "-", total, term)
    if total is None:
        return Const(constant, type)
    sign = "+" if constant > 0 else "-"
    return Binary(sign, total, Const(abs(constant), type)) if constant else total


def narrowed(form: Polynomial) -> Expr:
    """For a count or a stride, which sizes alone decide."""
    return expression_of(form, Facts()) or sum_of(form)


def at_least_zero(form: Polynomial) -> Expr:
    """The test, with positive terms on both sides as a person would write it."""
    lesser, greater = form.partition(lambda monomial: form.terms[monomial] < 0)
    return Binary("<=", sum_of(-lesser), sum_of(greater))
