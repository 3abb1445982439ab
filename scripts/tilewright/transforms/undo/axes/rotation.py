"""Replaces variables that only hold what earlier trips have loaded by those loads.

    here = a[0]; for z { below = here; here = a[z + 1]; f(below, here) }
becomes
    for z { below = a[z]; here = a[z + 1]; f(below, here) }

A trip starts with what the trip before it left, and that one with what its predecessor left. Where
this chain ends, the variable is a function of the counter, and the trips no longer need each other.
"""

from collections.abc import Mapping, Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned, exposed, variables_in, written_arrays
from tilewright.analysis.indices.facts import Facts
from tilewright.ir.build import cast, integer, wide
from tilewright.ir.walk import subexpressions, substitute
from tilewright.transforms.simplify.fold import fold

MAX_NODES = 400  # of a value that each trip works out anew

Values = Mapping[str, ir.Expr | None]  # None stands for one that is not known


def without_rotation(
    before: ir.Body, loop: ir.For, after: ir.Body, facts: Facts, *, partly: bool = False
) -> tuple[ir.For, ir.Body] | None:
    """The loop and what follows it, neither of which needs a variable from an earlier trip.

    These three are all that a work-item does. With `partly`, sums and the like may stay.
    """
    variables, written = assigned(loop.body), written_arrays((*before, loop, *after))
    entering, leaving = exposed(loop.body), exposed(after)
    carried = {name: it for name, it in variables.items() if name in entering | leaving}
    changing = assigned((*before, loop)).keys()
    initial, last = (_values_after(body, {}, written) for body in (before, loop.body))
    while partly and (sums := _unknown(carried, last, variables.keys())):
        carried = {name: it for name, it in carried.items() if name not in sums}
    first = {name: value for name in carried if (value := initial.get(name))}
    if len(first) < len(carried) or any(changing & variables_in(it) for it in first.values()):
        return None
    # What follows the loop begins like one more trip.
    longer = replace(loop, count=wide("+", loop.count, 1))
    inside, beyond = (
        _History(loop.counter, facts.inside(it), first, last) for it in (loop, longer)
    )
    starts = [(it, inside.at_start(name, 0)) for name, it in carried.items() if name in entering]
    ends = [(it, beyond.at_start(name, 0)) for name, it in carried.items() if name in leaving]
    if not all(value for _, value in starts + ends):
        return None
    if ends and not facts.ensures(facts.polynomial(loop.count)):
        return None
    head = (ir.Assign(it, value) for it, value in starts if value)
    tail = (ir.Assign(it, beyond.at_trip(value, loop.count)) for it, value in ends if value)
    return replace(loop, body=(*head, *loop.body)), (*tail, *after)


def _unknown(carried: Mapping[str, ir.Var], last: Values, changed: Set[str]) -> set[str]:
    lost = changed - carried.keys()
    return {name for name in carried if not (value := last[name]) or lost & variables_in(value)}


class _History:
    def __init__(
        self, counter: ir.Var, facts: Facts, first: Mapping[str, ir.Expr], last: Values
    ) -> None:
        self.counter, self.facts, self.first, self.last = counter, facts, first, last
        self._known: dict[tuple[str, int], ir.Expr | None] = {}

    def at_start(self, name: str, ago: int) -> ir.Expr | None:
        """What a variable held as the trip began that was `ago` trips before this one."""
        if (name, ago) not in self._known:
            self._known[name, ago] = self._derived(name, ago)
        return self._known[name, ago]

    def _derived(self, name: str, ago: int) -> ir.Expr | None:
        if ago >= len(self.first) or not (left := self.last[name]):
            return None
        is_later = wide(">", self.counter, ago)
        left = fold(self._moved(left, -ago - 1), self.facts.assuming(is_later))
        inputs = {n: self.at_start(n, ago + 1) for n in variables_in(left) if n in self.first}
        if not (value := _within_reach(left, inputs)):
            return None
        # The first trip often starts with what a neighbouring trip's formula gives.
        first = fold(self.first[name], self.facts)
        for trips in (0, 1, 2):
            if fold(self.at_trip(value, integer(ago + trips)), self.facts) == first:
                return ir.Select(is_later, value, self._moved(value, trips)) if trips else value
        return ir.Select(is_later, value, first)

    def _moved(self, value: ir.Expr, trips: int) -> ir.Expr:
        return self.at_trip(value, wide("+", self.counter, trips))

    def at_trip(self, value: ir.Expr, trip: ir.Expr) -> ir.Expr:
        return substitute(value, {self.counter.name: cast(trip, self.counter.type)})


def _values_after(body: ir.Body, before: Values, written: Set[str]) -> Values:
    """What each variable holds, in terms of what the variables held at the very start."""
    values = dict(before)

    def known(expr: ir.Expr) -> ir.Expr | None:
        return _within_reach(expr, values) if written.isdisjoint(arrays_in(expr)) else None

    for stmt in body:
        if isinstance(stmt, ir.Assign):
            values[stmt.target.name] = known(stmt.value)
        elif isinstance(stmt, ir.If) and (test := known(stmt.condition)):
            sides = [_values_after(side, values, written) for side in (stmt.then, stmt.otherwise)]
            for name, variable in assigned((stmt,)).items():
                then, otherwise = (side.get(name, variable) for side in sides)
                values[name] = then and otherwise and ir.Select(test, then, otherwise)
        else:
            values |= dict.fromkeys(assigned((stmt,)))
    return values


def _within_reach(expr: ir.Expr, values: Values) -> ir.Expr | None:
    """`expr` with these values, if they are known and it stays small."""
    needed = {name: values[name] for name in variables_in(expr) if name in values}
    known = {name: value for name, value in needed.items() if value}
    if len(known) < len(needed):
        return None
    expr = substitute(expr, known)
    return expr if len(list(subexpressions(expr))) <= MAX_NODES else None
