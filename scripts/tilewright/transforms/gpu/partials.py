"""What each thread of a shared loop keeps in place of the variables that the loop carries.

    for j { if (x[j] < best) { best = x[j]; at = j } }
leaves in each thread the best of its own trips, and the trip that gave it. Two are merged by
    if (other_best < best || (other_best == best && other_when < when)) take the other's

So ties go to the same trip as in the serial loop.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tilewright.analysis.carried.operators import extreme
from tilewright.analysis.carried.reductions import Accumulator, Carried, Selection
from tilewright.ir import Assign, Binary, Body, Expr, For, If, Var
from tilewright.ir.build import Names, all_of, any_of
from tilewright.transforms.nests import renamed
from tilewright.transforms.selections import noting_when, trip_number


@dataclass(frozen=True)
class Partial:
    """One thread's share of a result."""

    variables: tuple[Var, ...]
    start: Body
    merge: Callable[[Sequence[Expr]], Body]  # takes in another thread's `variables`
    finish: Body = ()  # once all are merged


def with_partials(loop: For, carried: Carried, names: Names) -> tuple[Body, list[Partial]]:
    """The loop's body as it works on them. `carried` must have no scan."""
    body, partials = loop.body, []
    for selection in carried.selections:
        when = names.variable(f"{selection.payloads[0].name}_when", trip_number(loop, 0).type)
        body = noting_when(body, loop, selection.payloads[0], when, names)
        partials.append(_of_selection(selection, when, trip_number(loop, -1)))
    for total in carried.accumulators:
        part = names.variable(f"{total.variable.name}_part", total.type)
        body = renamed(body, {total.variable.name: part})
        partials.append(_of_accumulator(total, part))
    return body, partials


def _of_accumulator(accumulator: Accumulator, part: Var) -> Partial:
    total, operator = accumulator.variable, accumulator.operator
    return Partial(
        (part,),
        (Assign(part, total if operator.is_idempotent else accumulator.identity),),
        lambda other: (Assign(part, operator.combine(part, other[0])),),
        (Assign(total, part if operator.is_idempotent else operator.combine(total, part)),),
    )


def _of_selection(selection: Selection, when: Var, never: Expr) -> Partial:
    """A thread in which no trip has won still holds the values from before the loop."""
    key = selection.key
    variables = (when, *([key.variable] if key else []), *selection.payloads)

    def merge(other: Sequence[Expr]) -> Body:
        wins: Expr = Binary(">" if selection.last_wins else "<", other[0], when)
        if key:
            order = "<" if key.operator is extreme(key.type, least=True) else ">"
            better, equal = (Binary(op, other[1], key.variable) for op in (order, "=="))
            wins = any_of([better, all_of([equal, wins])])
        return (If(wins, tuple(map(Assign, variables, other))),)

    return Partial(variables, (Assign(when, never),), merge)
