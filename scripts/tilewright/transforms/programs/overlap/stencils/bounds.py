"""Proves that a subscript stays within its axis."""

from tilewright.analysis.indices.assumptions import assume
from tilewright.analysis.indices.bounds import Proof
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polyhedra import domain, footprint
from tilewright.analysis.indices.polynomial import Polynomial


def proves(form: Polynomial, facts: Facts) -> bool:
    """That it is at least 0. `Facts` alone does not look into a clamp where sizes are constants."""
    return facts.holds(form) or Proof(facts).holds(form, facts.sums)


def is_within(subscript: Polynomial, extent: Polynomial, facts: Facts) -> bool:
    """It may assume that the sizes are large enough, as an edge that reads its neighbour needs."""
    needs = [form for form in (subscript, extent - 1 - subscript) if not proves(form, facts)]
    lows = []
    for form in needs:
        span = footprint(form, domain([form], facts)) if form.moving else (form, form)
        if not span or span[0].example < 0:
            return False
        lows.append(span[0])
    return all(map(assume, lows))
