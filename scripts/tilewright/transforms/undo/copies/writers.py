"""Which thread, in which trip of its copy loops, stored to a given element.

For the store `tile[17 * ty + tx + 1]`, the element `c` has the writer
    ty = c / 17,  tx = c % 17 - 1,     provided that these lie in their loops' ranges.
"""

from collections.abc import Set
from dataclasses import dataclass, field

from tilewright import ir
from tilewright.analysis.effects import variables_in
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial, factors
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.build import cast, wide


@dataclass
class Writer:
    counters: dict[str, ir.Expr] = field(default_factory=dict)
    tests: list[ir.Expr] = field(default_factory=list)  # each may rely on those before it


def writer_of(element: ir.Expr, index: ir.Expr, counters: Set[str], facts: Facts) -> Writer | None:
    """None unless different values of the `counters` in `index` give different elements.

    `facts` hold at the store.
    """
    writer = Writer()
    return writer if _solve(facts.polynomial(index), element, counters, facts, writer) else None


def _solve(
    form: Polynomial, target: ir.Expr, counters: Set[str], facts: Facts, writer: Writer
) -> bool:
    def is_own(monomial: ir.Expr) -> bool:
        return any(not counters.isdisjoint(variables_in(atom)) for atom in factors(monomial))

    own, rest = form.partition(is_own)
    if own.degree > 1:
        return False
    target = wide("-", target, sum_of(rest - rest.constant))
    digits = _digits(own + rest.constant, target, facts, writer.tests)
    if digits is None:
        return False
    for atom, value in digits.items():
        match atom:
            case ir.Var(name) if name not in writer.counters:
                writer.counters[name] = cast(value, atom.type)
            case ir.Binary("%", whole, ir.Const() as length) if facts.range(whole)[0] >= 0:
                if not (row := digits.get(ir.Binary("/", whole, length))):
                    return False
                flat = wide("+", wide("*", row, length), value)
                if not _solve(facts.polynomial(whole), flat, counters, facts, writer):
                    return False
            case ir.Binary("/", whole, length) if ir.Binary("%", whole, length) in digits:
                pass
            case _:
                return False
    return True


def _digits(
    form: Polynomial, target: ir.Expr, facts: Facts, tests: list[ir.Expr]
) -> dict[ir.Expr, ir.Expr] | None:
    """Each atom's value where `form` equals `target`, the one with the largest stride first."""
    found = {}
    for atom in form.moving:
        if (ends := facts.atom_range(atom))[0] == ends[1]:
            form, found[atom] = form.where(atom, ends[0]), wide("+", ends[0], 0)
    for atom in sorted(form.terms, key=lambda each: -abs(form.terms[each])):
        stride, (low, high) = form.terms[atom], facts.atom_range(atom)
        form, length = form.without(atom), abs(stride)
        least, most = facts.interval(form)
        if most - least >= length:
            return None
        if least // length != most // length:  # The rows straddle, so count from their start.
            form, target, least = form - least, wide("-", target, least), 0
        rows = least // length
        form -= rows * length
        first, last = (end + rows * length for end in sorted((stride * low, stride * high)))
        if length > 1 and first < 0:
            return None  # C would round such a quotient the other way.
        tests += wide(">=", target, first), wide("<", target, last + length)
        found[atom] = wide("*", wide("-", wide("/", target, length), rows), stride // length)
        target = wide("%", target, length) if length > 1 else wide("+", 0, 0)
    tests.append(wide("==", target, form.constant))
    return found
