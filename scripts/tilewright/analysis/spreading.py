"""Whether neighbouring trips of a serial loop may run in step, as the lanes of a vector."""

from collections import defaultdict

from tilewright import ir
from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.dependence import are_independent, live_out
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    is_ordered,
    variables_in,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.reductions import Carried, carried_by
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import contains, loops_in

_LONGEST_STRIDE = 1 << 24  # No vector of such steps wraps around to its own start.


def carried_across_lanes(
    loop: ir.For, kernel_body: ir.Body, facts: Facts, *, relaxed: bool
) -> Carried | str:
    """What the lanes must hand on to each other, or else why they can't share the loop."""
    if loop.binding.is_parallel or loop.proceed != ir.TRUE:
        return "it is not a plain serial loop"
    if is_ordered(loop.body) or contains(loop.body, ir.Print | ir.Perform | ir.Leave):
        return "its trips have effects that depend on their order"
    carried = carried_by(loop.body, live_out(loop, kernel_body), repeats=True)
    if not carried or any(it.is_scan and it.type is ir.Scalar.BOOL for it in carried.accumulators):
        return "the values that its trips hand on depend on their order"
    written, by_array = written_arrays(loop.body), defaultdict(list)
    for access in accesses((loop,), facts):
        if access.array in written:
            by_array[access.array].append(access)
    rounds = any(a.kind == "atomic" and a.type.is_float for own in by_array.values() for a in own)
    if not relaxed and (rounds or not carried.is_exact):
        return "`math: strict` keeps the order of its terms"
    for array, own in by_array.items():
        if not (_take_turns(own) or _keep_apart(own, loop) or are_independent(own, loop)):
            return f"its trips meet in `{array}`, and so depend on their order"
    return carried


def _take_turns(group: list[Access]) -> bool:
    """The lanes of one store or atomic reach an element in the order of the trips."""
    around = (stmt for stmt in group[0].around if isinstance(stmt, ir.For | ir.While))
    return len(group) == 1 and len(list(around)) == 1


def _keep_apart(group: list[Access], loop: ir.For) -> bool:
    """Whether all have one index, which moves steadily. Unlike a subscript, it may wrap."""
    index = group[0].index
    if any(access.index != index for access in group):
        return False
    index = index.operand if isinstance(index, ir.Cast) and index.type is ir.Scalar.I64 else index
    if not scalar_of(index.type).is_integer or scalar_of(index.type).size < 4:
        return False
    form = Facts().congruent(index)
    step, written = form.stride(loop.counter), written_arrays(loop.body)
    changing = assigned(loop.body).keys() | {each.counter.name for each in loops_in((loop,))}
    others = (atom for atom in form.moving if atom != loop.counter)
    is_steady = not any(changing & variables_in(a) or written & arrays_in(a) for a in others)
    return is_steady and not step.terms and 0 < abs(step.constant) <= _LONGEST_STRIDE
