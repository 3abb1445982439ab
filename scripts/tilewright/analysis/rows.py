"""A section in which each work-item has a row to itself, and walks it in any way.

    for i < n - 1 { x[n * s + i + 1] -= x[n * s + i] }  for i < n - 1 { x[n * s + n - 2 - i] *= 2 }

Here work-item `s` surely touches both ends of `x[n * s]` to `x[n * s + n - 1]`, so all between may
be read. It surely writes all of them, so no other work-item may use them, and they may be copied
back. The fields of a struct are a short row.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from tilewright.analysis.accesses import Access, certain_loads
from tilewright.analysis.effects import depends_only_on
from tilewright.analysis.indices.bounds import greatest
from tilewright.analysis.indices.boxes import Box, Dimension
from tilewright.analysis.indices.facts import Facts, regular_trips
from tilewright.analysis.indices.lengths import Span, highest
from tilewright.analysis.indices.polyhedra import domain, footprint
from tilewright.analysis.indices.polynomial import ONE, ZERO, Polynomial
from tilewright.analysis.sections import (
    Section,
    Side,
    Tile,
    covering_store,
    edge_tests,
    passed_tests,
    sections_of,
)
from tilewright.ir import Expr, If, Load
from tilewright.ir.build import all_of, conjuncts, negation

MAX_RUNS = 4  # that are copied back, each by a nest of its own


@dataclass(frozen=True)
class OwnRows(Section):
    """Its subscripts are the work-items' counters, and last the place in a row."""

    items: tuple[Expr, ...]
    length: Polynomial
    written: tuple[Span, ...]  # the runs of a row that every work-item writes
    tests: tuple[Expr, ...]  # a work-item that fails one has no row

    @cached_property
    def tile(self) -> Tile:
        last = len(self.items)
        serial = tuple(counter for counter in self.trips if counter not in self.items)
        sides = [Side(last, 1, self.length, serial)]
        sides += (Side(n, 1, self.trips[c], (c,)) for n, c in reversed([*enumerate(self.items)]))
        return Tile(tuple(sides), self.outer, tuple(zip(*reversed(self.inner), strict=True)))

    @cached_property
    def trips(self) -> dict[Expr, Polynomial]:
        found: dict[Expr, Polynomial] = {}
        for access, place in zip(self.accesses, self.inner[-1], strict=True):
            found |= {c: greatest(c, access.facts) + 1 for c in (*self.items, *place.moving)}
        return found

    def box(self, trips: Mapping[Expr, int], subscript: int = -1) -> Box:
        row = Dimension(1, self.length.example, ())
        pairs = reversed([*zip(self.items, self.strides, strict=False)])
        return Box((row, *(Dimension(s.example, trips[c], (c,)) for c, s in pairs)), 0, ())


def placeable_sections(
    group: Sequence[Access], is_inner: Callable[[Expr], bool], items: Set[Expr]
) -> list[Section]:
    """As `sections_of`, but own rows stand in for several, or for one that no store covers."""
    sections = sections_of(group, is_inner, items)
    is_written = any(access.kind != "load" for access in group)
    # A walk from the end of a row would seem to start in the next.
    starts = {a.form.without(*a.form.moving) - a.form.constant for a in group}
    is_plain = len(sections) == len(starts) == 1
    if is_plain and (not is_written or covering_store(sections[0], items)):
        return sections
    rows = own_rows(group, is_inner, items)
    return [rows] if rows else sections


def own_rows(
    group: Sequence[Access], is_inner: Callable[[Expr], bool], items: Set[Expr]
) -> OwnRows | None:
    """`group` are affine accesses to one array. Its copy is made outside the inner loops."""
    places = [
        access.form.without(*(c for c in access.form.moving if c in items or not is_inner(c)))
        for access in group
    ]
    bases = {access.form - place for access, place in zip(group, places, strict=True)}
    if len(bases) > 1 or any(access.kind == "atomic" for access in group):
        return None
    (base,) = bases
    own = sorted((c for c in base.moving if c in items), key=lambda c: -base.stride(c).example)
    own = [counter for counter in own if is_inner(counter)]
    guards = (edge_tests(access, items) for access in group)
    tests = min((found for found in guards if found is not None), key=len, default=None)
    if tests is None or not all(passed_tests(access).issuperset(tests) for access in group):
        return None
    # Nothing is assumed of an array that is plainly no such case.
    pitch = min((base.stride(c).example for c in base.moving if c in items), default=0)
    if pitch < 2 or any(abs(p.stride(c).example) >= pitch for p in places for c in p.moving):
        return None
    spans = [
        _sure_span(access, place) if edge_tests(access, items) == tests else None
        for access, place in zip(group, places, strict=True)
    ]
    if not (sure := [span for span in spans if span]):
        return None
    first, last = -highest([-low for low, _ in sure]), highest([high for _, high in sure])
    length = last - first + 1
    steps = (base.stride(c) for c in base.moving if c in items)
    if length.example > pitch or not all(Facts().ensures(step - length) for step in steps):
        return None
    written = _joined([s for s, a in zip(spans, group, strict=True) if s and a.kind == "store"])
    for access, place, span in zip(group, places, spans, strict=True):
        allowed = written if access.kind == "store" else [(first, last)]
        if not span and not any(_lies_in(run, place, access) for run in allowed):
            return None
    if len(written) > MAX_RUNS:
        return None
    return OwnRows(
        tuple(group),
        (*map(base.stride, own), ONE),
        (*[ZERO] * len(own), base.without(*own) + first),
        (*((Polynomial.of(c),) * len(group) for c in own), tuple(p - first for p in places)),
        tuple(own),
        length,
        tuple((low - first, high - first) for low, high in written),
        tuple(tests),
    )


def _sure_span(access: Access, place: Polynomial) -> Span | None:
    """The run of a row of which an access that no test guards touches every element."""
    element = Load(access.array, access.index, access.type)
    if access.kind == "load" and element not in certain_loads(access.statement):
        return None
    counts: dict[Expr, Polynomial | None] = {
        loop.counter: regular_trips(loop) for loop in access.loops
    }
    low, reach = place.without(*place.moving), ONE
    for counter in sorted(place.moving, key=lambda c: abs(place.stride(c).example)):
        step, count = place.stride(counter), counts[counter]
        if count is None or not Facts().ensures(count - 1):
            return None
        if count != ONE and step not in (reach, -reach):
            return None
        low += step * (count - 1) if step == -reach else 0
        reach *= count
    return low, low + reach - 1


def _joined(spans: list[Span]) -> list[Span]:
    runs: list[Span] = []
    for low, high in sorted(spans, key=lambda span: span[0].example):
        if runs and Facts().ensures(runs[-1][1] + 1 - low) and Facts().ensures(low - runs[-1][0]):
            runs[-1] = runs[-1][0], highest([runs[-1][1], high])
        else:
            runs.append((low, high))
    return runs


def _lies_in(run: Span, place: Polynomial, access: Access) -> bool:
    facts, counters = access.facts, {loop.counter.name for loop in access.loops}
    for branch in (stmt for stmt in access.around if isinstance(stmt, If)):
        test = branch.condition if branch.then else negation(branch.condition)
        facts = facts.assuming(all_of(t for t in conjuncts(test) if depends_only_on(t, counters)))
    if facts.holds(place - run[0]) and facts.holds(run[1] - place):
        return True
    span = footprint(place, domain([place], facts))  # as in a triangle of fixed size
    return span is not None and Facts().holds(span[0] - run[0]) and Facts().holds(run[1] - span[1])
