"""Whether the trips of a serial loop may run in another order."""

from collections import defaultdict
from collections.abc import Iterable

from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    exposed,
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
from tilewright.ir import TRUE, Assign, Atomic, Binary, Body, Expr, Fence, For, Stmt, Var
from tilewright.ir.walk import bodies_of, contains, statements


def is_one_to_one(digits: Iterable[tuple[int, int]]) -> bool:
    """Whether sums of `stride * digit`, for (stride, digit count) pairs, are all different."""
    reach = 0
    for stride, count in sorted((abs(stride), count) for stride, count in digits if count > 1):
        if stride <= reach:
            return False
        reach += stride * (count - 1)
    return True


def has_independent_trips(loop: For, facts: Facts) -> bool:
    """The caller answers for variables that are read after the loop."""
    if loop.proceed != TRUE or _is_ordered(loop.body):
        return False
    if exposed(loop.body) & assigned(loop.body).keys():
        return False
    written = written_arrays(loop.body)
    by_array = defaultdict(list)
    for access in accesses((loop,), facts):
        if access.array in written:
            by_array[access.array].append(access)
    return all(_commute(group) or _are_disjoint(group, loop) for group in by_array.values())


def dependence_between(first: Body, second: Body) -> str:
    """Something that keeps two pieces of code from trading places; empty if nothing does."""
    if first and second and _is_ordered(first + second):
        return "a barrier or fence"
    for one, other in ((first, second), (second, first)):
        changed = assigned(one).keys() | written_arrays(one)
        if names := changed & (used(other) | assigned(other).keys() | touched_arrays(other)):
            return f"`{min(names)}`"
    return ""


def dependence_across(loop: For, at: int, facts: Facts) -> str:
    """Something that keeps the statements of `loop` before `at` and the rest from each having
    a loop of their own; empty if nothing does. The answer also holds for fusing such loops."""
    first, second = loop.body[:at], loop.body[at:]
    if _is_ordered(loop.body):
        return "a barrier or fence"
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


def _is_ordered(body: Body) -> bool:
    """Whether other work-items may rely on the order of this one's accesses."""
    return synchronises(body) or contains(body, Fence)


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
    first = group[0]
    changing = assigned(loop.body).keys() | {inner.counter.name for inner in first.loops}
    inner, fixed = first.form.partition(lambda atom: not changing.isdisjoint(variables_in(atom)))
    counters = {each.counter for each in first.loops}
    if any(access.form.terms != first.form.terms for access in group):
        return False
    if not inner.coefficient(loop.counter) or not counters.issuperset(inner.terms):
        return False
    if any(arrays_in(atom) & written_arrays(loop.body) for atom in fixed.terms):
        return False  # an offset that is loaded may change from trip to trip
    offsets = [access.form.constant - fixed.constant for access in group]
    digits = [
        (c, max(access.facts.range(atom)[1] for access in group) + 1)
        for atom, c in inner.terms.items()
    ]
    return is_one_to_one([*digits, (1, max(offsets) - min(offsets) + 1)])


def sum_reductions(body: Body) -> list[Var] | None:
    """The variables that `body` adds to, if that is all that one run of it leaves to the next."""
    if written_arrays(body) or synchronises(body):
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
    """The variables that `loop` assigns and other code may read."""

    def read_in(stmt: Stmt) -> set[str]:
        if stmt is loop:
            return set()
        if isinstance(stmt, For) and stmt.counter == loop.counter:
            return exposed((stmt,))  # a copy of the loop has temporaries of the same names
        return used_by(stmt).union(*(read_in(s) for body in bodies_of(stmt) for s in body))

    return assigned(loop.body).keys() & set().union(*map(read_in, kernel_body))
