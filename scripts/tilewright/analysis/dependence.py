"""Whether the trips of a serial loop may run in another order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from itertools import combinations_with_replacement
from math import inf

from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    exposed,
    is_ordered,
    surely_assigned,
    synchronises,
    target_of,
    touched_arrays,
    used,
    used_by,
    variables_in,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.lengths import highest
from tilewright.analysis.indices.polyhedra import distances, domain, footprint
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.subscripts import strides_of, subscripts
from tilewright.ir import (
    TRUE,
    Assign,
    Atomic,
    Binary,
    Body,
    Expr,
    For,
    Print,
    Report,
    Scalar,
    Stmt,
    Var,
    While,
)
from tilewright.ir.walk import bodies_of, contains, loops_in, rewrite, statements

_MOST_PATTERNS = 16  # of access to one array, each pair of which is a question for isl


def is_one_to_one(digits: Iterable[tuple[Polynomial | int, Polynomial | int]]) -> bool:
    """Whether sums of `stride * digit`, for (stride, digit count) pairs, are all different."""
    pairs = [(Polynomial.of(stride), Polynomial.of(count)) for stride, count in digits]
    pairs = [(s if s.example >= 0 else -s, count) for s, count in pairs if count != ONE]
    reach = Polynomial()
    for stride, count in sorted(pairs, key=lambda pair: pair[0].example):
        if not Facts().ensures(stride - reach - 1):
            return False
        reach += stride * (count - 1)
    return True


def has_independent_trips(loop: For, facts: Facts) -> bool:
    """The caller answers for variables that are read after the loop."""
    if loop.proceed != TRUE or is_ordered(loop.body) or contains(loop.body, Print):
        return False
    if exposed(loop.body) & assigned(loop.body).keys():
        return False
    written = written_arrays(loop.body)
    by_array = defaultdict(list)
    for access in accesses((loop,), facts):
        if access.array in written:
            by_array[access.array].append(access)
    return all(are_independent(group, loop) for group in by_array.values())


def are_independent(group: list[Access], loop: For) -> bool:
    """Whether the trips of `loop` may make these accesses to one array in any order."""
    return _commute(group) or _are_disjoint(group, loop)


def dependence_between(first: Body, second: Body) -> str:
    """Something that keeps two pieces of code from trading places; empty if nothing does."""
    if first and second and is_ordered(first + second):
        return "a barrier or fence"
    if first and second and contains(first + second, Report):
        return "`printf` or `assert`"
    for one, other in ((first, second), (second, first)):
        changed = assigned(one).keys() | written_arrays(one)
        if names := changed & (used(other) | assigned(other).keys() | touched_arrays(other)):
            return f"`{min(names)}`"
    return ""


def dependence_across(loop: For, at: int, facts: Facts) -> str:
    """Something that keeps the statements of `loop` before `at` and the rest from each having
    a loop of their own; empty if nothing does. The answer also holds for fusing such loops."""
    first, second = loop.body[:at], loop.body[at:]
    if is_ordered(loop.body):
        return "a barrier or fence"
    if contains(loop.body, Report):
        return "`printf` or `assert`"
    shared = assigned(first).keys() & (used(second) | assigned(second).keys())
    shared |= assigned(second).keys() & used(first)
    temporaries = surely_assigned(second) - exposed(first) - exposed(second)
    if names := shared - temporaries:
        return f"`{min(names)}`"
    everything = list(accesses((loop,), facts))
    for array in sorted(written_arrays(loop.body) & touched_arrays(first) & touched_arrays(second)):
        if not _are_disjoint([access for access in everything if access.array == array], loop):
            return f"`{array}`"
    return ""


def _atomic_operations(group: list[Access]) -> set[str | None]:
    """None stands for any access that sees the element's value or is not atomic."""
    return {
        a.statement.op
        if a.kind == "atomic" and isinstance(a.statement, Atomic) and not a.statement.result
        else None
        for a in group
    }


def only_adds(group: list[Access]) -> bool:
    return _atomic_operations(group) == {"add"}


def _commute(group: list[Access]) -> bool:
    kinds = _atomic_operations(group)
    return len(kinds) == 1 and kinds <= {"add", "min", "max", "and", "or", "xor"}


def _are_disjoint(group: list[Access], loop: For) -> bool:
    """Whether all that these accesses have in common lies within one trip of `loop`."""
    written = written_arrays(loop.body)
    changing = assigned(loop.body).keys() | {each.counter.name for each in loops_in((loop,))}
    alike: dict[object, list[Access]] = defaultdict(list)
    for access in group:
        counters = {each.counter for each in access.loops}
        for atom in set(access.form.moving) - counters:
            if changing & variables_in(atom) or written & arrays_in(atom):
                return False  # It may change from trip to trip.
        alike[access.form - access.form.constant, *map(id, access.loops)].append(access)
    if len(alike) > _MOST_PATTERNS:
        return False
    return all(
        dependence_distances(one, other, loop.counter, changing) in (None, (0, 0))
        for one, other in combinations_with_replacement(alike.values(), 2)
        if any(access.kind != "load" for access in (*one, *other))
    )


def dependence_distances(
    first: Sequence[Access], second: Sequence[Access], counter: Var, changing: Set[str]
) -> tuple[float, float] | None:
    """By how many trips one of `second` may follow one of `first` to the same element, if ever.

    Within each, indices differ only in their constants. `changing` may differ between the two.
    """
    one, trip, known = _instance(first, counter, changing, "")
    other, later, more = _instance(second, counter, changing, "'")
    gaps, strides = _gaps(other - one, strides_of([one, other]))
    known, reach = known + more, Polynomial()
    # Equal indices have equal subscripts only if none of them runs into the next row.
    for gap, stride, outer in zip(gaps[:0:-1], strides[:0:-1], strides[-2::-1], strict=True):
        if not (span := footprint(gap, known)):
            return -inf, inf
        reach += highest([span[1], -span[0]]) * stride
        if not Facts().ensures(outer - reach - 1):
            return -inf, inf
    return distances(later - trip, [*known, *gaps, *(-gap for gap in gaps)])


def _gaps(
    difference: Polynomial, strides: Sequence[Polynomial]
) -> tuple[list[Polynomial], list[Polynomial]]:
    """The subscripts that may differ, and their strides. A row may be `4 * (N / 4)` long."""
    *outer, last = subscripts(difference, strides)
    rows = [(gap, stride) for gap, stride in zip(outer, strides, strict=False) if gap.content]
    gaps = [gap // gap.content for gap, _ in rows]
    return [*gaps, last], [*(stride * gap.content for gap, stride in rows), ONE]


def _instance(
    group: Sequence[Access], counter: Var, changing: Set[str], mark: str
) -> tuple[Polynomial, Polynomial, list[Polynomial]]:
    """An index of any of them, its trip, and what is known of both, in unknowns of its own."""

    def marked(expr: Expr) -> Expr:
        if isinstance(expr, Var) and expr.name in changing:
            return Var(expr.name + mark, expr.type)
        return expr

    def own(form: Polynomial) -> Polynomial:
        for atom in form.moving:
            form = form.where(atom, Polynomial.of(rewrite(atom, marked)))
        return form

    offsets, form = [access.form.constant for access in group], group[0].form
    offset, trip = Polynomial.of(Var(f"offset {mark}", Scalar.I64)), Polynomial.of(counter)
    known = [*map(own, domain([form, trip], group[0].facts))]
    known += [offset - min(offsets), -offset + max(offsets)]
    return own(form) - form.constant + offset, own(trip), known


def sum_reductions(body: Body) -> list[Var] | None:
    """The variables that `body` adds to, if that is all that one run of it leaves to the next."""
    if written_arrays(body) or synchronises(body) or contains(body, Print):
        return None
    entering = exposed(body)
    carried = [variable for name, variable in assigned(body).items() if name in entering]
    for variable in carried:
        for stmt in statements(body):
            mentioned = variable.name in used_by(stmt) or target_of(stmt) == variable
            if mentioned and not _adds_to(stmt, variable):
                return None
    return carried


def _adds_to(stmt: Stmt, variable: Var) -> bool:
    def accumulates(expr: Expr) -> bool:
        match expr:
            case Binary("+" | "-", left, right) if variable.name not in variables_in(right):
                return accumulates(left)
            case Binary("+", left, right) if variable.name not in variables_in(left):
                return accumulates(right)
        return expr == variable

    return isinstance(stmt, Assign) and stmt.target == variable and accumulates(stmt.value)


def live_out(loop: For, kernel_body: Body) -> set[str]:
    """The variables that `loop` assigns and later code may read. Its copies count as it does."""
    found: set[str] = set()

    def visit(body: Body, after: set[str]) -> None:
        for place, stmt in enumerate(body):
            if not any(each.counter == loop.counter for each in loops_in((stmt,))):
                continue
            rest = body[place + 1 :]
            live = exposed(rest) | (after - surely_assigned(rest))
            if isinstance(stmt, For) and stmt.counter == loop.counter:
                found.update(live)
                continue
            again = exposed((stmt,)) if isinstance(stmt, For | While) else set()
            for inner in bodies_of(stmt):
                visit(inner, live | again)

    visit(kernel_body, set())
    return assigned(loop.body).keys() & found
