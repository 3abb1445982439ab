"""What an index is away from the edges, where clamps and wrap-arounds do nothing."""

from tilewright.analysis.indices.affine import Affine
from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.ir import Binary, Call, Const, Expr, Select


def usual_period(expr: Expr, facts: Facts) -> tuple[Affine, int] | None:
    """For a remainder that seldom wraps: its value when it doesn't, and the divisor."""
    match expr:
        case Binary("%", left, Const(divisor)) if is_integer(expr) and divisor > 0:
            form, period = facts.affine(left), int(divisor)
            low, high = facts.interval(form)
            if low >= 0 and high - low < 1.5 * period:
                return form - (low + high) // 2 // period * period, period
    return None


def interior_form(index: Expr, facts: Facts) -> Affine:
    """Only for estimates, as it is not the index's value everywhere."""
    form = facts.congruent(index)
    return sum(
        (_usual(atom, facts) * c for atom, c in form.terms.items()), Affine({}, form.constant)
    )


def _usual(atom: Expr, facts: Facts) -> Affine:
    match atom:
        case Call("min" | "max", (moving, Const())) | Call("min" | "max", (Const(), moving)):
            return interior_form(moving, facts)
        case Select(_, moving, Const()) | Select(_, Const(), moving):
            return interior_form(moving, facts)
    period = usual_period(atom, facts)
    return period[0] if period else Affine.of(atom)
