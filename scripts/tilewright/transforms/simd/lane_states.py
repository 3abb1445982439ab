"""What the lanes of a spread loop keep in place of the variables that it carries.

Each lane runs the user's own statements, on values of its own:

    a reduction    starts at the identity, and the lanes are combined after the loop
    a scan         a trip first finds its term alone; a scan of those gives each lane its start
    a selection    a lane also notes when it last took a value, which settles ties after the loop

Two kinds need scalar code afterwards. A total that a NaN would wipe out is worked out anew if a
lane has met one. Where only a winning trip may load a payload, just that trip runs again.
"""

from collections.abc import Callable, Sequence

from tilewright import ir
from tilewright.analysis.carried.reductions import Accumulator, Carried, Selection
from tilewright.analysis.effects import assigned
from tilewright.ir.build import Names, all_of, any_of, integer, scalar_of
from tilewright.ir.walk import rewrite_statements
from tilewright.transforms.nests import renamed, trips_at
from tilewright.transforms.selections import noting_when, trip_number
from tilewright.transforms.simd.hoisted_totals import Parts
from tilewright.transforms.simd.lanes import any_lane, splat
from tilewright.transforms.simplify.propagation import without_dead_code

_Effect = ir.Store | ir.Atomic | ir.Stop


class LaneStates:
    def __init__(
        self, loop: ir.For, body: ir.Body, carried: Carried, copies: int, names: Names
    ) -> None:
        """`body` is what the lanes run: the loop's, less any test that the caller sees to."""
        self._names, self._copies, self._loop = names, copies, loop
        self._own: dict[tuple[ir.Var, str], ir.Var] = {}
        self._body = body
        self._sums = [it for it in carried.accumulators if not it.is_scan]
        self._scans = [it for it in carried.accumulators if it.is_scan]
        self._selections = carried.selections
        for it in carried.selections:
            self._body = noting_when(self._body, loop, it.payloads[0], self._when(it), names)
        kept = [it.variable for it in carried.accumulators]
        kept += [v for it in carried.selections for v in (self._when(it), *_chosen(it))]
        self._body = _leading_to(kept, self._body)
        self.totals = [self._in_parts(it) for it in self._sums]

    @property
    def names(self) -> set[str]:
        """The vectors that outlive a trip."""
        return {variable.name for (_, role), variable in self._own.items() if role != "running"}

    def start(self) -> ir.Body:
        firsts: list[tuple[ir.Var, ir.Expr]] = [
            (self._nan(it), ir.FALSE) for it in self._sums if it.forgets
        ]
        firsts += [(self._of(it.variable, "so_far"), it.variable) for it in self._scans]
        for selection in self._selections:
            firsts += [(self._of(variable, "lanes"), variable) for variable in _chosen(selection)]
            firsts.append((self._when(selection), trip_number(self._loop, -1)))
        others = tuple(ir.Assign(_vector(own), splat(value)) for own, value in firsts)
        return sum((parts.start for parts in self.totals), ()) + others

    def trips(self, copy: int, in_lanes: Callable[[ir.Body], ir.Body]) -> ir.Body:
        """One vector's worth. `in_lanes` makes vector code of what one lane does."""
        own = {it.variable.name: self._parts(it)[copy] for it in self._sums}
        own |= {it.variable.name: self._of(it.variable, "running") for it in self._scans}
        own |= {v.name: self._of(v, "lanes") for it in self._selections for v in _chosen(it)}
        body = renamed(self._body, own)
        for it in (it for it in self._sums if it.forgets):
            is_nan = ir.Binary("!=", own[it.variable.name], own[it.variable.name])
            body += (ir.Assign(self._nan(it), ir.Binary("||", self._nan(it), is_nan)),)
        done: ir.Body = ()
        for scan in self._scans:
            running, terms = own[scan.variable.name], self._of(scan.variable, "terms")
            alone = _leading_to([running], (ir.Assign(running, scan.identity), *_pure(body)))
            done += (ir.Assign(_vector(terms), splat(scan.identity)),)
            done += in_lanes((*alone, ir.Assign(terms, running))) + self._scanned(scan)
            body = (ir.Assign(running, self._of(scan.variable, "before")), *body)
        return done + in_lanes(body)

    def finish(self) -> ir.Body:
        done = [stmt for parts in self.totals for stmt in parts.finish]
        for it in self._scans:
            done.append(ir.Assign(it.variable, _lane(self._of(it.variable, "so_far"), integer(0))))
        return (*done, *(stmt for it in self._selections for stmt in self._winner(it)))

    def _in_parts(self, total: Accumulator) -> Parts:
        variable, combine = total.variable, total.operator.combine
        first, *others = parts = [*map(_vector, self._parts(total))]
        start = tuple(ir.Assign(part, splat(total.identity)) for part in parts)
        merges = (ir.Assign(first, combine(first, other)) for other in others)
        whole = ir.Call(f"reduce_{total.operator.word}", (first,), total.type)
        last: ir.Stmt = ir.Assign(variable, combine(variable, whole))
        if total.forgets:
            nans = any_lane(_vector(self._nan(total))), ir.Binary("!=", variable, variable)
            counter = self._names.variable("again", self._loop.counter.type)
            anew = ir.For(counter, self._loop.count, self._again([variable], counter))
            last = ir.If(any_of(nans), (anew,), (last,))
        return Parts(total, start, (*merges, last))

    def _of(self, variable: ir.Var, role: str, type: ir.Type | None = None) -> ir.Var:
        if (variable, role) not in self._own:
            wish = f"{variable.name}_{role}"
            self._own[variable, role] = self._names.variable(wish, type or variable.type)
        return self._own[variable, role]

    def _parts(self, total: Accumulator) -> list[ir.Var]:
        return [self._of(total.variable, f"parts{n + 1 if n else ''}") for n in range(self._copies)]

    def _nan(self, total: Accumulator) -> ir.Var:
        return self._of(total.variable, "met_nan", ir.Scalar.BOOL)

    def _again(self, variables: Sequence[ir.Var], trip: ir.Expr) -> ir.Body:
        """Scalar code for what one trip does to these variables."""
        body = _leading_to(variables, _pure(trips_at(self._loop, [trip])))
        temporaries = (v for v in assigned(body).values() if v not in variables)
        return renamed(body, {v.name: self._names.variable(v.name, v.type) for v in temporaries})

    def _when(self, selection: Selection) -> ir.Var:
        return self._of(selection.payloads[0], "when", trip_number(self._loop, 0).type)

    def _scanned(self, scan: Accumulator) -> ir.Body:
        roles = ("terms", "before", "so_far")
        terms, before, so_far = (_vector(self._of(scan.variable, role)) for role in roles)
        combine, identity, type = scan.operator.combine, splat(scan.identity), terms.type
        return (
            ir.Assign(terms, ir.Call(f"scan_{scan.operator.word}", (terms, identity), type)),
            ir.Assign(before, combine(so_far, ir.Call("shifted_up", (terms, identity), type))),
            ir.Assign(so_far, combine(so_far, ir.Call("last_in_all", (terms,), type))),
        )

    def _winner(self, selection: Selection) -> ir.Body:
        """Where no trip has won, every lane still holds the values from before the loop."""
        when = _vector(self._when(selection))
        type = scalar_of(when.type)
        rivals: ir.Expr = when
        if key := selection.key:
            keys = _vector(self._of(key.variable, "lanes"))
            best = splat(ir.Call(f"reduce_{key.operator.word}", (keys,), key.type))
            loses = splat(trip_number(self._loop, -1 if selection.last_wins else type.limits[1]))
            rivals = ir.Select(ir.Binary("==", keys, best), when, loses)
        trip = ir.Call("reduce_max" if selection.last_wins else "reduce_min", (rivals,), type)
        if key and selection.is_guarded:
            won = self._names.variable("winner", type)
            is_trip = (
                ir.Binary("!=", won, trip_number(self._loop, n)) for n in (-1, type.limits[1])
            )
            again = self._again((key.variable, *selection.payloads), won)
            return ir.Assign(won, trip), ir.If(all_of(is_trip), again)
        lane = self._names.variable("winner", ir.Scalar.I32)
        found = ir.Call("first_set", (ir.Binary("==", when, splat(trip)),), lane.type)
        taken = (ir.Assign(v, _lane(self._of(v, "lanes"), lane)) for v in _chosen(selection))
        return ir.Assign(lane, found), *taken


def _chosen(selection: Selection) -> tuple[ir.Var, ...]:
    """The variables of which each lane has its own."""
    payloads = () if selection.is_guarded else selection.payloads
    return (selection.key.variable, *payloads) if selection.key else payloads


def _vector(variable: ir.Var) -> ir.Var:
    return ir.Var(variable.name, ir.Vector(scalar_of(variable.type)))


def _lane(variable: ir.Var, lane: ir.Expr) -> ir.Expr:
    return ir.Call("lane", (_vector(variable), lane), variable.type)


def _pure(body: ir.Body) -> ir.Body:
    return rewrite_statements(body, lambda stmt: () if isinstance(stmt, _Effect) else (stmt,))


def _leading_to(variables: Sequence[ir.Var], body: ir.Body) -> ir.Body:
    """Only its effects, and what decides the values of these variables at its end."""
    uses = tuple(ir.Store("", integer(0), variable) for variable in variables)
    pruned = without_dead_code(body + uses)
    return pruned[: len(pruned) - len(uses)]
