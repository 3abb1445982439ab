"""Tells apart the elements of an argument that one work-item writes, as in `out[k * N + item]`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import mul

import numpy as np

from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.subscripts import Strides
from tilewright.ir import Body, Const, Expr, For, Load, Size, Store, Var
from tilewright.ir.evaluate import Values, is_static
from tilewright.ir.walk import bodies_of, nodes_of, rewrite
from tilewright.transforms.warps.dataflow.graph import Graph
from tilewright.transforms.warps.dataflow.static import Rows, with_counter

Counters = dict[str, Var]


def has_fixed_offsets(graph: Graph, body: Body, array: str) -> bool:
    """Whether each access is a static distance, or a static number of rows, from the others."""
    layouts = {_layout(graph, *found) for found in _indices(graph, body, array, {})}
    units = {unit for layout in layouts if layout for unit in layout[1]}
    if None in layouts or len({layout[0] for layout in layouts if layout}) > 1 or len(units) > 1:
        return False
    return all(Facts().ensures(unit - 1) for unit in units)


def offsets(graph: Graph, rows: Rows, index: Expr) -> Values:
    """For the first work-item, and rows of one element."""
    index = rewrite(index, lambda e: Const(1, e.type) if isinstance(e, Size) else e)
    given = {graph.item.name: np.zeros(len(rows), np.int64)}
    return replace(rows, counters={**rows.counters, **given}).values(index)


def _indices(
    graph: Graph, body: Body, array: str, counters: Counters
) -> Iterator[tuple[Expr, Counters]]:
    for stmt in body:
        for place in (stmt, *nodes_of(stmt)):
            if isinstance(place, Load | Store) and place.array == array:
                yield place.index, counters
        inner = with_counter(counters, stmt, graph.tables) if isinstance(stmt, For) else counters
        for nested in bodies_of(stmt):
            yield from _indices(graph, nested, array, inner)


def _layout(graph: Graph, index: Expr, counters: Counters) -> tuple[Polynomial, Strides] | None:
    """How far the index moves from one work-item to the next, and the units of its offset."""
    form = Facts().inside(For(graph.item, graph.items, ())).congruent(index)
    offset = form.without(graph.item)
    if not all(is_static(atom, counters, graph.tables) for atom in offset.moving):
        return None
    units = (
        reduce(mul, (Polynomial.of(a) for a in atoms if isinstance(a, Size)), ONE)
        for atoms, _ in offset.products()
    )
    return form.stride(graph.item), tuple(units)
