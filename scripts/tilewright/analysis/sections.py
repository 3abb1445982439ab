"""Sections: the accesses to one array that move together and can share one copy of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass

from tilewright.analysis.accesses import Access
from tilewright.analysis.dependence import is_one_to_one
from tilewright.analysis.effects import depends_only_on
from tilewright.analysis.indices.affine import Affine
from tilewright.analysis.indices.boxes import Box, box_of
from tilewright.ir import Expr, For, If
from tilewright.ir.build import conjuncts


@dataclass(frozen=True)
class Section:
    accesses: tuple[Access, ...]
    outer: Affine  # the part of the index that the loops outside the copy give
    inner: tuple[Affine, ...]  # the rest, for each access

    def box(self, trips: Mapping[Expr, int]) -> Box:
        return box_of(self.inner, trips, [abs(c) for c in self.outer.terms.values()])

    def trips(self) -> dict[Expr, int]:
        """The most trips of each inner loop."""
        most: dict[Expr, int] = {}
        for access, own in zip(self.accesses, self.inner, strict=True):
            for counter in own.terms:
                most[counter] = max(most.get(counter, 0), access.facts.range(counter)[1] + 1)
        return most


def sections_of(
    group: Iterable[Access], is_inner: Callable[[Expr], bool], items: Set[Expr]
) -> list[Section]:
    """Splits affine accesses to one array by how they move with work-items and outer loops."""
    found: dict[object, list[tuple[Access, Affine, Affine]]] = defaultdict(list)
    for access in group:
        inner, rest = access.form.partition(is_inner)
        outer = Affine(rest.terms)
        moves = frozenset(term for term in access.form.terms.items() if term[0] in items)
        found[moves, frozenset(outer.terms.items())].append((access, outer, inner + rest.constant))
    return [
        Section(tuple(row[0] for row in rows), rows[0][1], tuple(row[2] for row in rows))
        for rows in found.values()
    ]


def covering_store(section: Section, items: Set[Expr]) -> tuple[int, list[Expr]] | None:
    """A store that writes the whole box, each work-item its own part, and its edge tests.

    Only then can a written section be copied back without touching anyone else's elements. The
    copies are made under those tests, so no access may lie outside them.
    """
    box = section.box(section.trips())
    if any(a.kind == "atomic" for a in section.accesses):
        return None
    if any(len(d.counters) > 1 and not items.isdisjoint(d.counters) for d in box.dimensions):
        return None
    own_part = [(d.stride, d.extent) for d in box.dimensions if items.isdisjoint(d.counters)]
    if not is_one_to_one(own_part):
        return None  # one element would have two places
    for place, (access, coordinates) in enumerate(
        zip(section.accesses, box.coordinates, strict=True)
    ):
        fills = all(
            any(
                own == Affine.of(c) and access.facts.range(c)[1] + 1 == d.extent for c in d.counters
            )
            for own, d in zip(coordinates, box.dimensions, strict=True)
        )
        tests = _edge_tests(access, items)
        if access.kind != "store" or not fills or tests is None:
            continue
        if all(_passed_tests(other).issuperset(tests) for other in section.accesses):
            return place, tests
    return None


def _passed_tests(access: Access) -> set[Expr]:
    taken = (stmt for stmt in access.around if isinstance(stmt, If) and stmt.then)
    return {test for stmt in taken for test in conjuncts(stmt.condition)}


def _edge_tests(store: Access, items: Set[Expr]) -> list[Expr] | None:
    """What decides whether a work-item makes `store`, if that is only its place in the grid."""
    tests = []
    for stmt in store.around:
        match stmt:
            case For(counter, fixed_trips=int(count)) if count > 0:
                if counter in items and counter not in store.form.terms and count > 1:
                    return None
            case If(condition, _, ()):
                tests += conjuncts(condition)
            case _:
                return None
    grid = {loop.counter.name for loop in store.loops if loop.binding.is_parallel}
    return tests if all(depends_only_on(test, grid) for test in tests) else None
