"""Reads a loop nest that staging made as one strided copy, for `copies` and `transfers`.

    for y < 8, for x < 4 { tile[4 * y + x] = A[4 * y + x + 64] }
is, as its loops continue each other,
    32 elements, to `tile[x]` from `A[x + 64]`
"""

from dataclasses import dataclass, replace
from itertools import chain, permutations

from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import at_least_zero
from tilewright.ir import Address, Binding, Body, If, Load, Scalar, Stmt, Store, Var
from tilewright.ir.build import all_of, conjuncts, guarded
from tilewright.ir.walk import subexpressions
from tilewright.transforms.nests import facts_inside, perfect_nest, regular_count


@dataclass(frozen=True)
class StridedCopy:
    extents: dict[Var, Polynomial]
    to: Address
    source: Address
    forms: tuple[Polynomial, ...]  # the index written, the index read, then tests that are >= 0.
    # In a test, each counter has a constant coefficient.

    def at_start_of(self, *counters: Var) -> "StridedCopy":
        forms = tuple(form.without(*counters) for form in self.forms)
        extents = {counter: n for counter, n in self.extents.items() if counter not in counters}
        return replace(self, forms=forms, extents=extents)

    def unit(self, side: int) -> Var | None:
        return next((c for c in self.extents if self.forms[side].stride(c) == ONE), None)

    def addresses(self) -> tuple[Address, Address]:
        written, read = map(sum_of, self.forms[:2])
        return replace(self.to, index=written), replace(self.source, index=read)

    def element(self) -> Body:
        to, source = self.addresses()
        store = Store(to.array, to.index, Load(source.array, source.index, source.type))
        return guarded(all_of(map(at_least_zero, self.forms[2:])), (store,))


def recognised_copy(nest: Stmt, facts: Facts) -> StridedCopy | None:
    loops, body = perfect_nest((nest,), Binding.ITEMS)
    facts = facts_inside(loops, facts)
    tests: list[list[Polynomial]] = []
    match body:
        case (If(condition, then, ()),):
            tests, body = [facts.inequalities(test) for test in conjuncts(condition)], then
    match body:
        case (Store(array, index, Load(source, source_index, type)),) if (
            all(tests) and type is not Scalar.BOOL
        ):
            forms = (facts.polynomial(index), facts.polynomial(source_index), *chain(*tests))
            counters = {each.counter for each in loops}
            atoms = (atom for form in forms for atom in form.moving if atom not in counters)
            if any(not counters.isdisjoint(subexpressions(atom)) for atom in atoms):
                return None
            if any(test.stride(counter).terms for test in forms[2:] for counter in counters):
                return None
            extents = {each.counter: n for each in loops if (n := regular_count(each)) != ONE}
            ends = Address(array, index, type), Address(source, source_index, type)
            return _fused(StridedCopy(extents, *ends, forms))
    return None


def _fused(copy: StridedCopy) -> StridedCopy:
    """Two loops become one wherever the outer continues the inner."""
    for inner, outer in permutations(copy.extents, 2):
        length = copy.extents[inner]
        if all(f.stride(outer) == f.stride(inner) * length for f in copy.forms):
            fused = replace(copy, extents=copy.extents | {inner: length * copy.extents[outer]})
            return _fused(fused.at_start_of(outer))
    return copy
