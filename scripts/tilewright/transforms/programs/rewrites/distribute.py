"""Gives a launch of its own to each part of a kernel that works on a distant edge of the arrays.

    for x { u[x] = u[w + x];  u[last + x] = u[last - w + x] }
becomes
    for x { u[x] = u[w + x] }   and then   for x { u[last + x] = u[last - w + x] }

Work-items may run in any order, so all may finish one part before any starts the next. A part works
out again the variables that it needs, which must not come from memory that an earlier part changes.
"""

from collections.abc import Sequence
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import read_arrays, written_arrays
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir.walk import map_bodies, map_expressions, rewrite, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.programs.common.touches import Touch, at_line, example_span, touches
from tilewright.transforms.programs.common.view import View
from tilewright.transforms.simplify.propagation import without_dead_code

MOST_PARTS = 8
FAR = 0.25  # of an array's length
_STALE = "stale "


def distribute(view: View, site: str) -> ir.Kernel:
    nest, names = view.nest(site), view.names()
    if nest.buffers_in(ir.Space.PRIVATE):
        raise Illegal(f"`{site}` has arrays of its own")
    parts = _parts(view, nest)
    if not 1 < len(parts) <= MOST_PARTS:
        raise Illegal(f"`{site}` does not work on a few distant edges")
    launches: ir.Body = ()
    for number, part in enumerate(parts):
        earlier = [store for before in parts[:number] for store in before]
        name = names.fresh(f"{site}_part{number + 1}") if number else site
        launches += view.launching(replace(_only(nest, part, earlier), name=name))
    return view.replacing({site: launches})


def _parts(view: View, nest: ir.Kernel) -> list[list[ir.Stmt]]:
    """Runs of its stores. Those of one serial loop stay together."""
    pointers = view.pointers(view.launch(nest.name))
    stores = [it for it in touches(nest, written_arrays(nest.body)) if not it.is_load]
    lengths = {it.array: view.length(min(pointers.arrays(it.array))) for it in stores}
    longest = max(lengths.values(), key=lambda length: length.example, default=None)
    serial = filter(_is_serial_loop, statements(nest.body))
    bound = {id(it) for loop in serial for it in _effects((loop,))[1:]}
    parts: list[list[ir.Stmt]] = []
    last = None
    for store in stores:
        if isinstance(store.statement, ir.Atomic):
            raise Illegal(f"`{nest.name}` has an atomic{at_line(store.statement)}")
        length = lengths[store.array]
        place = _place(store, length) if length == longest else None
        is_far = place and last and place[2] and last[2] and _distance(place, last) > FAR
        if not parts or (is_far and id(store.statement) not in bound):
            parts.append([])
        parts[-1].append(store.statement)
        last = place or last
    return parts


_Place = tuple[float, float, bool]  # both ends, as shares of the array, and whether it is an edge


def _place(store: Touch, length: Polynomial) -> _Place | None:
    if not (span := example_span(store)) or length.example < 1:
        return None
    counts = store.facts.counts
    steps = (store.form.stride(at) * counts.get(at, 1) for at in store.form.moving)
    if length.degree > 1:
        is_edge = all(step.degree < length.degree for step in steps)
    else:
        is_edge = span[1] - span[0] < length.example**0.75
    return span[0] / length.example, span[1] / length.example, is_edge


def _distance(one: _Place, other: _Place) -> float:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]))


def _is_serial_loop(stmt: ir.Stmt) -> bool:
    return isinstance(stmt, ir.While) or (isinstance(stmt, ir.For) and not stmt.binding.is_parallel)


def _effects(body: ir.Body) -> list[ir.Stmt]:
    return [stmt for stmt in statements(body) if isinstance(stmt, ir.Store | ir.Atomic)]


def _only(nest: ir.Kernel, part: Sequence[ir.Stmt], earlier: Sequence[ir.Stmt]) -> ir.Kernel:
    """The nest with no other stores."""
    kept = set(map(id, part))
    # What is loaded before an earlier part's store is marked, to see whether this part needs it.
    pending = list(earlier)

    def block(body: ir.Body, in_loop: set[str]) -> ir.Body:
        return tuple(new for stmt in body for new in statement(stmt, in_loop))

    def statement(stmt: ir.Stmt, in_loop: set[str]) -> ir.Body:
        if isinstance(stmt, ir.Store) and id(stmt) not in kept:
            pending[:] = [store for store in pending if store is not stmt]
            return ()
        stale = in_loop | written_arrays(tuple(pending))
        inside = stale if _is_serial_loop(stmt) else in_loop
        marked = map_expressions(stmt, lambda expr: _marked(expr, stale))
        return (map_bodies(marked, lambda body: block(body, inside)),)

    own = replace(nest, body=without_dead_code(block(nest.body, set())))
    if stale := [array for array in read_arrays(own.body) if array.startswith(_STALE)]:
        raise Illegal(
            f"`{nest.name}` needs a value of `{min(stale).removeprefix(_STALE)}`"
            f" from before it stores to that array{at_line(part[0])}"
        )
    return tighten_loops(own)


def _marked(expr: ir.Expr, arrays: set[str]) -> ir.Expr:
    def rule(node: ir.Expr) -> ir.Expr:
        if isinstance(node, ir.Load) and node.array in arrays:
            return replace(node, array=_STALE + node.array)
        return node

    return rewrite(expr, rule)
