"""Sections: the accesses to one array that move together and can share one copy of it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from tilewright.analysis.accesses import Access
from tilewright.analysis.dependence import is_one_to_one
from tilewright.analysis.effects import depends_only_on
from tilewright.analysis.indices.bounds import greatest
from tilewright.analysis.indices.boxes import Box, box_of
from tilewright.analysis.indices.facts import Facts, regular_trips
from tilewright.analysis.indices.lengths import Reads, Span, highest
from tilewright.analysis.indices.polynomial import ONE, Polynomial, is_size
from tilewright.analysis.indices.subscripts import Strides, strides_of, subscripts
from tilewright.ir import Expr, For, If
from tilewright.ir.build import conjuncts


@dataclass(frozen=True)
class Side:
    """One dimension of a tile."""

    subscript: int  # which one it moves
    step: int  # by how much
    extent: Polynomial
    counters: tuple[Expr, ...]


@dataclass(frozen=True)
class Tile:
    """A box around a section, for any sizes."""

    sides: tuple[Side, ...]  # by rising stride
    corner: tuple[Polynomial, ...]  # the subscripts of its first element
    coordinates: tuple[tuple[Polynomial, ...], ...]  # for each access, its place along each side


@dataclass(frozen=True)
class Section:
    accesses: tuple[Access, ...]
    strides: Strides
    outer: tuple[Polynomial, ...]  # by subscript, what sizes and the loops outside the copy give
    inner: tuple[tuple[Polynomial, ...], ...]  # by subscript, the rest for each access

    def box(self, trips: Mapping[Expr, int], subscript: int = -1) -> Box:
        """Of one subscript. With no open sizes, there is no other."""
        outer = [abs(c) for c in self.outer[subscript].terms.values()]
        return box_of(self.inner[subscript], trips, outer)

    @cached_property
    def trips(self) -> dict[Expr, Polynomial]:
        """The most trips of each inner loop."""
        found: dict[Expr, list[Polynomial]] = defaultdict(list)
        for parts in self.inner:
            for access, own in zip(self.accesses, parts, strict=True):
                for counter in own.terms:
                    found[counter].append(greatest(counter, access.facts) + 1)
        return {counter: highest(counts) for counter, counts in found.items()}

    @cached_property
    def tile(self) -> Tile:
        """It has the dimensions of the boxes at the configured sizes."""
        examples = {counter: max(trips.example, 1) for counter, trips in self.trips.items()}
        sides, corner, columns = [], list(self.outer), []
        for subscript in reversed(range(len(self.strides))):
            box = self.box(examples, subscript)
            corner[subscript] += box.corner
            for dimension, places in zip(
                box.dimensions, zip(*box.coordinates, strict=True), strict=True
            ):
                low = -highest([self._last(-place) for place in places])
                extent = highest([self._last(place) for place in places]) - low + 1
                sides.append(Side(subscript, dimension.stride, extent, dimension.counters))
                corner[subscript] += low * dimension.stride
                columns.append([place - low for place in places])
        coordinates = (tuple(column[n] for column in columns) for n in range(len(self.accesses)))
        return Tile(tuple(sides), tuple(corner), tuple(coordinates))

    def hull(self, reads: Reads) -> list[Span] | None:
        indices = [access.index for access in self.accesses]
        return reads.hull(self.accesses[0].array, indices, self.strides)

    def _last(self, form: Polynomial) -> Polynomial:
        rising = ((self.trips[counter] - 1) * c for counter, c in form.terms.items() if c > 0)
        return sum(rising, Polynomial.of(form.constant))


def sections_of(
    group: Sequence[Access], is_inner: Callable[[Expr], bool], items: Set[Expr]
) -> list[Section]:
    """Splits affine accesses to one array by how they move with work-items and outer loops."""
    strides = strides_of(access.form for access in group)
    found: dict[tuple[Strides, Strides], list[tuple[Access, list[Polynomial]]]] = defaultdict(list)
    for access in group:
        whole = subscripts(access.form, strides)
        inner = [
            one.partition(lambda m: not is_size(m) and is_inner(m))[0] + one.constant
            for one in whole
        ]
        outer = tuple(one - own for one, own in zip(whole, inner, strict=True))
        moves = tuple(one.partition(items.__contains__)[0] for one in whole)
        found[outer, moves].append((access, inner))
    return [
        Section(
            tuple(a for a, _ in rows),
            strides,
            outer,
            tuple(zip(*(own for _, own in rows), strict=True)),
        )
        for (outer, _), rows in found.items()
    ]


def covering_store(section: Section, items: Set[Expr]) -> tuple[int, list[Expr]] | None:
    """A store that writes the whole tile, each work-item its own part, and its edge tests.

    Only then can a written section be copied back without touching anyone else's elements. The
    copies are made under those tests, so no access may lie outside them.
    """
    tile = section.tile
    if any(a.kind == "atomic" for a in section.accesses):
        return None
    if any(len(s.counters) > 1 and not items.isdisjoint(s.counters) for s in tile.sides):
        return None
    own_part = (side for side in tile.sides if items.isdisjoint(side.counters))
    if not is_one_to_one((section.strides[s.subscript] * s.step, s.extent) for s in own_part):
        return None  # one element would have two places
    for place, (access, coordinates) in enumerate(
        zip(section.accesses, tile.coordinates, strict=True)
    ):
        fills = all(
            any(
                own == Polynomial.of(c) and greatest(c, access.facts) + 1 == side.extent
                for c in side.counters
            )
            for own, side in zip(coordinates, tile.sides, strict=True)
        )
        tests = edge_tests(access, items)
        if access.kind != "store" or not fills or tests is None:
            continue
        if all(passed_tests(other).issuperset(tests) for other in section.accesses):
            return place, tests
    return None


def passed_tests(access: Access) -> set[Expr]:
    taken = (stmt for stmt in access.around if isinstance(stmt, If) and stmt.then)
    return {test for stmt in taken for test in conjuncts(stmt.condition)}


def edge_tests(access: Access, items: Set[Expr]) -> list[Expr] | None:
    """What decides whether a work-item makes `access`, if that is only its place in the grid."""
    tests = []
    for stmt in access.around:
        match stmt:
            case For(counter) if (count := regular_trips(stmt)) is not None:
                is_repeated = counter in items and count != ONE
                runs = stmt.binding.is_parallel or Facts().holds(count - 1)
                if counter not in access.form.atoms and (is_repeated or not runs):
                    return None
            case If(condition, _, ()):
                tests += conjuncts(condition)
            case _:
                return None
    grid = {loop.counter.name for loop in access.loops if loop.binding.is_parallel}
    return tests if all(depends_only_on(test, grid) for test in tests) else None
