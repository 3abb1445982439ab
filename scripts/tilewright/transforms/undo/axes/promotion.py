"""Makes one more axis of a serial loop that is a work-item's whole work.

    for i < N { d[i] = 1; for j < N - 1 - i { c[i, i + 1 + j] = f(i, i + 1 + j) } }
becomes
    for i < N { for j < N { if (j == i) d[i] = 1;  if (j > i) c[i, j] = f(i, j) } }

Work-items don't race, so only the trips of one need a proof that they are independent. The axis
counts in the way that makes subscripts simplest, and a bound that moves becomes a guard.
"""

from collections.abc import Set
from dataclasses import replace
from functools import reduce
from itertools import chain, product

from tilewright import ir
from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.dependence import dependence_distances, has_independent_trips
from tilewright.analysis.effects import (
    assigned,
    depends_only_on,
    has_loop,
    touched_arrays,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polyhedra import domain, footprint
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import at_least_zero
from tilewright.ir.build import all_of, guarded, wide
from tilewright.ir.walk import contains, loops_in
from tilewright.transforms.nests import (
    counting,
    nested,
    perfect_nest,
    reindex,
    trips_at,
)
from tilewright.transforms.normalise.registers import keep_in_registers
from tilewright.transforms.normalise.scalars import without_own_arrays
from tilewright.transforms.simplify.propagation import Knowledge, Simplifier, simplify
from tilewright.transforms.undo.axes.gathering import gathered
from tilewright.transforms.undo.axes.rotation import without_rotation


def promoted(kernel: ir.Kernel) -> ir.Kernel | None:
    """None if there is no such loop."""
    plain = without_own_arrays(kernel)
    if not plain or contains(plain.body, ir.Atomic | ir.Report | ir.Leave):
        return None  # The order of a work-item's atomics may show in a sum.
    axes, body = perfect_nest(plain.body, ir.Binding.ITEMS)
    before, edge, body = _inside_edge_tests(body, {axis.counter.name for axis in axes})
    known = reduce(Knowledge.inside, axes, Knowledge()).assuming(edge)
    body = before + body
    for work in chain([body], ((loop,) for loop in gathered(body))):
        if axis := _axis_for(work, known):
            place = _place_among(axes, axis)
            body = nested([*axes[:place], axis, *axes[place:]], guarded(edge, axis.body))
            return keep_in_registers(simplify(replace(plain, body=body)))
    return None


def _axis_for(work: ir.Body, known: Knowledge) -> ir.For | None:
    places, facts = [place for place, stmt in enumerate(work) if has_loop((stmt,))], known.facts
    if len(places) != 1 or not isinstance(loop := work[places[0]], ir.For):
        return None
    if not all(atom in facts.atoms for atom in facts.polynomial(loop.count).moving):
        return None
    before = work[: places[0]]
    if not (parts := without_rotation(before, loop, work[places[0] + 1 :], facts)):
        return None
    loop, after = parts
    work = _from_own_origin(Simplifier().block((*before, loop, *after), known)[0], facts)
    if not written_arrays(loop.body) or not _may_run_apart(work, facts):
        return None
    return _as_axis(before, loop, after, facts)


def _inside_edge_tests(body: ir.Body, axes: Set[str]) -> tuple[ir.Body, ir.Expr, ir.Body]:
    """The assignments before the tests of a work-item's place, those tests, and what they guard."""
    match body:
        case (*before, ir.If(test, then, ())) if (
            depends_only_on(test, axes)
            and has_loop(then)
            and all(isinstance(stmt, ir.Assign) for stmt in before)
        ):
            more, inner, work = _inside_edge_tests(then, axes)
            return (*before, *more), all_of([test, inner]), work
    return (), ir.TRUE, body


def _from_own_origin(work: ir.Body, facts: Facts) -> ir.Body:
    """Counts each written array from the work-item's own place, which its trips have in common."""
    stores = (access for access in accesses(work, facts) if access.kind == "store")
    origins = {
        store.array: store.form.without(*(a for a in store.form.moving if a not in facts.atoms))
        for store in stores
    }
    return reindex(work, origins, lambda array, index: wide("-", index, sum_of(origins[array])))


def _may_run_apart(work: ir.Body, facts: Facts) -> bool:
    """Whether the trips of its one loop are independent, of each other and of the rest.

    Each trip will repeat the assignments around the loop, and one more will make the stores.
    """
    if not (loop := next((stmt for stmt in work if isinstance(stmt, ir.For)), None)):
        return False
    around = tuple(stmt for stmt in work if stmt is not loop)
    written = written_arrays(work)
    for one in ((stmt,) for stmt in around):
        if assigned(one) and not written.isdisjoint(touched_arrays(one)):
            return False
    counters = {each.counter.name for each in loops_in((loop,))}

    def never_meet(one: Access, other: Access) -> bool:
        if not all(a in each.facts.atoms for each in (one, other) for a in each.form.moving):
            return False
        return dependence_distances([one], [other], loop.counter, counters) is None

    return has_independent_trips(loop, facts) and all(
        never_meet(one, other)
        for one, other in product(accesses(around, facts), accesses((loop,), facts))
        if one.array == other.array and "store" in (one.kind, other.kind)
    )


def _as_axis(before: ir.Body, loop: ir.For, after: ir.Body, facts: Facts) -> ir.For | None:
    """What is stored outside the loop gets a work-item of its own, as if it were trip -1."""
    count = facts.polynomial(loop.count)
    extra = int(bool(written_arrays(before + after)))
    if extra and not facts.ensures(count):
        return None
    place = _simplest_count(loop, facts)
    sign, shift = place.coefficient(loop.counter), place.without(loop.counter)
    inside = facts.inside(replace(loop, count=sum_of(count + extra)))
    place -= sign * extra
    if count.moving:
        span = footprint(place, domain([place], inside))
    else:
        span = (-ONE * extra, count - 1) if sign > 0 else (-count + 1, ONE * extra)
    if not span or (length := span[1] - span[0] + 1).example < 1:
        return None
    axis = counting(loop.counter.name, length, replace(loop, binding=ir.Binding.ITEMS, unroll=1))
    trip = (Polynomial.of(axis.counter) + span[0] - shift) * sign
    runs = all_of([at_least_zero(trip), at_least_zero(count - 1 - trip)])
    is_extra = all_of([at_least_zero(trip + 1), at_least_zero(-trip - 1)])
    work = trips_at(loop, [sum_of(trip)])
    if not extra:
        return replace(axis, body=guarded(runs, before + work))
    shared = tuple(stmt for stmt in before if assigned((stmt,)))
    return replace(axis, body=guarded(is_extra, before + after) + guarded(runs, shared + work))


def _simplest_count(loop: ir.For, facts: Facts) -> Polynomial:
    """The counter, up or down and perhaps from an axis on, so that indices have fewest terms."""
    own = Polynomial.of(loop.counter)
    forms = [access.form for access in accesses((loop,), facts)]
    choices = [own, -own]
    for atom in facts.polynomial(loop.count).moving:
        choices += (own + Polynomial.of(atom), Polynomial.of(atom) - own)

    def clutter(place: Polynomial) -> tuple[int, int]:
        trip = (own - place.without(loop.counter)) * place.coefficient(loop.counter)
        moved = [form.without(loop.counter) + form.stride(loop.counter) * trip for form in forms]
        falling = sum(c < 0 for form in moved for c in form.stride(loop.counter).terms.values())
        falling += sum(form.stride(loop.counter).constant < 0 for form in moved)
        return sum(len(form.stride(a).products()) for form in moved for a in form.moving), falling

    return min(choices, key=clutter)


def _place_among(axes: list[ir.For], new: ir.For) -> int:
    """As in the array that the loop writes, the axis with the shortest stride comes last."""
    stores = (a for a in accesses(nested([*axes, new], new.body)) if a.kind == "store")
    form = max(stores, key=lambda store: new.counter in store.form.atoms).form

    def stride(axis: ir.For) -> int:
        step = form.stride(axis.counter)
        return 0 if step.moving else abs(step.example)

    return next((n for n, axis in enumerate(axes) if 0 < stride(axis) < stride(new)), len(axes))
