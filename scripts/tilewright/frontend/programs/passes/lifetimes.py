"""Finds the uses of memory that an allocation in a loop gave on an earlier trip.

    while (...) { cudaMalloc(&next, bytes); step<<<...>>>(now, next); cudaFree(now); now = next; }

In the IR a statement allocates one array, however often it runs, so `now` would be `next` here.
"""

from tilewright import ir
from tilewright.analysis.effects import assigned
from tilewright.frontend.programs.addresses import Targets, origins
from tilewright.ir.walk import nodes_of, statements


def stale_uses(body: ir.Body, targets: Targets) -> set[int]:
    """The `id` of each such statement."""
    loops = (stmt for stmt in statements(body) if isinstance(stmt, ir.While))
    repeated = {
        it.array for loop in loops for it in statements(loop.body) if isinstance(it, ir.Allocate)
    }
    if not repeated:
        return set()
    arrays = {name: targets.of([name]) for name in assigned(body)}
    found: set[int] = set()
    leaving: dict[str, set[str]] = {}

    def after(block: ir.Body, stale: set[str]) -> set[str]:
        for stmt in block:
            while isinstance(stmt, ir.While) and (more := after(stmt.body, stale) - stale):
                stale = stale | more
            if stale & _dereferenced(stmt):
                found.add(id(stmt))
            match stmt:
                case ir.Allocate(array) if array in repeated:
                    stale = stale | {name for name, named in arrays.items() if array in named}
                case ir.Assign(ir.Var(name), value):
                    stale = stale | {name} if stale & origins(value) else stale - {name}
                case ir.If(_, then, otherwise):
                    stale = after(then, stale) | after(otherwise, stale)
                case ir.Scope(label, inner):
                    stale = after(inner, stale) | leaving.pop(label, set())
                case ir.Leave(label):
                    leaving[label], stale = leaving.get(label, set()) | stale, set()
        return stale

    after(body, set())
    return found


def _dereferenced(stmt: ir.Stmt) -> set[str]:
    places = [node.index for node in nodes_of(stmt) if isinstance(node, ir.Load | ir.Address)]
    places += [stmt.index] if isinstance(stmt, ir.Store) else []
    return set[str]().union(*map(origins, places))
