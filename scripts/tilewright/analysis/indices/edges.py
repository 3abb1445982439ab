"""What an index usually is: at the configured sizes, and away from the edges.

All of these are estimates. They may choose what to prove, but prove nothing.
"""

from typing import NamedTuple

from tilewright.analysis.indices.facts import Facts, is_integer
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import arguments_in, is_settled
from tilewright.ir import Binary, Call, Const, Expr, Select, Size

LONG_LOOP = 16  # trips


class Estimate(NamedTuple):
    low: int
    high: int


def usual_range(form: Polynomial, facts: Facts) -> Estimate:
    if not any(map(facts.has_sizes_in, form.atoms)):
        return Estimate(*facts.interval(form))
    for atom in form.atoms:
        form = form.where(atom, atom.example) if isinstance(atom, Size) else form
    ranges = {atom: _usual_ends(atom, facts) for atom in form.atoms}
    return Estimate(*Facts(ranges).termwise(form))


def _usual_ends(atom: Expr, facts: Facts) -> tuple[int, int]:
    low, high = facts.atom_range(atom)
    if (count := facts.counts.get(atom)) is not None:
        high = min(high, usual_range(count, facts).high - 1)
    return low, max(low, high)


def is_far_edge(form: Polynomial, facts: Facts) -> bool:
    """Whether it grows with a size that gives one of its loops more trips, as `N - 1 - x` does."""
    counts = (facts.counts.get(counter, Polynomial()) for counter in form.moving)
    lengths = set().union(*(arguments_in(atom) for count in counts for atom in count.atoms))
    own = form.without(*form.moving).leading
    grows = own[1] > 0 and any(isinstance(a, Size) and arguments_in(a) & lengths for a in own[0])
    return grows and not _fails_early(form, facts)


def _fails_early(form: Polynomial, facts: Facts) -> bool:
    """Whether it is negative from the middle of a long open loop on, as `halo - x` is."""
    for counter in (counter for counter in form.moving if counter in facts.counts):
        if (last := _usual_ends(counter, facts)[1]) >= LONG_LOOP:
            falls = form.stride(counter).example < 0
            return falls and usual_range(form.where(counter, last // 2), facts).high < 0
    return False


def usually_holds(form: Polynomial, facts: Facts) -> bool:
    """Whether `form` is mostly at least 0. Configured sizes may be too small to show that."""
    if is_far_edge(form, facts) or is_far_edge(-form, facts):
        return is_far_edge(form, facts)
    return sum(usual_range(form, facts)) >= 0


def usual_period(expr: Expr, facts: Facts) -> tuple[Polynomial, Polynomial] | None:
    """For a remainder that seldom wraps: its value when it doesn't, and the divisor."""
    match expr:
        case Binary("%", left, right) if is_integer(expr) and is_settled(right):
            form, period = facts.polynomial(left), facts.polynomial(right)
            low, high = usual_range(form, facts)
            if not period.moving and low >= 0 and high - low < 1.5 * period.example:
                return form - period * ((low + high) // 2 // period.example), period
    return None


def interior_form(index: Expr, facts: Facts) -> Polynomial:
    """Its value where clamps and wrap-arounds do nothing."""
    form = facts.congruent(index)
    return sum(
        (_usual(atom, facts) * c for atom, c in form.terms.items()), Polynomial({}, form.constant)
    )


def _usual(atom: Expr, facts: Facts) -> Polynomial:
    match atom:
        case Call("min" | "max", (moving, Const())) | Call("min" | "max", (Const(), moving)):
            return interior_form(moving, facts)
        case Select(_, moving, Const()) | Select(_, Const(), moving):
            return interior_form(moving, facts)
    period = usual_period(atom, facts)
    return period[0] if period else Polynomial.of(atom)
