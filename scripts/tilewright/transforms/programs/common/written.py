"""Which elements a nest surely writes, and which of its work-items writes a given one.

Where `for y < h - 2, x < w - 2` stores to `t[w * y + x + w + 1]`, the element `w * i + j + 2 * w`
is that of the work-item (i + 1, j - 1), if that lies within the bounds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from math import prod

from tilewright import ir
from tilewright.analysis.dependence import is_one_to_one
from tilewright.analysis.effects import assigned, is_invariant, variables_in
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial
from tilewright.ir.build import conjuncts, sides_of
from tilewright.ir.walk import bodies_of, loops_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import facts_inside, regular_count
from tilewright.transforms.programs.common.places import within
from tilewright.transforms.programs.common.plain import parts_of
from tilewright.transforms.programs.common.touches import Touch, at_line, ensure, touches

Item = tuple[Polynomial, ...]  # the value of each axis's counter


@dataclass(frozen=True)
class Written:
    """Each work-item at which all `relations` are at least 0 stores to its own element `form`."""

    form: Polynomial
    counters: tuple[ir.Var, ...]
    counts: tuple[Polynomial, ...]
    relations: tuple[Polynomial, ...]  # its bounds are among them

    @property
    def variables(self) -> set[str]:
        """The host's variables that decide which elements these are."""
        atoms = (atom for form in (self.form, *self.relations) for atom in form.moving)
        return set[str]().union(*map(variables_in, atoms)) - {it.name for it in self.counters}

    @property
    def elements(self) -> Polynomial | None:
        """How many they are, unless a test leaves some out."""
        is_box = len(self.relations) == 2 * len(self.counts)
        return prod(self.counts, start=ONE) if is_box else None

    @property
    def digits(self) -> list[tuple[Polynomial, int]]:
        """The stride and the number of each axis that is longer than 1, the longest step first."""
        found = [(self.form.stride(counter), n) for n, counter in enumerate(self.counters)]
        found = [(stride, n) for stride, n in found if self.counts[n] != ONE]
        return sorted(found, key=lambda digit: -abs(digit[0].example))

    @property
    def row_lengths(self) -> list[Polynomial]:
        """Of a row of its array, and then of a plane in rows."""
        strides = [stride for stride, _ in reversed(self.digits)]
        return [outer.divided(inner)[0] for inner, outer in pairwise(strides)]

    def items(self, form: Polynomial) -> Iterator[Item]:
        """Values of the counters, within their bounds or not, that give this index."""

        def solve(rest: Polynomial, digits: list[tuple[Polynomial, int]]) -> Iterator[Item]:
            if not digits:
                yield from [(ZERO,) * len(self.counters)] * (rest == ZERO)
                return
            (stride, n), *inner = digits
            whole, left = rest.divided(stride)
            whole += 0 if stride.terms else round(left.constant / stride.constant)
            for value in (whole, whole - 1, whole + 1):
                for item in solve(rest - value * stride, inner):
                    yield (*item[:n], value, *item[n + 1 :])

        return solve(form - self.form.without(*self.counters), self.digits)

    def relations_at(self, item: Item) -> Iterator[Polynomial]:
        for relation in self.relations:
            steps = zip(self.counters, item, strict=True)
            moves = (relation.stride(counter) * value for counter, value in steps)
            yield sum(moves, relation.without(*self.counters))

    def covers(self, form: Polynomial, facts: Facts) -> bool:
        return any(ensure(self.relations_at(item), facts) for item in self.items(form))

    def writer_of(self, form: Polynomial, facts: Facts) -> tuple[Item, list[Polynomial]] | None:
        """The work-item, with the relations that may fail. Where one does, nobody writes there."""
        for item in self.items(form):
            if ensure(self.relations_at(item), facts):
                return item, []
        for item in self.items(form):
            if self._stays_in_rows(item, facts):
                return item, [it for it in self.relations_at(item) if not facts.holds(it)]
        return None

    def _stays_in_rows(self, item: Item, facts: Facts) -> bool:
        """Whether it is less than a row from every real work-item, which so has another index."""
        for (outer, _), (inner, n) in pairwise(self.digits):
            length, rest = outer.divided(inner)
            ends = length - 1 - item[n], item[n] + length - self.counts[n]
            if rest != ZERO or not ensure(ends, facts):
                return False
        return True


def surely_written(nest: ir.Kernel, array: str) -> list[Written]:
    """Whatever the data are."""
    axes, body = parts_of(nest)
    counters, counts = tuple(a.counter for a in axes), tuple(map(regular_count, axes))
    own = {*assigned(body), *(loop.counter.name for loop in loops_in(body))}
    Sure = tuple[Polynomial, tuple[Polynomial, ...]]

    def is_linear(form: Polynomial) -> bool:
        fixed = {*own, *(counter.name for counter in counters)}
        others = form.without(*counters).moving
        is_steady = all(is_invariant(atom, fixed) for atom in others)
        return is_steady and not any(form.stride(counter).moving for counter in counters)

    def sure(block: ir.Body, facts: Facts) -> Iterator[Sure]:
        for stmt in block:
            if isinstance(stmt, ir.Store) and stmt.array == array:
                yield facts.polynomial(stmt.index), ()
            elif isinstance(stmt, ir.If):
                yield from in_branch(stmt, facts)

    def in_branch(branch: ir.If, facts: Facts) -> Iterator[Sure]:
        known = within(branch, facts, own)
        sides = [list(sure(*side)) for side in zip(bodies_of(branch), known, strict=True)]
        for one, other in ((0, 1), (1, 0)):
            for form in (form for form, more in sides[one] if not more):
                if any(not more and is_equal(form, it, known[other]) for it, more in sides[other]):
                    yield form, ()
        for found, (_, test) in zip(sides, sides_of(branch), strict=True):
            tests = [facts.inequalities(part) for part in conjuncts(test)]
            if found and all(forms and all(map(is_linear, forms)) for forms in tests):
                yield from ((form, (*more, *chain(*tests))) for form, more in found)

    ends = zip(map(Polynomial.of, counters), counts, strict=True)
    bounds = tuple(bound for at, count in ends for bound in (at, count - 1 - at))
    return [
        Written(form, counters, counts, bounds + more)
        for form, more in dict.fromkeys(sure(body, facts_inside(axes)))
        if is_linear(form) and is_one_to_one(zip(map(form.stride, counters), counts, strict=True))
    ]


def is_equal(one: Polynomial, other: Polynomial, facts: Facts) -> bool:
    return one == other or (facts.holds(one - other) and facts.holds(other - one))


def only_written(nest: ir.Kernel, array: str) -> Written:
    """The same, where that is all that the nest writes of the array."""
    stores = [touch for touch in touches(nest, {array}) if not touch.is_load]
    for written in surely_written(nest, array):
        if all(is_among(touch, written) for touch in stores):
            return written
    raise Illegal(
        f"the work-items of `{nest.name}` don't each store to one element of `{array}`"
        f"{at_line(stores[0].statement) if stores else ''}"
    )


def is_among(store: Touch, written: Written) -> bool:
    """Whether it is a work-item's store to its own element."""
    if not isinstance(store.statement, ir.Store):
        return False
    is_inside = all(map(store.facts.holds, written.relations))
    return is_inside and is_equal(store.form, written.form, store.facts)
