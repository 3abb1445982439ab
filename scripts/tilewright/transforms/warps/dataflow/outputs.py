"""Tells apart the elements of an argument that one work-item writes, as in `out[k * N + item]`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tilewright.analysis.effects import variables_in
from tilewright.ir import Binary, Body, Cast, Const, Expr, For, Load, Store, Var
from tilewright.ir.build import scalar_of
from tilewright.ir.evaluate import Values, is_static
from tilewright.ir.walk import bodies_of, nodes_of
from tilewright.transforms.warps.dataflow.graph import Graph
from tilewright.transforms.warps.dataflow.static import Rows, with_counter

Counters = dict[str, Var]


def has_fixed_offsets(graph: Graph, body: Body, array: str) -> bool:
    """Whether each access is a static distance, or a static number of rows, from the others."""
    strides = {_stride(graph, *found) for found in _indices(graph, body, array, {})}
    return len(strides) == 1 and None not in strides


def offsets(graph: Graph, rows: Rows, index: Expr) -> Values:
    """For the first work-item, and rows of one element."""
    given = {name: np.ones(len(rows), np.int64) for name in variables_in(graph.items)}
    given[graph.item.name] = np.zeros(len(rows), np.int64)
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


def _stride(graph: Graph, index: Expr, counters: Counters) -> int | None:
    """How far the index moves from one work-item to the next."""
    if isinstance(graph.items, Const) and is_static(index, counters, graph.tables):
        return 0
    match index:
        case Var() if index == graph.item:
            return 1
        case Cast(operand) if all(_is_wide_integer(expr) for expr in (index, operand)):
            return _stride(graph, operand, counters)
        case Binary("+", left, right):
            first, second = _stride(graph, left, counters), _stride(graph, right, counters)
            return None if first is None or second is None else first + second
        case Binary("*", row, length) if length == graph.items and is_static(
            row, counters, graph.tables
        ):
            return 0
        case Binary("*", Const(factor), other) | Binary("*", other, Const(factor)):
            inner = _stride(graph, other, counters)
            return inner and inner * int(factor)
    return None


def _is_wide_integer(expr: Expr) -> bool:
    return scalar_of(expr.type).is_integer and scalar_of(expr.type).size >= 4
