"""Estimates how much arithmetic forwarding would repeat, before any of it is tried."""

from collections import Counter
from collections.abc import Iterator, Set

from tilewright import ir
from tilewright.analysis.accesses import statements_in_context
from tilewright.analysis.effects import synchronises
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.sizes import at_example
from tilewright.analysis.work import UNKNOWN_TRIPS
from tilewright.ir.functions import FUNCTIONS
from tilewright.ir.walk import nodes_of, operands

MOST_REPEATED = 160  # operations that the readers of one stored value do again, all together
_LEAST_READS = 6  # so that chains of values, each made of two earlier ones, end soon


def too_costly(work: ir.Body, arrays: Set[str], varying: Set[str]) -> Iterator[str]:
    """Those of `arrays` whose values are better worked out once."""
    operations: Counter[str] = Counter()  # by variable or array; 1 for a mere load
    reads: Counter[str] = Counter()  # since the array was last stored to
    own: dict[str, ir.Expr] = {}

    def cost(expr: ir.Expr) -> int:
        """To pick a value, or to find its place, counts as nothing."""
        match expr:
            case ir.Load(name) | ir.Var(name):
                return operations[name] or isinstance(expr, ir.Load)
            case ir.Select(test, then, otherwise):
                return max(cost(test), cost(then), cost(otherwise))
        if not (parts := [found for found in map(cost, operands(expr)) if found]):
            return 0
        more = FUNCTIONS[expr.function].cost if isinstance(expr, ir.Call) else 0
        return 1 + sum(part - 1 for part in parts) + more + isinstance(expr, ir.Binary)

    for stmt, around, _ in statements_in_context(work, Facts()):
        for load in (e for e in nodes_of(stmt) if isinstance(e, ir.Load) and e.array in arrays):
            reads[load.array] += _trips(around)
            times = max(reads[load.array], _LEAST_READS * (load.index != own.get(load.array)))
            each = operations[load.array] - 1
            if times > 1 and each > 1 and times * each > MOST_REPEATED:
                yield load.array
        match stmt:
            case ir.Assign(ir.Var(name), value) if name in varying:
                operations[name] = max(cost(value), operations[name])
            case ir.Store(array, index, value) if array in arrays:
                operations[array] = max(cost(value), operations[array])
                reads[array], own[array] = 0, index


def _trips(around: ir.Body) -> int:
    """Between two barriers."""
    trips = 1
    for loop in around:
        if isinstance(loop, ir.For | ir.While) and not synchronises(loop.body):
            count = at_example(loop.count) if isinstance(loop, ir.For) else None
            trips *= int(count.value) if isinstance(count, ir.Const) else UNKNOWN_TRIPS
    return trips
