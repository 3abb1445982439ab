"""A reduction in two forms. The first fuses with other nests, and the second is quick to run.

    for y, x { atomic total[0] += a[w * y + x] }
and
    for y { sum = 0;  for x { sum += a[w * y + x] }  if (sum != 0) atomic total[0] += sum }
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.carried.operators import OPERATORS, Operator
from tilewright.analysis.carried.reductions import carried_by
from tilewright.analysis.dependence import are_independent
from tilewright.analysis.effects import (
    assigned,
    depends_only_on,
    exposed,
    is_invariant,
    read_arrays,
    written_arrays,
)
from tilewright.analysis.indices.facts import regular_trips
from tilewright.analysis.indices.polynomial import Polynomial, factors
from tilewright.analysis.safety import may_fault
from tilewright.ir.build import Names, all_of, conjuncts, element_of, guarded, negation
from tilewright.ir.walk import bodies_of, expressions, rewrite_each, statements, substitute
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.split import split
from tilewright.transforms.nests import facts_inside, nested, regular_count
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.programs.common.plain import MOST_AXES, in_rows, parts_of
from tilewright.transforms.programs.common.touches import never_meet, own_variables, touches
from tilewright.transforms.simplify.propagation import folded, simplify
from tilewright.transforms.undo.guards import values_after
from tilewright.transforms.undo.merging import with_axes_merged

_OPERATORS = {
    word: OPERATORS[name]
    for word, name in zip(
        ("add", "min", "max", "and", "or", "xor"), ("+", "min", "max", "&", "|", "^"), strict=True
    )
}
SHORTEST_ROW, RUN = 64, 4096  # work-items that share a total: at least, and where there are no rows


def _operator(stmt: ir.Stmt, relaxed: bool) -> Operator | None:
    """That of an atomic whose terms may be combined beforehand."""
    if not isinstance(stmt, ir.Atomic) or stmt.result or stmt.op not in _OPERATORS:
        return None
    type = element_of(stmt).type
    if type.is_storage or (type.is_float and not (relaxed and stmt.op == "add")):
        return None
    return _OPERATORS[stmt.op]


def totals_in(nest: ir.Kernel, relaxed: bool) -> dict[ir.Load, Operator]:
    """The elements to which all work-items add, and that nothing else in the nest touches."""
    own, found = own_variables(nest), {}
    for stmt in statements(parts_of(nest)[1]):
        if not (operator := _operator(stmt, relaxed)):
            continue
        assert isinstance(stmt, ir.Atomic)
        group = touches(nest, {stmt.array})
        alike = [
            it
            for it in group
            if not it.is_load
            and _operator(it.statement, relaxed) == operator
            and isinstance(it.statement, ir.Atomic)
            and (it.statement.index, it.statement.scope) == (stmt.index, stmt.scope)
        ]
        others = [it.form for it in group if not any(it is each for each in alike)]
        is_alone = all(never_meet(alike[0].form, form, own) for form in others)
        if is_invariant(stmt.index, own) and is_alone:
            found[element_of(stmt)] = operator
    return found


def with_terms_apart(nest: ir.Kernel, relaxed: bool) -> ir.Kernel:
    """Makes work-items of the trips whose terms a work-item adds up for an atomic."""
    apart = nest
    while wider := _promoted(apart, relaxed):
        apart = wider
    if apart is nest:
        return nest
    apart = _without_idle_items(with_axes_merged(tighten_loops(simplify(apart))), relaxed)
    if len(parts_of(apart)[0]) > MOST_AXES:
        raise Illegal(f"the blocks and threads of `{nest.name}` don't make one plain grid")
    return apart


def _without_idle_items(nest: ir.Kernel, relaxed: bool) -> ir.Kernel:
    """Threads beyond the edge only gave a neutral term to their block's tree."""
    axes, body = parts_of(nest)
    counters, facts = {axis.counter.name for axis in axes}, facts_inside(axes)
    choices = (
        it for it in (*statements(body), *expressions(body)) if isinstance(it, ir.If | ir.Select)
    )
    sides = (side for it in choices for side in (it.condition, negation(it.condition)))
    tests = dict.fromkeys(test for side in sides for test in conjuncts(side))

    def is_needed(test: ir.Expr) -> bool:
        if not depends_only_on(test, counters) or may_fault(test, facts, {}):
            return False
        beyond, work = facts.assuming(negation(test)), list[ir.Stmt]()
        for stmt in folded(body, beyond):
            if isinstance(stmt, ir.Assign):
                work.append(stmt)
            elif isinstance(stmt, ir.Atomic) and (operator := _operator(stmt, relaxed)):
                term = ir.Assign(ir.Var("", stmt.value.type), stmt.value)
                value = values_after((*work, term), beyond, relaxed)[""]
                if value != operator.identity(element_of(stmt).type):
                    return False
            else:
                return False
        return True

    body = guarded(all_of(filter(is_needed, tests)), body)
    smaller = tighten_loops(simplify(replace(nest, body=nested(axes, body))))
    is_same = [axis.count for axis in parts_of(smaller)[0]] == [axis.count for axis in axes]
    return smaller if is_same else _without_idle_items(smaller, relaxed)


def _promoted(nest: ir.Kernel, relaxed: bool) -> ir.Kernel | None:
    axes, body = parts_of(nest)
    place = next((n for n, stmt in enumerate(body) if not isinstance(stmt, ir.Assign)), len(body))
    before, after = body[:place], body[place + 1 :]
    loop: ir.For | None
    match body[place : place + 1]:
        case (ir.For() as loop,) if regular_trips(loop) is not None:
            inner = loop.body
        case (ir.If(test, inner, ()),) if is_invariant(test, assigned(body).keys()):
            loop = None
        case _:
            return None
    totals = _handed_in(before, inner, after, totals_in(nest, relaxed))
    if totals is None or nest.buffers_in(ir.Space.PRIVATE):
        return None
    if not loop:
        return replace(nest, body=nested(axes, guarded(test, before + inner + after)))
    written = written_arrays(inner)
    everything = list(accesses(nest.body))
    groups = ([a for a in everything if a.array == name and loop in a.loops] for name in written)
    if written & read_arrays(before) or not all(are_independent(it, loop) for it in groups):
        return None
    atomics = (stmt for stmt in statements(inner) if isinstance(stmt, ir.Atomic))
    if not relaxed and any(element_of(atomic).type.is_float for atomic in atomics):
        return None
    axis = replace(loop, binding=ir.Binding.ITEMS, unroll=1)
    if len(inner) == 1 and isinstance(inner[0], ir.If | ir.For):
        return replace(nest, body=nested([*axes, axis], before + inner + after))
    plain = tuple(it for stmt in after for it in (stmt.then if isinstance(stmt, ir.If) else [stmt]))
    return replace(nest, body=nested([*axes, axis], before + inner + plain))


def _handed_in(
    before: ir.Body, inner: ir.Body, after: ir.Body, totals: dict[ir.Load, Operator]
) -> list[ir.Atomic] | None:
    """The atomics of `after`, if each takes a total that starts neutral and grows in `inner`."""
    carried = carried_by(_one_trip(inner), exposed(after))
    if not carried or carried.selections:
        return None
    starts = {s.target: s.value for s in before if isinstance(s, ir.Assign)}
    sums = {it.variable: it for it in carried.accumulators}
    if any(it.is_scan or starts.get(it.variable) != it.identity for it in sums.values()):
        return None
    values: dict[str, ir.Expr] = {}
    found = []
    for stmt in after:
        match stmt:
            case ir.Assign(target, ir.Var() as value) if target not in sums:
                values[target.name] = substitute(value, values)
                continue
            case ir.If(ir.Binary("!=", value, neutral), (ir.Atomic() as atomic,), ()):
                operator = totals.get(element_of(atomic))
                if not operator or neutral != operator.identity(element_of(atomic).type):
                    return None
                stmt = atomic if atomic.value == value else stmt
        if not isinstance(stmt, ir.Atomic):
            return None
        term = substitute(stmt.value, values)
        total = sums.get(term) if isinstance(term, ir.Var) else None
        if not total or totals.get(element_of(stmt)) != total.operator:
            return None
        found.append(stmt)
    return found or None


def _one_trip(body: ir.Body) -> ir.Body:
    """Inside the plain loops and edge tests that hold all of it."""
    match body:
        case (ir.For() as loop,) if regular_trips(loop) is not None:
            return _one_trip(loop.body)
        case (ir.If(test, then, ()),) if is_invariant(test, assigned(then).keys()):
            return _one_trip(then)
    return body


def with_row_totals(nest: ir.Kernel, relaxed: bool) -> ir.Kernel:
    """Each row of work-items becomes one, with one atomic for each total."""
    axes, body = parts_of(nest)
    totals = totals_in(nest, relaxed)
    if not totals or regular_count(axes[-1]).example < 2 or _trips_in(body) >= RUN:
        return nest
    nest = _in_runs(nest) if len(axes) == 1 else nest
    names = Names(nest)
    (*outer, row), body = parts_of(nest)
    sums = {element: names.variable(f"{element.array}_part", element.type) for element in totals}
    last: dict[ir.Load, ir.Atomic] = {}

    def added(stmt: ir.Atomic) -> ir.Body:
        if (element := element_of(stmt)) not in totals:
            return (stmt,)
        last[element] = replace(stmt, value=sums[element])
        value = totals[element].combine(sums[element], stmt.value)
        return (ir.Assign(sums[element], value, position=stmt.position),)

    row = replace(row, binding=ir.Binding.SERIAL, body=rewrite_each(ir.Atomic, body, added))
    neutral = {element: operator.identity(element.type) for element, operator in totals.items()}
    start = (ir.Assign(sums[element], neutral[element]) for element in totals)
    # A row in which no work-item adds anything must not touch the total.
    finish = (ir.If(ir.Binary("!=", sums[it], neutral[it]), (last[it],)) for it in totals)
    return replace(nest, body=nested(outer, (*start, row, *finish)))


def _in_runs(nest: ir.Kernel) -> ir.Kernel:
    """A count such as `w * h` has rows of its own. A work-item with loops counts as several."""
    (axis,), body = parts_of(nest)
    count, most = regular_count(axis), max(RUN // _trips_in(body), 1)
    sizes = [Polynomial.of(it) for monomial in count.terms for it in factors(monomial)]
    lengths = [it for it in sizes if SHORTEST_ROW <= it.example <= 4 * most]
    lengths += [Polynomial.of(n) for n in range(most, most // 8, -64) if not count.content % n]
    for length in lengths:
        if (rows := in_rows(nest, [length])) is not nest:
            return rows
    return simplify(split(nest, axis.counter.name, most, Names(nest).fresh("run")))


def _trips_in(body: ir.Body) -> int:
    """Of its longest nest of loops, at the configured sizes."""
    most = 1
    for stmt in body:
        trips = regular_trips(stmt) if isinstance(stmt, ir.For) else None
        inner = max(map(_trips_in, bodies_of(stmt)), default=1)
        most = max(most, inner * (trips.example if trips else 1))
    return most
