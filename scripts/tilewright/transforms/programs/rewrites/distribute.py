"""Gives a launch of its own to each part of a kernel that works on a distant edge of the arrays.

    for x { u[x] = u[w + x];  u[last + x] = u[last - w + x] }
becomes
    for x { u[x] = u[w + x] }   and then   for x { u[last + x] = u[last - w + x] }
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import written_arrays
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir.walk import statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.programs.common.fission import in_parts, is_serial_loop
from tilewright.transforms.programs.common.touches import Touch, at_line, example_span, touches
from tilewright.transforms.programs.common.view import View

MOST_PARTS = 8
FAR = 0.25  # of an array's length


def distribute(view: View, site: str) -> ir.Kernel:
    nest, names = view.nest(site), view.names()
    if nest.buffers_in(ir.Space.PRIVATE):
        raise Illegal(f"`{site}` has arrays of its own")
    parts = _parts(view, nest)
    if not 1 < len(parts) <= MOST_PARTS:
        raise Illegal(f"`{site}` does not work on a few distant edges")
    launches: ir.Body = ()
    for number, part in enumerate(in_parts(nest, parts)):
        name = names.fresh(f"{site}_part{number + 1}") if number else site
        launches += view.launching(replace(tighten_loops(part), name=name))
    return view.replacing({site: launches})


def _parts(view: View, nest: ir.Kernel) -> list[list[ir.Stmt]]:
    """Runs of its stores. Those of one serial loop stay together."""
    pointers = view.pointers(view.launch(nest.name))
    stores = [it for it in touches(nest, written_arrays(nest.body)) if not it.is_load]
    lengths = {it.array: view.length(min(pointers.arrays(it.array))) for it in stores}
    longest = max(lengths.values(), key=lambda length: length.example, default=None)
    serial = filter(is_serial_loop, statements(nest.body))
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


def _effects(body: ir.Body) -> list[ir.Stmt]:
    return [stmt for stmt in statements(body) if isinstance(stmt, ir.Store | ir.Atomic)]
