"""Which arrays the work-items along an axis read in common."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

from tilewright import ir
from tilewright.analysis.accesses import Access
from tilewright.analysis.effects import written_arrays
from tilewright.analysis.survey.outline import Outline
from tilewright.ir.walk import subexpressions


def reused_along(
    outline: Outline, axis: str, span: int, among: Iterable[Access] | None = None
) -> list[str]:
    """The read-only arguments of which `span` neighbours read some element more than once."""
    span = min(span, outline.trips(axis))
    inputs = outline.problem.sizes.keys() - written_arrays(outline.kernel.body)
    loads = defaultdict(list)
    for access in outline.accesses if among is None else among:
        if access.array in inputs and not _is_for_one_item(access):
            loads[access.array].append(access)
    return [array for array, own in loads.items() if span > 1 and _meet(outline, axis, span, own)]


def _is_for_one_item(access: Access) -> bool:
    """As under `if (i == 0)`."""
    tests = (stmt.condition for stmt in access.around if isinstance(stmt, ir.If))
    nodes = (node for test in tests for node in subexpressions(test))
    return any(isinstance(node, ir.Binary) and node.op == "==" for node in nodes)


def _meet(outline: Outline, axis: str, span: int, loads: list[Access]) -> bool:
    starts = defaultdict(set)
    for load in loads:
        if (stride := outline.stride(load, axis)) is None:
            continue
        serial = (it for it in load.loops if not it.binding.is_parallel and it.fixed_trips != 1)
        steps = {abs(load.form.coefficient(loop.counter)) for loop in serial}
        if not stride or abs(stride) in steps:  # the same element, or a sliding window
            return True
        starts[stride, load.form - load.form.constant].add(load.form.constant)
    return any(  # a stencil
        (one - other) % stride == 0 and abs((one - other) // stride) < span
        for (stride, _), constants in starts.items()
        for one, other in combinations(constants, 2)
    )
