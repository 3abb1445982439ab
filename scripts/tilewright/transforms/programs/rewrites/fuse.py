"""Makes one launch of two, where each work-item of the second needs only one of the first.

    for i < n { t[i] = 2 * a[i] }   and then   for i < n - 1 { out[i] = t[i + 1] }
becomes, where `t` is a temporary,
    for i < n { t_value = 2 * a[i];  if (i >= 1) out[i - 1] = t_value }

The statements between the two move before or after both. A reduction fuses like any other nest.
"""

from collections.abc import Set
from dataclasses import replace
from itertools import product

from tilewright import ir
from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.dependence import are_independent
from tilewright.analysis.effects import (
    assigned,
    is_invariant,
    read_arrays,
    touched_arrays,
    written_arrays,
)
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir.build import Names, all_of, cast, guarded, wide
from tilewright.ir.walk import contains, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import counting, nested, perfect_nest, regular_count
from tilewright.transforms.normalise.registers import keep_in_registers
from tilewright.transforms.programs.common.liveness import without_dead_stores
from tilewright.transforms.programs.common.order import dependence, path_to, with_statements
from tilewright.transforms.programs.common.plain import in_rows, kept_apart, merged, parts_of
from tilewright.transforms.programs.common.touches import (
    Touch,
    at_line,
    never_meet,
    own_variables,
    touches,
)
from tilewright.transforms.programs.common.view import View, remembered
from tilewright.transforms.programs.common.written import Written
from tilewright.transforms.programs.rewrites.forwarding import forwarded
from tilewright.transforms.simplify.propagation import simplify

LONGEST_SHIFT = 16


def fuse(view: View, first: str, second: str) -> ir.Kernel:
    """The launch keeps the name `first`."""
    one, other = view.launch(first), view.launch(second)
    block, start = path_to(view.program.body, one)[-1]
    same, end = path_to(view.program.body, other)[-1]
    if same is not block or end <= start or contains(block[start:end], ir.Point):
        raise Illegal(f"`{second}` does not simply follow `{first}`{at_line(other)}")
    before, after = _made_way(view, one, block[start + 1 : end], other)
    launches = view.launching(_fused(view, one, other))
    program = with_statements(view.program, block[start : end + 1], before + launches + after)
    return without_dead_stores(View(program, view.problem), [first])


def _made_way(
    view: View, first: ir.LaunchKernel, between: ir.Body, second: ir.LaunchKernel
) -> tuple[ir.Body, ir.Body]:
    """What the second launch needs goes before both, and the rest after them."""
    needed: list[ir.Stmt] = [second]
    after: list[ir.Stmt] = []
    for stmt in reversed(between):
        is_needed = any(dependence(view, stmt, later) for later in needed)
        if is_needed and (cause := dependence(view, first, stmt)):
            raise Illegal(
                f"what lies between `{first.kernel.name}` and `{second.kernel.name}`{at_line(stmt)}"
                f" must stay there, because of {cause}"
            )
        (needed if is_needed else after).insert(0, stmt)
    return tuple(needed[:-1]), tuple(after)


def _fused(view: View, first: ir.LaunchKernel, second: ir.LaunchKernel) -> ir.Kernel:
    arrays = touched_arrays((first, second))
    for one, other in product(written_arrays((first, second)), arrays):
        if one != other and view.pointers(first).may_alias(one, other):
            raise Illegal(f"`{one}` and `{other}` may be one array{at_line(second)}")
    nests = view.nest(first.kernel.name), view.nest(second.kernel.name)
    return _one_nest(*nests, frozenset(arrays), view.problem.relaxed)


@remembered
def _one_nest(early: ir.Kernel, late: ir.Kernel, arrays: Set[str], relaxed: bool) -> ir.Kernel:
    early = in_rows(early, _row_lengths(late, arrays))
    late = in_rows(late, _row_lengths(early, arrays))
    early, late = kept_apart(early, late)
    names = Names(Names(early).taken | Names(late).taken)
    early, late = _on_one_grid(early, late, _shift(early, late, arrays))
    _require_no_distance(early, late, arrays, relaxed)
    stored = written_arrays(early.body) - written_arrays(late.body)
    for array in sorted(stored & arrays & read_arrays(late.body)):
        early, late = forwarded(early, late, array, names)
    axes, body = parts_of(early)
    body = nested(axes, _joined(body, parts_of(late)[1]))
    return keep_in_registers(merged(early, late, body))


def _joined(first: ir.Body, second: ir.Body) -> ir.Body:
    match first[-1:], second:
        case (ir.If(test, early, ()) as branch,), (ir.If(same, late, ()),) if test == same:
            if is_invariant(test, assigned(first).keys()):
                return *first[:-1], replace(branch, then=early + late)
    return first + second


def _pattern(nest: ir.Kernel, touch: Touch) -> Written | None:
    """The access as one that moves steadily with each axis, if it does."""
    axes, _ = parts_of(nest)
    counters = tuple(axis.counter for axis in axes)
    strides = [touch.form.stride(counter) for counter in counters]
    if any(stride.moving or not stride.example for stride in strides):
        return None
    return Written(touch.form, counters, tuple(map(regular_count, axes)), ())


def _row_lengths(nest: ir.Kernel, arrays: Set[str]) -> list[Polynomial]:
    patterns = (_pattern(nest, touch) for touch in _stores_first(touches(nest, arrays)))
    return next((pattern.row_lengths for pattern in patterns if pattern), [])


def _stores_first(group: list[Touch]) -> list[Touch]:
    return sorted(group, key=lambda touch: touch.is_load)


def _shift(early: ir.Kernel, late: ir.Kernel, arrays: Set[str]) -> list[int]:
    """For each axis, how far the first nest's work-item lies beyond the second's.

    It brings together two accesses that depend on each other, or else two stores.
    """
    (axes, _), (others, _) = parts_of(early), parts_of(late)
    if len(axes) != len(others):
        raise Illegal(f"`{early.name}` and `{late.name}` have grids of different shapes")
    pairs = list(product(*(_stores_first(touches(nest, arrays)) for nest in (early, late))))
    bound = [(a, b) for a, b in pairs if a.array == b.array and not (a.is_load and b.is_load)]
    for one, other in bound + [(a, b) for a, b in pairs if not a.is_load and not b.is_load]:
        pattern = _pattern(early, one)
        for item in pattern.items(other.form) if pattern else ():
            gaps = [at - Polynomial.of(axis.counter) for at, axis in zip(item, others, strict=True)]
            if all(not gap.terms and abs(gap.constant) <= LONGEST_SHIFT for gap in gaps):
                return [gap.constant for gap in gaps]
    return [0] * len(axes)


def _on_one_grid(
    early: ir.Kernel, late: ir.Kernel, shift: list[int]
) -> tuple[ir.Kernel, ir.Kernel]:
    """Both with the same axes, and each with a test for its own part of those."""
    starts = [max(-by, 0) for by in shift], [max(by, 0) for by in shift]
    owns = parts_of(early)[0], parts_of(late)[0]
    axes = []
    for number, axis in enumerate(owns[0]):
        one, other = (regular_count(owns[n][number]) + starts[n][number] for n in (0, 1))
        if (one - other).terms or abs((one - other).constant) > 2 * LONGEST_SHIFT:
            raise Illegal(f"`{early.name}` and `{late.name}` have grids of different lengths")
        axes.append(counting(axis.counter.name, max(one, other, key=lambda n: n.constant), axis))

    def moved(nest: ir.Kernel, own: list[ir.For], first: list[int]) -> ir.Kernel:
        places = [wide("-", axis.counter, at) for axis, at in zip(axes, first, strict=True)]
        pairs = list(zip(own, places, strict=True))
        tests = [wide(">=", axis.counter, at) for axis, at in zip(axes, first, strict=True)]
        tests += [wide("<", place, old.count) for old, place in pairs]
        values = {old.counter.name: cast(place, old.counter.type) for old, place in pairs}
        body = guarded(all_of(tests), substitute_in(parts_of(nest)[1], values))
        return simplify(replace(nest, body=nested(axes, body)))

    return moved(early, owns[0], starts[0]), moved(late, owns[1], starts[1])


def _require_no_distance(
    early: ir.Kernel, late: ir.Kernel, arrays: Set[str], relaxed: bool
) -> None:
    """That an element which one writes and the other touches is one work-item's alone."""
    (axes, first), (_, second) = parts_of(early), parts_of(late)
    whole = nested(axes, first + second)
    loops, own = perfect_nest(whole, ir.Binding.ITEMS)[0], own_variables(replace(early, body=whole))
    everything = list(accesses(whole))
    count = len(list(accesses(early.body)))
    sides = [
        {(it.kind, it.array, it.form, *map(id, it.loops), _operation(it)): it for it in side}
        for side in (everything[:count], everything[count:])
    ]
    for one, other in product(*(side.values() for side in sides)):
        kinds = {one.kind, other.kind}
        if one.array != other.array or one.array not in arrays or kinds == {"load"}:
            continue
        if never_meet(one.form, other.form, own):
            continue
        keeps_order = not relaxed and kinds == {"atomic"} and one.type.is_float
        if keeps_order or not all(are_independent([one, other], loop) for loop in loops):
            raise Illegal(
                f"different work-items of `{early.name}`{at_line(one.statement)} and"
                f" `{late.name}`{at_line(other.statement)} may meet in `{one.array}`"
            )


def _operation(access: Access) -> object:
    stmt = access.statement
    return (stmt.op, stmt.result) if isinstance(stmt, ir.Atomic) else None
