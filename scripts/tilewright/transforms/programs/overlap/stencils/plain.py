"""Writes a site's loop nest so that each index says by itself where it points.

    left = x - 1;  if (left < 0) left = 0;  ... a[left]
becomes
    ... x - 1 < 0 ? a[0] : a[x - 1]

Short loops are written out, and constant tables are looked up.
"""

from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import arrays_in, assigned, used, variables_in, written_arrays
from tilewright.analysis.indices.assumptions import assume
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir.build import scalar_of
from tilewright.ir.walk import (
    contains,
    loops_in,
    map_bodies,
    map_expressions,
    map_operands,
    rewrite,
    rewrite_expressions,
    statements,
    subexpressions,
    substitute,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import unroll_where
from tilewright.transforms.programs.common.plain import common_sizes, looked_up, with_sizes
from tilewright.transforms.programs.sites import Site
from tilewright.transforms.simplify.propagation import simplify

_MOST_STATEMENTS = 160  # of a loop that is written out
_MOST_NODES = 200  # of an integer that is written where it is used
_MOST_CHOICES = 4  # in one index


def program_sizes(program: ir.Kernel, problem: ir.Problem) -> dict[str, ir.Expr]:
    """As `common_sizes`. The shapes still name a size that the recipe has fixed in the code."""
    assert problem.geometry
    lengths = dict(problem.geometry.lengths).values()
    sizes = common_sizes(program, problem, lengths)
    for name in set().union(*map(variables_in, lengths)) - used(program.body):
        if isinstance(size := sizes.get(name), ir.Size):
            excess = Polynomial.of(size) - size.example
            if assume(excess) and assume(-excess):
                sizes[name] = ir.Const(size.example, size.type)
    return sizes


def plain_nest(site: Site, sizes: Mapping[str, ir.Expr]) -> ir.Kernel:
    nest = site.nest()
    if _marches(nest):
        with suppress(Illegal):
            nest = site.nest(undone=True)
    if contains(nest.body, ir.Report | ir.Fence | ir.Perform):
        raise Illegal(f"`{site.name}` prints, asserts or orders its accesses")
    nest = unroll_where(with_sizes(nest, sizes), _is_short)
    if nest.buffers_in(ir.Space.CONSTANT):
        nest = looked_up(simplify(nest))
    body = rewrite_expressions(_inlined(nest.body, {}), _chosen_outside)
    return simplify(replace(nest, body=body))


def _marches(nest: ir.Kernel) -> bool:
    """Whether a serial loop writes an argument, and so may be an axis of the grid."""
    loops = (it for it in loops_in(nest.body) if not it.binding.is_parallel and not _is_short(it))
    return bool(written_arrays(tuple(loops)) - {buffer.name for buffer in nest.buffers})


def _is_short(loop: ir.For) -> bool:
    if loop.binding.is_parallel or loop.fixed_trips is None:
        return False
    return loop.fixed_trips * len(list(statements(loop.body))) <= _MOST_STATEMENTS


def _inlined(body: ir.Body, values: dict[str, ir.Expr]) -> ir.Body:
    """Leaves in `values` the integers that are known afterwards."""
    result: list[ir.Stmt] = []
    for stmt in body:
        changing = assigned((stmt,)).keys()
        if isinstance(stmt, ir.For | ir.While):
            _forget(values, changing)
        stmt = map_expressions(stmt, lambda expr: substitute(expr, values))
        new: dict[str, ir.Expr] = {}
        if isinstance(stmt, ir.If):
            first, second = dict(values), dict(values)
            then, otherwise = _inlined(stmt.then, first), _inlined(stmt.otherwise, second)
            for name in first.keys() & second.keys() & changing:
                new[name] = ir.Select(stmt.condition, first[name], second[name])
            result.append(replace(stmt, then=then, otherwise=otherwise))
        else:
            new = {stmt.target.name: stmt.value} if isinstance(stmt, ir.Assign) else {}
            result.append(map_bodies(stmt, lambda inner: _inlined(inner, dict(values))))
        _forget(values, changing)
        values.update((name, it) for name, it in new.items() if _is_plain(it, changing))
    return tuple(result)


def _forget(values: dict[str, ir.Expr], names: Set[str]) -> None:
    for name in [n for n, it in values.items() if n in names or names & variables_in(it)]:
        del values[name]


def _is_plain(value: ir.Expr, changing: Set[str]) -> bool:
    nodes = list(subexpressions(value))
    if len(nodes) > _MOST_NODES or any(scalar_of(node.type).is_float for node in nodes):
        return False
    return not arrays_in(value) and changing.isdisjoint(variables_in(value))


def _chosen_outside(expr: ir.Expr) -> ir.Expr:
    """`a[c ? i : j]` is `c ? a[i] : a[j]`."""
    if not isinstance(expr, ir.Load) or arrays_in(expr.index):
        return expr
    tests = dict.fromkeys(it.condition for it in _choices(expr.index))
    if not 0 < len(tests) <= _MOST_CHOICES:
        return expr
    test = next(iter(tests))

    def where(holds: bool) -> ir.Expr:
        def decided(node: ir.Expr) -> ir.Expr:
            if isinstance(node, ir.Select) and node.condition == test:
                return decided(node.then if holds else node.otherwise)
            return map_operands(node, decided)

        return rewrite(decided(expr), _chosen_outside)

    return ir.Select(test, where(True), where(False))


def _choices(index: ir.Expr) -> list[ir.Select]:
    return [node for node in subexpressions(index) if isinstance(node, ir.Select)]
