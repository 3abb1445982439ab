"""Loop fission by stores: each part is the whole nest, without the stores of the other parts.

Work-items may run in any order, so all may finish one part before any starts the next. A part works
out again the variables that it needs, which must not come from memory that an earlier part changes.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from itertools import chain

from tilewright import ir
from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.ir.walk import map_bodies, map_expressions, rewrite
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.common.touches import at_line
from tilewright.transforms.simplify.propagation import without_dead_code

_STALE = "stale "  # marks a load that comes before an earlier part's store to its array


def in_parts(nest: ir.Kernel, parts: Sequence[Sequence[ir.Stmt]]) -> Iterator[ir.Kernel]:
    """Each part is a run of the nest's stores. Those of one serial loop must be in one part."""
    for number, part in enumerate(parts):
        others = set(map(id, chain(*parts))) - set(map(id, part))
        body = without_dead_code(_without(nest.body, others, [*chain(*parts[:number])]))
        if stale := [array for array in read_arrays(body) if array.startswith(_STALE)]:
            raise Illegal(
                f"`{nest.name}` needs a value of `{min(stale).removeprefix(_STALE)}`"
                f" from before it stores to that array{at_line(part[0])}"
            )
        yield replace(nest, body=body)


def is_serial_loop(stmt: ir.Stmt) -> bool:
    return isinstance(stmt, ir.While) or (isinstance(stmt, ir.For) and not stmt.binding.is_parallel)


def _without(body: ir.Body, dropped: Set[int], earlier: Sequence[ir.Stmt]) -> ir.Body:
    """Without the statements of these `id`s, of which the `earlier` will have been done."""
    pending = list(earlier)

    def block(inner: ir.Body, in_loop: set[str]) -> ir.Body:
        return tuple(new for stmt in inner for new in statement(stmt, in_loop))

    def statement(stmt: ir.Stmt, in_loop: set[str]) -> ir.Body:
        if id(stmt) in dropped:
            pending[:] = [store for store in pending if store is not stmt]
            return ()
        stale = in_loop | written_arrays(tuple(pending))
        inside = stale if is_serial_loop(stmt) else in_loop
        marked = map_expressions(stmt, lambda expr: _marked(expr, stale))
        return (map_bodies(marked, lambda inner: block(inner, inside)),)

    return block(body, set())


def _marked(expr: ir.Expr, arrays: Set[str]) -> ir.Expr:
    def rule(node: ir.Expr) -> ir.Expr:
        if isinstance(node, ir.Load) and node.array in arrays:
            return replace(node, array=_STALE + node.array)
        return node

    return rewrite(expr, rule)
