"""Splits the work-items of a launch into the core and the frame of a block of trips.

A work-item is known by the row and the column of the element that it updates.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from tilewright import ir
from tilewright.analysis.effects import assigned, has_loop, is_free
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.sizes import arguments_in, sum_of
from tilewright.ir.build import all_of, conjuncts, negation
from tilewright.ir.walk import contains
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.plain import parts_of
from tilewright.transforms.programs.common.touches import at_line
from tilewright.transforms.programs.deferral.sets import (
    COLUMN,
    ROW,
    Access,
    Points,
    Scope,
    Space,
    from_trip_on,
    in_any_trip,
    subscripts,
)

THINNEST_CORE = 4  # rows and columns


class Split:
    """`nests` are in the order of their launches. `known` holds in each trip of a block."""

    def __init__(
        self, space: Space, nests: Mapping[str, ir.Kernel], site: str, known: Points
    ) -> None:
        self.space, self.site, self.nest = space, site, nests[site]
        self.axes, self.body = parts_of(self.nest)
        is_plain = not has_loop(self.body) and not contains(self.body, ir.Atomic | ir.Report)
        if len(self.axes) != 2 or not is_plain or not is_free(self.nest):
            raise Illegal(f"`{site}` is no plain update of a matrix")
        self.scope = Scope(Facts(), assigned(self.nest.body).keys())
        for axis in self.axes:
            if not space.text(self.scope.facts.polynomial(axis.count)):
                raise Illegal(f"the extent of `{site}` is no sum of the sizes")
            self.scope = space.inside(axis, self.scope)
        self.accesses = {name: space.accesses(nest) for name, nest in nests.items()}
        self.update, self.pitch = self._update()
        self.context = known  # of the sizes, as a set of all rows and columns
        self._keep_within_rows()
        self.place = self._subscripts(self.update)
        self.core = self._core() if space.depth > 1 else space.union(())  # One trip is all frame.

    def _update(self) -> tuple[Access, Polynomial]:
        """A store to an element that its work-item loads, and the length of that array's rows."""
        own = self.accesses[self.site]
        for store in (it for it in own if not it.is_load):
            steps = [store.form.stride(axis.counter) for axis in self.axes]
            pitches = [step for step in steps if step not in (ONE, -ONE)]
            is_loaded = any(it.is_load and _is_same(it, store) for it in own)
            if is_loaded and len(pitches) == 1 and not pitches[0].moving and pitches[0].example:
                pitch = pitches[0] if pitches[0].example > 0 else -pitches[0]
                forms = pitch, *subscripts(store.form, pitch)
                is_steady = self.space.loop.counter.name not in arguments_in(sum_of(pitch))
                if is_steady and all(self.space.text(it, self.scope.counters) for it in forms):
                    return store, pitch
        raise Illegal(f"`{self.site}` updates no element of a matrix in place")

    def is_own(self, access: Access) -> bool:
        return _is_same(access, self.update)

    @cached_property
    def _rows(self) -> Points:
        return self.space.points(f"0 <= {ROW} and 0 <= {COLUMN} < {self.space.text(self.pitch)}")

    def _subscripts(self, access: Access) -> tuple[Polynomial, Polynomial]:
        """`a[(n + 1) * i + n]` may be taken for column -1 of the next row, and is moved back."""
        row, column = subscripts(access.form, self.pitch)
        choices = [(row + n, column - self.pitch * n) for n in (0, -1, 1)]
        images = ((it, self.space.image(it, access.scope) & self.context) for it in choices)
        return next((it for it, image in images if not (image & self._rows).is_empty()), choices[0])

    def elements(self, access: Access) -> Points:
        return self.space.image(self._subscripts(access), access.scope) & self.context

    def items(self, scope: Scope) -> Points:
        return self.space.image(self.place, scope) & self.context

    def _of_array(self, array: str) -> Iterator[tuple[str, Access]]:
        for site, accesses in self.accesses.items():
            yield from ((site, it) for it in accesses if it.element.array == array)

    def _keep_within_rows(self) -> None:
        """Only then do different subscripts mean different elements."""
        for site, access in self._of_array(self.update.element.array):
            stray = in_any_trip((self.elements(access) - self._rows).params()).remove_divs()
            self.context = (self.context - self.space.points().intersect_params(stray)).coalesce()
            if self.elements(self.update).is_empty():
                raise Illegal(self._touched_by(site, access))

    def _touched_by(self, site: str, access: Access) -> str:
        verb, update = "read" if access.is_load else "write", self.update
        return (
            f"`{site}` may {verb} elements of `{update.element.array}`{at_line(access.statement)}"
            f" between their updates{at_line(update.statement)}"
        )

    @cached_property
    def _busy(self) -> Points:
        """The work-items that store something else too."""
        stores = (it for it in self.accesses[self.site] if not it.is_load and not self.is_own(it))
        return self.space.union(self.items(it.scope) for it in stores)

    @cached_property
    def _updating(self) -> Points:
        stores = (it for it in self.accesses[self.site] if not it.is_load and self.is_own(it))
        return (self.space.union(self.items(it.scope) for it in stores) - self._busy).coalesce()

    def _core(self) -> Points:
        core = in_any_trip(self._updating) - in_any_trip(self.context - self._updating)
        if _is_thin(core):
            raise Illegal(f"`{self.site}` updates other elements in each trip")
        for site, access in self._of_array(self.update.element.array):
            if site == self.site and self.is_own(access):
                continue
            if not (core & (touched := in_any_trip(self.elements(access)))).is_empty():
                core = (core - touched).coalesce()
                if _is_thin(core):
                    raise Illegal(self._touched_by(site, access))
        return core.coalesce()

    def frames(self) -> list[Points]:
        """Work-items that store more are kept apart, so that the others need no test for that."""
        hull = self._updating.remove_divs().simple_hull().to_set() & self.items(self.scope)
        choices = ((it - self._busy - self.core).coalesce() for it in (self._updating, hull))
        return [min(choices, key=lambda it: it.n_basic_set()), self._busy]

    def is_overwritten(self, load: ir.Load) -> bool:
        """Whether what this load of the launch reads may have changed by the end of the block."""
        reads = [it for it in self.accesses[self.site] if it.is_load and it.element == load]
        read = self.space.union(map(self.elements, reads))
        order = list(self.accesses)
        for site, store in self._of_array(load.array):
            if not store.is_load:
                written = self.elements(store)
                later = from_trip_on(written, int(order.index(site) < order.index(self.site)))
                if not (written <= self._rows and (read & later).is_empty()):
                    return True
        return not reads or not read <= self._rows

    def within(self, piece: Points) -> ir.Body:
        """What a work-item does, without the tests that come out alike for all of these."""

        def never(test: ir.Expr, scope: Scope) -> bool:
            return bool((self.items(self.space.assuming(test, scope)) & piece).is_empty())

        def block(body: ir.Body, scope: Scope) -> Iterator[ir.Stmt]:
            for stmt in body:
                if not isinstance(stmt, ir.If):
                    yield stmt
                    continue
                inner, open_tests = scope, []
                for test in conjuncts(stmt.condition):
                    open_tests += [test] * (not never(negation(test), inner))
                    inner = self.space.assuming(test, inner)
                other = self.space.assuming(negation(stmt.condition), scope)
                then, otherwise = (
                    tuple(block(stmt.then, inner)),
                    tuple(block(stmt.otherwise, other)),
                )
                if never(stmt.condition, scope):
                    yield from otherwise
                elif not open_tests:
                    yield from then
                else:
                    yield replace(
                        stmt, condition=all_of(open_tests), then=then, otherwise=otherwise
                    )

        return tuple(block(self.body, self.scope))


def _is_same(one: Access, other: Access) -> bool:
    return one.element.array == other.element.array and one.form == other.form


def _is_thin(core: Points) -> bool:
    """Whether, at all sizes, it is no more than an edge."""
    import islpy

    far = THINNEST_CORE - 1
    moves = (islpy.Map(f"{{ [i, j] -> [i + {a}, j + {b}] }}") for a, b in ((far, 0), (0, far)))
    down, right = (core.apply(move) for move in moves)
    return bool((core & down & right).is_empty())
