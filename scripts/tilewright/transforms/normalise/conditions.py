"""Gives an endless loop the test by which it is left as its condition, so that it can be counted.

`while (n--) f(n)` arrives as
    while (true) { old = n; n = old - 1; if (old == 0) break; f(n) }
and becomes
    while (n != 0) { old = n; n = old - 1; f(n) }  old = n; n = old - 1; break
"""

from dataclasses import dataclass, replace
from itertools import takewhile

from tilewright.analysis.effects import synchronises
from tilewright.ir import TRUE, Assign, Body, Expr, If, Kernel, Scope, While
from tilewright.ir.build import negation
from tilewright.ir.walk import rewrite_each
from tilewright.transforms.normalise.jumps import always_leaves, open_labels
from tilewright.transforms.normalise.trip_values import TripValues


@dataclass(frozen=True)
class Exit:
    """A loop's body, read as `before; if (!stays) leaving; after`."""

    before: Body
    stays: Expr
    leaving: Body
    after: Body


def with_conditions(kernel: Kernel) -> Kernel:
    return replace(kernel, body=rewrite_each(While, kernel.body, _tested_first))


def final_exit(loop: While) -> Exit | None:
    """The test of a `do` loop."""
    found = _exit_at(loop.body, len(loop.body) - 1) if loop.condition == TRUE else None
    return found if found and not found.after else None


def _tested_first(stmt: While) -> Body:
    found = _first_exit(stmt.body) if stmt.condition == TRUE else None
    # A `do` loop would lose its last trip to the copy of `before`.
    if not found or not found.after or not (stays := TripValues(found.before).of(found.stays)):
        return (stmt,)
    loop = replace(stmt, condition=stays, body=found.before + found.after)
    return (loop, *found.before, *found.leaving)


def _first_exit(body: Body) -> Exit | None:
    """One that only assignments come before."""
    before = tuple(takewhile(lambda stmt: isinstance(stmt, Assign), body))
    match body[len(before) :]:
        case (Scope() as scope, *rest):  # that of `continue`
            found = _first_exit(scope.body)
            if not found or scope.label in open_labels(found.leaving):
                return None
            after = (replace(scope, body=found.after), *rest)
            return replace(found, before=before + found.before, after=after)
    return _exit_at(body, len(before))


def _exit_at(body: Body, place: int) -> Exit | None:
    match body[place:]:
        case (If(condition, then, otherwise), *rest):
            sides = (negation(condition), then, otherwise), (condition, otherwise, then)
            for stays, leaving, staying in sides:
                # After the loop, work-items that left in different trips would share a barrier.
                if always_leaves(leaving) and not synchronises(leaving):
                    return Exit(body[:place], stays, leaving, (*staying, *rest))
    return None
