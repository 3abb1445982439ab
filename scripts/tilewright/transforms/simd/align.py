"""Starts a vector axis on a vector boundary of one array, wherever the caller has put it.

    for x < 100 { out[x] = f(x) }
becomes, with `phase` the number of elements by which `out` is past a boundary,
    for x < 115 { if (phase <= x && x < 100 + phase) out[x - phase] = f(x - phase) }

`phase` is the counter of a loop whose body runs for the one right value, so that every analysis
knows its range. Whole vectors of `out` can then also be stored past the caches.
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import read_arrays, touched_arrays
from tilewright.ir.build import Names, all_of, cast, integer, wide
from tilewright.ir.walk import rewrite_statements, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import (
    counting,
    nested,
    perfect_nest,
    regular_count,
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


def stream_stores(kernel: ir.Kernel, array: str) -> ir.Kernel:
    if array in read_arrays(kernel.body) or array not in touched_arrays(kernel.body):
        raise Illegal(f"`{array}` is not an array that is only written")

    def rule(stmt: ir.Stmt) -> ir.Body:
        match stmt:
            case ir.Perform(ir.Call("store", (ir.Address(name), _)) as call) if name == array:
                return (replace(stmt, call=replace(call, function="store_streaming")),)
        return (stmt,)

    finish = ir.Perform(ir.Call("finish_streaming", (), ir.Scalar.BOOL))
    return replace(kernel, body=(*rewrite_statements(kernel.body, rule), finish))
