"""Joins two loops whose counters only ever appear as one number.

    for tile < N, i < 16 { f(16 * tile + i) }     becomes     for i < 16 * N { f(i) }

That turns blocks and threads back into the axes of a grid, and a loop over tiles with the loop
within a tile into one. Serial loops keep the order of their trips, unless those are independent.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import permutations

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.dependence import has_independent_trips
from tilewright.analysis.effects import arrays_in, assigned, is_invariant, used, variables_in
from tilewright.analysis.indices.facts import Facts, is_integer, regular_trips
from tilewright.analysis.indices.polynomial import ONE
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.build import conjuncts, guarded, wide
from tilewright.ir.walk import contains, rewrite_expressions
from tilewright.transforms.nests import (
    facts_inside,
    nested,
    perfect_nest,
    rewrite_knowing,
    trips_at,
)
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.simplify.propagation import Knowledge, Simplifier


def with_axes_merged(kernel: ir.Kernel) -> ir.Kernel:
    while merged := next(_with_one_pair_merged(kernel), None):
        kernel = tighten_loops(merged)
    return kernel


def _with_one_pair_merged(kernel: ir.Kernel) -> Iterator[ir.Kernel]:
    axes, body = perfect_nest(kernel.body, ir.Binding.ITEMS)
    for axis in axes if len(axes) > 1 else ():
        if axis.fixed_trips == 1:
            others = [other for other in axes if other is not axis]
            yield replace(kernel, body=nested(others, trips_at(replace(axis, body=body), [_ZERO])))
    yield from _pairs(kernel, axes, body, axes)
    has_own_arrays = any(buffer.space is ir.Space.PRIVATE for buffer in kernel.buffers)
    loop = _whole_work(body)
    if loop and regular_trips(loop) is not None and not has_own_arrays:
        is_free = has_independent_trips(loop, facts_inside(axes)) and not contains(body, ir.Atomic)
        wider = replace(loop, binding=ir.Binding.ITEMS, unroll=1)
        yield from _pairs(kernel, [*axes, wider], loop.body, [wider] * is_free)


_ZERO = ir.Const(0, ir.Scalar.I32)


def _whole_work(body: ir.Body) -> ir.For | None:
    match body:
        case (ir.For() as loop,):
            return loop
        case (ir.If(test, then, ()),) if not arrays_in(test) and (inner := _whole_work(then)):
            is_steady = variables_in(test).isdisjoint(assigned(then))
            return replace(inner, body=guarded(test, inner.body)) if is_steady else None
    return None


def _pairs(
    kernel: ir.Kernel, axes: list[ir.For], body: ir.Body, wanted: list[ir.For]
) -> Iterator[ir.Kernel]:
    for outer, inner in permutations(axes, 2):
        if not any(each is outer or each is inner for each in wanted):
            continue
        others = [each for each in axes if each is not outer and each is not inner]
        if joined := _joined(outer, replace(inner, body=body), facts_inside(others)):
            place = next(n for n, each in enumerate(axes) if each is inner)
            before = [each for each in axes[:place] if each is not outer]
            loops = [*before, joined, *others[len(before) :]]
            yield replace(kernel, body=nested(loops, joined.body))


def _joined(outer: ir.For, inner: ir.For, facts: Facts) -> ir.For | None:
    length = regular_trips(inner)
    if length is None or outer.proceed != ir.TRUE or not facts.ensures(length):
        return None
    forms = [access.form for access in accesses((replace(outer, body=(inner,)),), facts)]
    if any(form.stride(outer.counter) != form.stride(inner.counter) * length for form in forms):
        return None
    total = facts.polynomial(outer.count) * length
    if total.degree > 1 and total.moving:
        return None
    counter = ir.Var(inner.counter.name, facts.index_type(total))
    body = trips_at(inner, [wide("-", counter, wide("*", outer.counter, inner.count))])
    body = rewrite_expressions(body, partial(_cancelled, outer.counter))
    whole = replace(inner, counter=counter, count=sum_of(total), body=body)
    counters = frozenset(atom.name for atom in facts.atoms if isinstance(atom, ir.Var))
    known = Knowledge(facts, counters=counters).inside(outer)
    match Simplifier().block((whole,), known)[0]:
        case (ir.For() as loop,) if outer.counter.name not in used(loop.body):
            return loop
    return None


def _cancelled(counter: ir.Var, expr: ir.Expr) -> ir.Expr:
    """`i - 16 * tile < n - 16 * tile` is `i - n < 0`."""
    match expr:
        case ir.Binary(op, left, right) if op in ir.COMPARISONS and is_integer(left):
            is_narrow = left.type is not ir.Scalar.U64
            if is_narrow and counter.name in variables_in(left) & variables_in(right):
                return wide(op, wide("-", left, right), 0)
    return expr


def with_serial_loops_merged(kernel: ir.Kernel) -> ir.Kernel:
    def rule(stmt: ir.Stmt, facts: Facts) -> ir.Body | None:
        match stmt:
            case ir.For(body=(ir.For() as inner,)) if not stmt.binding.is_parallel:
                joined = _joined(stmt, _with_fixed_count(inner, facts.inside(stmt)), facts)
                return (joined,) if joined else None
        return None

    while (merged := rewrite_knowing(kernel, rule)) != kernel:
        kernel = tighten_loops(merged)
    return kernel


def _with_fixed_count(loop: ir.For, facts: Facts) -> ir.For:
    """`i < min(16, left)` and `i < 16 && i < left` both are `for i < 16 { if (i < left) }`."""
    count = loop.count.operand if isinstance(loop.count, ir.Cast) else loop.count
    match count:
        case ir.Call("min", sides) if facts.range(count) == facts.range(loop.count):
            most, left = sides if isinstance(sides[0], ir.Const) else sides[::-1]
            loop = replace(loop, count=most, body=guarded(wide("<", loop.counter, left), loop.body))
    changing, inside = {loop.counter.name, *assigned(loop.body)}, facts.inside(loop)

    def fails_for_good(test: ir.Expr) -> bool:
        forms = inside.inequalities(test)
        others = (atom for form in forms for atom in form.without(loop.counter).atoms)
        is_falling = [form.stride(loop.counter) for form in forms] == [-ONE]
        return is_falling and all(is_invariant(atom, changing) for atom in others)

    if not all(map(fails_for_good, conjuncts(loop.proceed))):
        return loop
    return replace(loop, proceed=ir.TRUE, body=guarded(loop.proceed, loop.body))
