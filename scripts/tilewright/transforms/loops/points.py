"""Lays out a generated kernel without fixing its number of points.

Such a kernel is `point = its thread's number; if (point < N) { work }`. Its work is a run of
counted loops over constant tables, and nothing but `point` decides where it touches an argument.
So the work is harmless on made-up values, and whole unrolling turns its arrays into scalars.

    if (point < N) { out[point] = f(T[point]) }
becomes, in tiles, with `point` made of the three counters,
    for block, copy, lane { r = f(point < N ? T[point] : 1);  if (point < N) out[point] = r }
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tilewright import ir
from tilewright.analysis.work import sites
from tilewright.ir.build import Names, address_of, integer, scaled, wide
from tilewright.ir.walk import (
    map_expressions,
    nodes_of,
    rewrite,
    rewrite_statements,
    substitute,
    substitute_in,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import constant_count, loops_named, nested, reindex, with_buffers

LANE, COPY, THREAD = "point_lane", "point_copy", "point_thread"  # the loops that are made

MOST_UNROLLED_OPERATIONS = 30_000  # which take ptxas some tens of seconds


@dataclass(frozen=True)
class Points:
    point: ir.Var
    count: ir.Expr
    work: ir.Body

    @staticmethod
    def of(kernel: ir.Kernel) -> "Points":
        match kernel.language, kernel.body:
            case "generated", (ir.Assign(point), ir.If(ir.Binary("<", _, count), work, ())):
                return Points(point, count, work)
        raise Illegal("the kernel is not one that was generated for independent points")

    @property
    def operations(self) -> float:
        return sum(site.operations for site in sites(self.work))

    @property
    def exists(self) -> ir.Expr:
        return ir.Binary("<", self.point, self.count)


def in_tiles(kernel: ir.Kernel, lanes: int, copies: int, ahead: int) -> ir.Kernel:
    """A block is `copies` runs of `lanes` points. It prefetches for the block `ahead` blocks on.

    Only accesses to arguments test for the end, so one version of the work serves all blocks.
    """
    points, width = Points.of(kernel), lanes * copies
    block = Names(kernel).variable("point_block", ir.Scalar.I32)
    copy, lane = ir.Var(COPY, ir.Scalar.I32), ir.Var(LANE, ir.Scalar.I32)
    first = scaled(block, width, wide("*", copy, lanes))
    arguments = {parameter.name for parameter in kernel.parameters}
    later = {points.point.name: wide("+", first, ahead * width)}

    def padded(expr: ir.Expr) -> ir.Expr:
        if isinstance(expr, ir.Load) and expr.array in arguments:
            return ir.Select(points.exists, expr, ir.Const(1.0, expr.type))
        return expr

    def rule(stmt: ir.Stmt) -> ir.Body:
        requests = (
            ir.Perform(ir.Call("prefetch", (substitute(place, later),), ir.Scalar.BOOL))
            for place in _places(stmt)
            if ahead and place.array in arguments
        )
        new = map_expressions(stmt, lambda expr: rewrite(expr, padded))
        leaves = isinstance(new, ir.Store) and new.array in arguments
        return (*requests, ir.If(points.exists, (new,)) if leaves else new)

    work = rewrite_statements(points.work, rule)
    loops = [
        ir.For(block, _runs_needed(points.count, width), (), ir.Binding.BLOCKS),
        ir.For(copy, integer(copies), (), ir.Binding.ITEMS),
        ir.For(lane, integer(lanes), (), ir.Binding.ITEMS),
    ]
    body = substitute_in(work, {points.point.name: wide("+", first, lane)})
    return replace(kernel, body=nested(loops, body))


def over_threads(kernel: ir.Kernel, blocks: int, threads: int) -> ir.Kernel:
    """The grid takes as many rounds as the points need."""
    points, names = Points.of(kernel), Names(kernel)
    block, turn = (names.variable(f"point_{role}", ir.Scalar.I32) for role in ("block", "round"))
    thread = ir.Var(THREAD, ir.Scalar.I32)
    loops = [
        ir.For(block, integer(blocks), (), ir.Binding.BLOCKS),
        ir.For(thread, integer(threads), (), ir.Binding.THREADS),
        ir.For(turn, _runs_needed(points.count, blocks * threads), ()),
    ]
    number = scaled(scaled(turn, blocks, block), threads, thread)
    body = (ir.Assign(points.point, number), ir.If(points.exists, points.work))
    return replace(kernel, body=nested(loops, body))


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
    return Points.of(kernel).operations <= MOST_UNROLLED_OPERATIONS


def unrolled_if_short(kernel: ir.Kernel) -> ir.Kernel:
    """For a GPU: the tables then become constants, and the arrays registers. Others are left."""
    wholly = kernel.language == "generated" and is_short(kernel)
    return unroll_tables(kernel, None) if wholly else kernel


def _runs_needed(count: ir.Expr, length: int) -> ir.Expr:
    return wide("/", wide("+", count, length - 1), length)


def _places(stmt: ir.Stmt) -> Iterator[ir.Address]:
    yield from (address_of(expr) for expr in nodes_of(stmt) if isinstance(expr, ir.Load))
    if isinstance(stmt, ir.Store):
        yield ir.Address(stmt.array, stmt.index, ir.Scalar.F64)
