"""Writes the launches of a block of trips: one for each convex piece of a set of work-items."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial, reduce

from tilewright import ir
from tilewright.analysis.indices.assumptions import assume
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import at_least_zero
from tilewright.ir.build import (
    Names,
    all_of,
    any_of,
    cast,
    guarded,
    integer,
    scalar_of,
    scaled,
    zero,
)
from tilewright.ir.walk import map_all_expressions, substitute, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import nested
from tilewright.transforms.programs.deferral.sets import (
    COLUMN,
    ROW,
    TRIP,
    Points,
    at_any,
    in_any_trip,
    relations,
)
from tilewright.transforms.programs.deferral.split import Split
from tilewright.transforms.programs.deferral.update import Panel, Update
from tilewright.transforms.programs.sites import launch_of, without_sizes

MOST_PIECES = 6  # of one set
_OTHER = {ROW: COLUMN, COLUMN: ROW}
Place = Mapping[str, ir.Expr]  # a row and a column
Work = Callable[[Place, ir.Expr], ir.Body]  # given the test that the place is in its piece


class Launches:
    """`first` is the loop's counter at the start of a block, and `trip` counts within it."""

    def __init__(self, program: ir.Kernel, split: Split, names: Names) -> None:
        self.split, self.space = split, split.space
        self.names, counter = names, self.space.loop.counter
        arguments = {parameter.name for parameter in program.parameters}
        self.first = names.variable(f"{counter.name}_first", counter.type)
        self.trip = names.variable("trip", ir.Scalar.I32)
        self._coordinates = {axis: names.variable(axis, ir.Scalar.I64) for axis in _OTHER}
        self.update = Update(split, names) if self.space.depth > 1 else None
        self._panels = panels = self.update.panels if self.update else []
        self._ends = {it.axis: self._end(it.axis, arguments) for it in panels}
        self.allocations = tuple(
            ir.Allocate(
                it.variable.name,
                scalar_of(it.value.type),
                without_sizes(sum_of(self._ends[it.axis] * self.space.depth)),
            )
            for it in panels
        )
        self._program = replace(program, body=self.allocations + program.body)
        self.frame, self.core, self.context = self._frame(), self._core(), self._context()

    def _frame(self) -> ir.Body:
        """One trip's."""
        found, kind = list(self._fills(is_fleeting=True)), "frame" if self.update else "rest"
        for piece in (piece for it in self.split.frames() for piece in self._pieces(it)):
            body = self.split.within(piece & self.split.context)
            found += self._launch(kind, piece, partial(self._in_frame, body))
        return tuple(found)

    def _core(self) -> ir.Body:
        """The updates of all trips."""
        if not self.update:
            return ()
        found = list(self._fills(is_fleeting=False))
        for piece in self._pieces(self.split.core):
            found += self._launch("core", piece, partial(self._updates, self.update))
        return tuple(found)

    def _context(self) -> ir.Expr:
        """The host's test that the sizes are among those of the proof."""
        test = self._tests(in_any_trip(self.split.context))
        return substitute(test, {self.first.name: self.space.loop.counter})

    def require_lengths(self) -> None:
        """The panels are allocated before the host tests anything, so this is for the launcher."""
        if not all(map(assume, self._ends.values())):
            raise Illegal(f"`{self.split.site}` has no work at the configured sizes")

    def _in_frame(self, body: ir.Body, at: Place, inside: ir.Expr) -> ir.Body:
        return guarded(inside, self._moved(body, at, self.trip))

    def _updates(self, update: Update, at: Place, inside: ir.Expr) -> ir.Body:
        trip = self.names.variable("update", ir.Scalar.I32)
        element, position = self.split.update.element, self.split.update.statement.position
        index = scaled(at[ROW], without_sizes(sum_of(self.split.pitch)), at[COLUMN])
        held = {
            it: self.names.variable(f"{it.variable.name}_value", it.value.type)
            for it in update.panels
        }
        loads = (ir.Assign(value, self._in_panel(it, at, trip)) for it, value in held.items())
        new = substitute(update.new, {it.variable.name: value for it, value in held.items()})
        step = self._moved((ir.Assign(update.old, new, position=position),), at, trip)
        load = ir.Assign(update.old, replace(element, index=index), position=position)
        trips = ir.For(trip, integer(self.space.depth), (*loads, *step))
        store = ir.Store(element.array, index, update.old, position=position)
        if inside == ir.TRUE or not update.is_harmless:
            return guarded(inside, (load, trips, store))
        # A tile of registers has more vectors than a processor has masks, so the loop takes none.
        unset = ir.Assign(update.old, zero(element.type))
        return unset, ir.If(inside, (load,)), trips, ir.If(inside, (store,))

    def _in_panel(self, panel: Panel, at: Place, trip: ir.Expr) -> ir.Load:
        index = scaled(at[ROW], self.space.depth, trip)
        if panel.axis == COLUMN:
            index = scaled(trip, without_sizes(sum_of(self._ends[COLUMN])), at[COLUMN])
        return ir.Load(panel.variable.name, index, scalar_of(panel.value.type))

    def _fills(self, is_fleeting: bool) -> Iterator[ir.Stmt]:
        for axis, other in _OTHER.items():
            panels = [p for p in self._panels if (p.axis, p.is_fleeting) == (axis, is_fleeting)]
            if not panels:
                continue
            fill = partial(self._fill, panels)
            # The idle coordinate stands for the trip.
            trips = self.space.points(f"0 <= {other} < {1 if is_fleeting else self.space.depth}")
            for piece in self._pieces(at_any(self.split.core, other) & in_any_trip(trips)):
                yield from self._launch("left" if axis == ROW else "top", piece, fill)

    def _fill(self, panels: Sequence[Panel], at: Place, inside: ir.Expr) -> ir.Body:
        trip = self.trip if panels[0].is_fleeting else at[_OTHER[panels[0].axis]]
        stores = (
            ir.Store(it.variable.name, self._in_panel(it, at, trip).index, it.value)
            for it in panels
        )
        return guarded(inside, self._moved(tuple(stores), at, trip))

    def _end(self, axis: str, arguments: Set[str]) -> Polynomial:
        """In terms of the program's arguments, and past that coordinate of any core."""
        reach = at_any(self.split.core, _OTHER[axis])
        for name, size in self.space.sizes.items():
            reach = reach if size.name in arguments else in_any_trip(reach, name)
        bounds = relations(reach.remove_divs().simple_hull())
        own = self._coordinates[axis]
        ends = [self._form(it).without(own) + 1 for it in bounds if it.get(axis) == -1]
        if not ends:
            raise Illegal(f"the arguments don't bound the {axis}s of `{self.split.site}`")
        end = min(ends, key=lambda it: it.example)
        return end - min(end.constant, 0)  # Small sizes must not make it negative.

    def _pieces(self, points: Points) -> list[Points]:
        context = self.split.context
        pieces = points.coalesce().make_disjoint().get_basic_sets()
        pieces = [it.to_set() for it in pieces if not (it.to_set() & context).is_empty()]
        if len(pieces) > MOST_PIECES:
            raise Illegal(f"the work of `{self.split.site}` would fall into {len(pieces)} pieces")
        return pieces

    def _launch(self, kind: str, piece: Points, work: Work) -> ir.Body:
        """Over the piece's bounding box."""
        context = self.split.context.params()
        piece, axes, at = piece.intersect_params(context), list[ir.For](), {}
        box = self.space.points()
        for axis, other in _OTHER.items():
            box &= (extent := at_any(piece, other).remove_divs().simple_hull().to_set())
            lows, highs = self._bounds(extent, axis)
            at[axis] = low = _extreme("max", lows)
            if len(lows) > 1 or len(highs) > 1:
                count = scaled(low, -1, scaled(_extreme("min", highs), 1, 1))
            elif (length := highs[0] - lows[0] + 1) != ONE or (axis == COLUMN and not axes):
                count = sum_of(length)
            else:
                continue
            counter = self.names.variable(f"{axis}_item", ir.Scalar.I64)
            axes.append(ir.For(counter, self._at_first(count), (), ir.Binding.ITEMS))
            at[axis] = scaled(counter, 1, low)
        at = {axis: self._at_first(place) for axis, place in at.items()}
        places = {self._coordinates[axis].name: place for axis, place in at.items()}
        inside = substitute(self._tests(piece.gist(box.intersect_params(context))), places)
        name = self.names.fresh(f"{self.split.site}_{kind}")
        body = nested(axes, work(at, inside))
        old = self.split.nest
        nest = ir.Kernel(name, "cuda", (), old.buffers, body, position=old.position)
        launch = launch_of(self._program, nest)
        return guarded(self._tests(box.params().gist(context)), (launch,))

    def _bounds(self, extent: Points, axis: str) -> tuple[list[Polynomial], list[Polynomial]]:
        (convex,) = extent.gist_params(extent.params()).get_basic_sets()
        own = self._coordinates[axis]
        forms = [form for form in map(self._form, relations(convex)) if own in form.terms]
        lows = [-form.without(own) for form in forms if form.coefficient(own) == 1]
        highs = [form.without(own) for form in forms if form.coefficient(own) == -1]
        if not lows or not highs or len(lows) + len(highs) < len(forms):
            raise Illegal(f"the {axis}s of `{self.split.site}` are not bounded by sums of sizes")
        return lows, highs

    def _tests(self, points: Points) -> ir.Expr:
        pieces = map(relations, points.get_basic_sets())
        tests = (all_of(at_least_zero(self._form(it)) for it in piece) for piece in pieces)
        return self._at_first(any_of(tests))

    def _form(self, relation: Mapping[str | int, int]) -> Polynomial:
        atoms: dict[str, ir.Expr] = {**self.space.sizes, **self._coordinates, TRIP: self.trip}
        terms = {atoms[name]: c for name, c in relation.items() if isinstance(name, str) and c}
        return Polynomial(terms, relation.get(1, 0))

    def _at_first(self, expr: ir.Expr) -> ir.Expr:
        return substitute(without_sizes(expr), {self.space.loop.counter.name: self.first})

    def _moved(self, body: ir.Body, at: Place, trip: ir.Expr) -> ir.Body:
        """Code of the launch, as the work-item of that element runs it in that trip."""
        loop, values = self.space.loop, dict[str, ir.Expr]()
        now = {loop.counter.name: cast(scaled(trip, loop.step, self.first), loop.counter.type)}
        for axis, form in zip(_OTHER, self.split.place, strict=True):
            (counter,) = form.moving
            assert isinstance(counter, ir.Var)
            sign = form.coefficient(counter)
            start = substitute(without_sizes(sum_of(form.without(counter) * -sign)), now)
            values[counter.name] = cast(scaled(at[axis], sign, start), counter.type)
        return substitute_in(map_all_expressions(body, without_sizes), values | now)


def _extreme(function: str, forms: Sequence[Polynomial]) -> ir.Expr:
    return reduce(lambda a, b: ir.Call(function, (a, b), ir.Scalar.I64), map(sum_of, forms))
