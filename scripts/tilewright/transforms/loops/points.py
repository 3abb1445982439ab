"""Lays out a generated kernel.

Once specialised, such a kernel is `for point < N { work }`. Its work is a run of counted loops over
constant tables, and nothing but `point` decides where it touches an argument.
So the work is harmless on made-up values, and whole unrolling turns its arrays into scalars.

    for point < N { out[point] = f(T[point]) }
becomes, in tiles, with `point` made of the three counters,
    for block, copy, lane { r = f(point < N ? T[point] : 1);  if (point < N) out[point] = r }
"""

from collections.abc import Iterator
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.indices.spelling import narrowed
from tilewright.analysis.work import sites
from tilewright.ir.build import Names, address_of, cast, integer, scaled, wide
from tilewright.ir.walk import (
    bodies_of,
    map_expressions,
    nodes_of,
    rewrite,
    rewrite_statements,
    substitute,
    substitute_in,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.reorder import bind
from tilewright.transforms.loops.split import split
from tilewright.transforms.nests import (
    constant_count,
    loops_named,
    nested,
    perfect_nest,
    regular_count,
    reindex,
    renamed,
    tiles_of,
    with_buffers,
)
from tilewright.transforms.simplify.propagation import simplify

LANE, COPY, THREAD = "point_lane", "point_copy", "point_thread"  # the loops that are made

MOST_UNROLLED_OPERATIONS = 30_000  # which take ptxas some tens of seconds


def points_of(kernel: ir.Kernel) -> ir.For:
    match kernel.language, perfect_nest(kernel.body, ir.Binding.ITEMS)[0]:
        case "generated", [points]:
            return points
    raise Illegal("the kernel is not one that was generated for independent points")


def operations_of(work: ir.Body) -> float:
    return sum(site.operations for site in sites(work))


def in_tiles(kernel: ir.Kernel, lanes: int, copies: int, ahead: int) -> ir.Kernel:
    """A block is `copies` runs of `lanes` points. It prefetches for the block `ahead` blocks on.

    Only accesses to arguments test for the end, so one version of the work serves all blocks.
    """
    points, width = points_of(kernel), lanes * copies
    exists = wide("<", points.counter, points.count)
    block = Names(kernel).variable("point_block", ir.Scalar.I32)
    copy, lane = ir.Var(COPY, ir.Scalar.I32), ir.Var(LANE, ir.Scalar.I32)
    first = scaled(block, width, wide("*", copy, lanes))
    arguments = {parameter.name for parameter in kernel.parameters}
    later = {points.counter.name: cast(wide("+", first, ahead * width), points.counter.type)}

    def padded(expr: ir.Expr) -> ir.Expr:
        if isinstance(expr, ir.Load) and expr.array in arguments:
            return ir.Select(exists, expr, ir.Const(1.0, expr.type))
        return expr

    def rule(stmt: ir.Stmt) -> ir.Body:
        requests = (
            ir.Perform(ir.Call("prefetch", (substitute(place, later),), ir.Scalar.BOOL))
            for place in _places(stmt)
            if ahead and place.array in arguments
        )
        new = map_expressions(stmt, lambda expr: rewrite(expr, padded))
        leaves = isinstance(new, ir.Store) and new.array in arguments
        return (*requests, ir.If(exists, (new,)) if leaves else new)

    work = rewrite_statements(points.body, rule)
    loops = [
        ir.For(block, narrowed(tiles_of(regular_count(points), width)), (), ir.Binding.BLOCKS),
        ir.For(copy, integer(copies), (), ir.Binding.ITEMS),
        ir.For(lane, integer(lanes), (), ir.Binding.ITEMS),
    ]
    body = substitute_in(
        work, {points.counter.name: cast(wide("+", first, lane), points.counter.type)}
    )
    return replace(kernel, body=nested(loops, body))


def over_threads(kernel: ir.Kernel, threads: int) -> ir.Kernel:
    name, block = points_of(kernel).counter.name, "point_block"
    kernel = bind(
        bind(split(kernel, name, threads, block), name, ir.Binding.THREADS),
        block,
        ir.Binding.BLOCKS,
    )
    return simplify(
        replace(kernel, body=renamed(kernel.body, {name: ir.Var(THREAD, ir.Scalar.I32)}))
    )


def in_shared_memory(kernel: ir.Kernel, array: str) -> ir.Kernel:
    """Each thread gets a column of a shared array, so that neighbours use neighbouring banks."""
    (loop,) = loops_named(kernel.body, THREAD)
    threads = constant_count(loop)
    own = next((b for b in kernel.buffers if b.name == array and b.space is ir.Space.PRIVATE), None)
    if own is None or own.size is None:
        raise Illegal(f"`{array}` is not a private array")

    def in_column(_: str, index: ir.Expr) -> ir.Expr:
        return ir.Binary("+", ir.Binary("*", index, integer(threads)), loop.counter)

    shared = replace(own, space=ir.Space.SHARED, size=own.size * threads, volatile=True)
    return with_buffers(replace(kernel, body=reindex(kernel.body, {array}, in_column)), [shared])


def unroll_tables(kernel: ir.Kernel, factor: int | None) -> ir.Kernel:
    """Asks the compiler to unroll each loop of a fixed length; without `factor`, wholly."""

    def rule(stmt: ir.Stmt) -> ir.Body:
        if isinstance(stmt, ir.For) and stmt.binding is ir.Binding.SERIAL:
            trips = int(stmt.count.value) if isinstance(stmt.count, ir.Const) else 1
            return (replace(stmt, unroll=min(factor or trips, trips)),)
        return (stmt,)

    return replace(kernel, body=rewrite_statements(kernel.body, rule))


def is_short(kernel: ir.Kernel) -> bool:
    """For a generated kernel that is not yet specialised, whose last statement guards the work."""
    return operations_of(bodies_of(kernel.body[-1])[0]) <= MOST_UNROLLED_OPERATIONS


def unrolled_if_short(kernel: ir.Kernel) -> ir.Kernel:
    """For a GPU: the tables then become constants, and the arrays registers. Others are left."""
    wholly = kernel.language == "generated" and is_short(kernel)
    return unroll_tables(kernel, None) if wholly else kernel


def _places(stmt: ir.Stmt) -> Iterator[ir.Address]:
    yield from (address_of(expr) for expr in nodes_of(stmt) if isinstance(expr, ir.Load))
    if isinstance(stmt, ir.Store):
        yield ir.Address(stmt.array, stmt.index, ir.Scalar.F64)
