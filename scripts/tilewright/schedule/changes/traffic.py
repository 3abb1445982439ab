"""Finds and counts the accesses to memory in a kernel's code, of scalars or of vectors."""

from collections import Counter
from collections.abc import Iterator

from tilewright import ir
from tilewright.ir.walk import bodies_of, expressions, nodes_of, statements

_LOADS = ("load", "gather")  # as the names of the SIMD routines begin


def passed_to(kernel: ir.Kernel, *routines: str) -> list[str]:
    """The arguments whose addresses go to a routine whose name starts like one of these."""
    calls = (it for it in expressions(kernel.body) if isinstance(it, ir.Call))
    given = (it for call in calls if call.function.startswith(routines) for it in call.arguments)
    arrays = {it.array for it in given if isinstance(it, ir.Address)}
    return [parameter.name for parameter in kernel.parameters if parameter.name in arrays]


def copies_in(kernel: ir.Kernel) -> list[ir.Copy]:
    return [stmt for stmt in statements(kernel.body) if isinstance(stmt, ir.Copy)]


def loads_by_loop(kernel: ir.Kernel) -> dict[str, Counter[str]]:
    """For one trip of each serial loop, or under "" for what is in none, the loads of each array.

    The loops inside it are counted apart. Of several loops with one name, the busiest is taken.
    """
    private, found = kernel.buffers_in(ir.Space.PRIVATE), dict[str, Counter[str]]()

    def visit(name: str, body: ir.Body) -> None:
        own = Counter(array for array in loads(body) if array not in private)
        found[name] = max(found.get(name, own), own, key=Counter.total)

    def loads(body: ir.Body) -> Iterator[str]:
        for stmt in body:
            yield from _loaded_by(stmt)
            if isinstance(stmt, ir.For) and not stmt.binding.is_parallel:
                visit(stmt.counter.name, stmt.body)
            elif not isinstance(stmt, ir.Collective):  # which is a block's copy of a tile
                yield from max(map(list, map(loads, bodies_of(stmt))), key=len, default=[])

    visit("", kernel.body)
    return found


def _loaded_by(stmt: ir.Stmt) -> Iterator[str]:
    if isinstance(stmt, ir.Copy):
        yield stmt.source.array
    for node in nodes_of(stmt):
        match node:
            case ir.Load(array):
                yield array
            case ir.Call(routine, (ir.Address(array), *_)) if routine.startswith(_LOADS):
                yield array
