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

from tilewright.analysis.work import sites
from tilewright.ir import (
    Address,
    Assign,
    Binary,
    Binding,
    Body,
    Call,
    Const,
    Expr,
    For,
    If,
    Kernel,
    Load,
    Perform,
    Scalar,
    Select,
    Space,
    Stmt,
    Store,
    Var,
)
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
    point: Var
    count: Expr
    work: Body

    @staticmethod
    def of(kernel: Kernel) -> "Points":
        match kernel.language, kernel.body:
            case "generated", (Assign(point), If(Binary("<", _, count), work, ())):
                return Points(point, count, work)
        raise Illegal("the kernel is not one that was generated for independent points")

    @property
    def operations(self) -> float:
        return sum(site.operations for site in sites(self.work))

    @property
    def exists(self) -> Expr:
        return Binary("<", self.point, self.count)


def in_tiles(kernel: Kernel, lanes: int, copies: int, ahead: int) -> Kernel:
    """A block is `copies` runs of `lanes` points. It prefetches for the block `ahead` blocks on.

    Only accesses to arguments test for the end, so one version of the work serves all blocks.
    """
    points, width = Points.of(kernel), lanes * copies
    block = Names(kernel).variable("point_block", Scalar.I32)
    copy, lane = Var(COPY, Scalar.I32), Var(LANE, Scalar.I32)
    first = scaled(block, width, wide("*", copy, lanes))
    arguments = {parameter.name for parameter in kernel.parameters}
    later = {points.point.name: wide("+", first, ahead * width)}

    def padded(expr: Expr) -> Expr:
        if isinstance(expr, Load) and expr.array in arguments:
            return Select(points.exists, expr, Const(1.0, expr.type))
        return expr

    def rule(stmt: Stmt) -> Body:
        requests = (
            Perform(Call("prefetch", (substitute(place, later),), Scalar.BOOL))
            for place in _places(stmt)
            if ahead and place.array in arguments
        )
        new = map_expressions(stmt, lambda expr: rewrite(expr, padded))
        leaves = isinstance(new, Store) and new.array in arguments
        return (*requests, If(points.exists, (new,)) if leaves else new)

    work = rewrite_statements(points.work, rule)
    loops = [
        For(block, _runs_needed(points.count, width), (), Binding.BLOCKS),
        For(copy, integer(copies), (), Binding.ITEMS),
        For(lane, integer(lanes), (), Binding.ITEMS),
    ]
    body = substitute_in(work, {points.point.name: wide("+", first, lane)})
    return replace(kernel, body=nested(loops, body))


def over_threads(kernel: Kernel, blocks: int, threads: int) -> Kernel:
    """The grid takes as many rounds as the points need."""
    points, names = Points.of(kernel), Names(kernel)
    block, turn = (names.variable(f"point_{role}", Scalar.I32) for role in ("block", "round"))
    thread = Var(THREAD, Scalar.I32)
    loops = [
        For(block, integer(blocks), (), Binding.BLOCKS),
        For(thread, integer(threads), (), Binding.THREADS),
        For(turn, _runs_needed(points.count, blocks * threads), ()),
    ]
    number = scaled(scaled(turn, blocks, block), threads, thread)
    body = (Assign(points.point, number), If(points.exists, points.work))
    return replace(kernel, body=nested(loops, body))


def in_shared_memory(kernel: Kernel, array: str) -> Kernel:
    """Each thread gets a column of a shared array, so that neighbours use neighbouring banks."""
    (loop,) = loops_named(kernel.body, THREAD)
    threads = constant_count(loop)
    own = next((b for b in kernel.buffers if b.name == array and b.space is Space.PRIVATE), None)
    if own is None or own.size is None:
        raise Illegal(f"`{array}` is not a private array")

    def in_column(_: str, index: Expr) -> Expr:
        return Binary("+", Binary("*", index, integer(threads)), loop.counter)

    shared = replace(own, space=Space.SHARED, size=own.size * threads, volatile=True)
    return with_buffers(replace(kernel, body=reindex(kernel.body, {array}, in_column)), [shared])


def unroll_tables(kernel: Kernel, factor: int | None) -> Kernel:
    """Asks the compiler to unroll each loop of a fixed length; without `factor`, wholly."""

    def rule(stmt: Stmt) -> Body:
        if isinstance(stmt, For) and stmt.binding is Binding.SERIAL:
            trips = int(stmt.count.value) if isinstance(stmt.count, Const) else 1
            return (replace(stmt, unroll=min(factor or trips, trips)),)
        return (stmt,)

    return replace(kernel, body=rewrite_statements(kernel.body, rule))


def is_short(kernel: Kernel) -> bool:
    return Points.of(kernel).operations <= MOST_UNROLLED_OPERATIONS


def unrolled_if_short(kernel: Kernel) -> Kernel:
    """For a GPU: the tables then become constants, and the arrays registers. Others are left."""
    wholly = kernel.language == "generated" and is_short(kernel)
    return unroll_tables(kernel, None) if wholly else kernel


def _runs_needed(count: Expr, length: int) -> Expr:
    return wide("/", wide("+", count, length - 1), length)


def _places(stmt: Stmt) -> Iterator[Address]:
    yield from (address_of(expr) for expr in nodes_of(stmt) if isinstance(expr, Load))
    if isinstance(stmt, Store):
        yield Address(stmt.array, stmt.index, Scalar.F64)
