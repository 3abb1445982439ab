"""Starts a vector axis on a vector boundary of one array, wherever the caller has put it.

    for x < 100 { out[x] = f(x) }
becomes, with `phase` the number of elements by which `out` is past a boundary,
    for x < 115 { if (phase <= x && x < 100 + phase) out[x - phase] = f(x - phase) }

`phase` is the counter of a loop whose body runs for the one right value, so that every analysis
knows its range. Whole vectors of `out` can then also be stored past the caches.
"""

from collections.abc import Sequence
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.accesses import accesses, statements_in_context
from tilewright.analysis.effects import read_arrays, touched_arrays, used
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.build import Names, all_of, cast, integer, wide
from tilewright.ir.walk import nodes_of, rewrite_statements, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import (
    counting,
    nested,
    perfect_nest,
    regular_count,
    rewrite_loops,
)


def align(kernel: ir.Kernel, axis: str, array: str, lanes: int) -> ir.Kernel:
    loops, body = perfect_nest(kernel.body, ir.Binding.ITEMS)
    old = next((loop for loop in loops if loop.counter.name == axis), None)
    own = [access for access in accesses(kernel.body) if access.array == array]
    if old is None or not own:
        raise Illegal(f"there is no axis `{axis}` along `{array}`")
    phase = Names(kernel).variable(f"{axis}_phase", ir.Scalar.I32)
    longer = counting(axis, regular_count(old) + lanes - 1, old)
    item = wide("-", longer.counter, phase)
    body = substitute_in(body, {axis: cast(item, old.counter.type)})
    body = (ir.If(all_of([wide(">=", item, 0), wide("<", item, old.count)]), body),)
    body = nested([longer if loop is old else loop for loop in loops], body)
    start = ir.Address(array, integer(own[-1].form.constant % lanes), own[-1].type)
    is_actual = ir.Binary("==", phase, ir.Call("phase", (start,), ir.Scalar.I32))
    return replace(kernel, body=(ir.For(phase, integer(lanes), (ir.If(is_actual, body),)),))


def align_rows(kernel: ir.Kernel, array: str, rows: Sequence[str]) -> ir.Kernel:
    """Gives each row a phase of its own, so that rows of any length start on boundaries.

    `rows` are the loops over work-items that are no part of the aligned axis. Every phase covers a
    row's work-items once, so any is right as long as all the row's tiles take the same.
    """
    match kernel.body:
        case (ir.For(phase, _, (ir.If(_, grid, ()),), ir.Binding.SERIAL), *after):
            pass
        case _:
            raise Illegal("the kernel has not been aligned")
    starts = (_row_start(array, rows, *place) for place in statements_in_context(grid, Facts()))
    if not (found := next(filter(None, starts), None)):
        return kernel
    first, home = found
    if home.binding is ir.Binding.BLOCKS:  # Nothing may come between the loops over blocks.
        home = perfect_nest(grid, ir.Binding.BLOCKS)[0][-1]
    plain = replace(kernel, body=(*grid, *after))
    if phase.name in used(rewrite_loops(plain, home.counter.name, lambda _: ()).body):
        return kernel  # Several rows share a test or a copy.
    own = ir.Assign(phase, ir.Call("phase", (first,), ir.Scalar.I32))
    return rewrite_loops(plain, home.counter.name, lambda it: (replace(it, body=(own, *it.body)),))


def _row_start(
    array: str, rows: Sequence[str], stmt: ir.Stmt, around: ir.Body, facts: Facts
) -> tuple[ir.Address, ir.For] | None:
    """Where the row begins of which `stmt` moves a vector, and the innermost loop over rows."""
    loops = [each for each in around if isinstance(each, ir.For) and each.counter.name in rows]
    for node in nodes_of(stmt):
        if isinstance(node, ir.Address) and node.array == array:
            form = facts.congruent(node.index)
            start = form.without(*(set(form.moving) - {loop.counter for loop in loops}))
            if start.moving:
                return replace(node, index=sum_of(start)), loops[-1]
    return None


def stream_stores(kernel: ir.Kernel, array: str) -> ir.Kernel:
    if array in read_arrays(kernel.body) or array not in touched_arrays(kernel.body):
        raise Illegal(f"`{array}` is not an array that is only written")

    def rule(stmt: ir.Stmt) -> ir.Body:
        match stmt:
            case ir.Perform(ir.Call("store", (ir.Address(name), *_)) as call) if name == array:
                return (replace(stmt, call=replace(call, function="store_streaming")),)
        return (stmt,)

    finish = ir.Perform(ir.Call("finish_streaming", (), ir.Scalar.BOOL))
    return replace(kernel, body=(*rewrite_statements(kernel.body, rule), finish))
