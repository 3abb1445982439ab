"""Whether neighbouring trips of a serial loop may run in step, as the lanes of a vector."""

from collections import defaultdict

from tilewright import ir
from tilewright.analysis.accesses import Access, accesses
from tilewright.analysis.carried.reductions import Carried, carried_by
from tilewright.analysis.dependence import are_independent, live_out
from tilewright.analysis.effects import (
    assigned,
    is_ordered,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import factors
from tilewright.analysis.uniformity import varies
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
    inner = {each.counter.name for each in loops_in((loop,))}
    changing = inner | assigned(loop.body).keys() | written_arrays(loop.body)

    def step(index: ir.Expr) -> int:
        """From trip to trip, modulo the size of its type; 0 if it is not one number."""
        if index == loop.counter or scalar_of(index.type).size < 4:
            return int(index == loop.counter)
        match list(
            Facts().congruent(index).partition(lambda it: varies(it, changing))[0].terms.items()
        ):
            case [(atom, factor)] if atom != index and len(factors(atom)) == 1:
                return factor * step(atom)
        return 0

    index = group[0].index
    return all(it.index == index for it in group) and 0 < abs(step(index)) <= _LONGEST_STRIDE
