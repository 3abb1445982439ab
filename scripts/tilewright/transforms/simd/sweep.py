"""Walks each row of a kernel in vectors, with a tight loop for its aligned interior.

    for y { for x < W { f(y, x) } }
becomes
    for y {
        x = 0
        while (x < W) {
            f(y, x + lane), masked, up to the next boundary;  x += that many
            while (the next vectors have no edge) { f(y, x + lane), without tests;  x += lanes }
        }
    }

A kernel with one axis has its rows cut from that axis.
"""

from dataclasses import replace
from typing import NamedTuple

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.build import Names, all_of, cast, integer, scalar_of, scaled, wide
from tilewright.ir.walk import loops_in, substitute, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.jam import jam
from tilewright.transforms.loops.peel import interior_of
from tilewright.transforms.nests import (
    counting,
    facts_inside,
    nested,
    perfect_nest,
    regular_count,
    tiles_of,
    trips_at,
)
from tilewright.transforms.simd.vectorise import vectorise
from tilewright.transforms.simplify.common_loads import reuse_common_loads
from tilewright.transforms.simplify.propagation import simplify


class Sweeping(NamedTuple):
    lanes: int
    copies: int  # vectors in one trip of the tight loop
    aligned: str  # the array on whose boundaries they start, if any
    length: int  # rows in a block, or work-items of the only axis
    block: str  # names the loop over blocks


def sweep_rows(kernel: ir.Kernel, how: Sweeping, *, relaxed: bool) -> ir.Kernel:
    loops, body = perfect_nest(kernel.body, ir.Binding.ITEMS)
    if not loops or any(loop.binding.is_parallel for loop in loops_in(body)):
        raise Illegal("only a free kernel has rows")
    *outer, row = loops
    cut = outer[-1] if outer else row
    blocks = counting(how.block, tiles_of(regular_count(cut), how.length), cut)
    first = wide("*", blocks.counter, how.length)
    count = _least(wide("-", cut.count, first), how.length)
    sweep = _Sweep(kernel, outer, row, how, relaxed)
    if outer:
        own = sweep.names.variable(f"{cut.counter.name}_row", ir.Scalar.I32)
        place = ir.Assign(cut.counter, cast(wide("+", first, own), cut.counter.type))
        body = (ir.For(own, count, (place, *sweep.walk(integer(0), row.count))),)
    else:
        body = sweep.walk(first, wide("+", first, count))
    grid = [replace(loop, binding=ir.Binding.BLOCKS) for loop in (*outer[:-1], blocks)]
    return replace(sweep.kernel, body=nested(grid, body))


def _least(one: ir.Expr, other: ir.Expr | int) -> ir.Expr:
    sides = (
        cast(one, ir.Scalar.I64),
        cast(integer(other) if isinstance(other, int) else other, ir.Scalar.I64),
    )
    return cast(ir.Call("min", sides, ir.Scalar.I64), ir.Scalar.I32)


class _Sweep:
    """First each part is a loop that starts it anywhere in the row, which proofs can follow."""

    def __init__(
        self, kernel: ir.Kernel, outer: list[ir.For], row: ir.For, how: Sweeping, relaxed: bool
    ) -> None:
        self.how, self.row, self.names = how, row, Names(kernel)
        self.names.taken.add(how.block)
        name, type = row.counter.name, row.counter.type
        self.edge, self.inside = (
            self.names.variable(f"{name}_{it}", type) for it in ("edge", "in")
        )
        copy, self.few = (self.names.variable(wish, ir.Scalar.I32) for wish in ("copy", "few"))
        self.lane = ir.Var(name, ir.Scalar.I32)
        self.row_start = _row_start(kernel, how.aligned, outer)
        vectors = self.vector(scaled(copy, how.lanes, self.inside), ir.TRUE)
        interior = ir.For(
            self.inside, row.count, (ir.For(copy, integer(how.copies), vectors, ir.Binding.ITEMS),)
        )
        axes = [loop.counter.name for loop in (*outer, interior)]
        self.has_no_edge = interior_of(interior.body, facts_inside([*outer, interior]), axes)
        parts = (
            ir.For(
                self.edge, row.count, self.vector(self.edge, ir.Binary("<", self.lane, self.few))
            ),
            replace(interior, body=(ir.If(self.has_no_edge, interior.body),)),
        )
        kernel = vectorise(
            replace(kernel, body=nested(outer, parts)), name, how.lanes, relaxed=relaxed
        )
        kernel = (
            jam(kernel, copy.name)
            if copy in [it.counter for it in loops_in(kernel.body)]
            else kernel
        )
        self.kernel = reuse_common_loads(simplify(kernel))
        self.names.taken |= Names(self.kernel).taken

    def vector(self, start: ir.Expr, test: ir.Expr) -> ir.Body:
        item = wide("+", start, self.lane)
        exists = all_of([test, wide("<", item, self.row.count)])
        body = (ir.If(exists, trips_at(self.row, [item])),)
        return (replace(self.row, counter=self.lane, count=integer(self.how.lanes), body=body),)

    def walk(self, start: ir.Expr, end: ir.Expr) -> ir.Body:
        at, type = self.names.variable(self.lane.name, self.edge.type), scalar_of(self.edge.type)
        values = {self.edge.name: at, self.inside.name: at}
        parts = {it.counter: substitute_in(it.body, values) for it in loops_in(self.kernel.body)}
        room: ir.Expr = integer(self.how.lanes)
        if self.row_start:
            place = replace(self.row_start, index=wide("+", self.row_start.index, at))
            room = wide("-", room, ir.Call("phase", (place,), ir.Scalar.I32))
        tight = parts.get(self.inside, ())
        test = substitute(self.has_no_edge, values)
        match tight:
            case (ir.If(own, then, ()),):  # It has the test for edges in it.
                test, tight = own, then
        width = ir.Const(self.how.lanes * self.how.copies, type)
        goes_on = all_of([ir.Binary("<=", at, ir.Binary("-", cast(end, type), width)), test])
        trip = (
            ir.Assign(self.few, _least(wide("-", end, at), room)),
            *parts.get(self.edge, ()),
            ir.Assign(at, ir.Binary("+", at, cast(self.few, type))),
            ir.While(goes_on, (*tight, ir.Assign(at, ir.Binary("+", at, width)))),
        )
        return ir.Assign(at, cast(start, type)), ir.While(ir.Binary("<", at, cast(end, type)), trip)


def _row_start(kernel: ir.Kernel, array: str, outer: list[ir.For]) -> ir.Address | None:
    """Any answer is right, as it only decides where vectors start."""
    own = [access for access in accesses(kernel.body) if access.array == array]
    if not own:
        return None
    access = next((it for it in own if it.kind == "store"), own[len(own) // 2])
    start = access.form.without(*(set(access.form.moving) - {loop.counter for loop in outer}))
    return ir.Address(array, sum_of(start), access.type)
