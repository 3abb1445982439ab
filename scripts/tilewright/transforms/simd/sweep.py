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

A kernel with one axis has it cut into strips, which serve as its rows.
"""

from dataclasses import replace
from typing import NamedTuple

from tilewright import ir
from tilewright.analysis.accesses import accesses, certain_loads
from tilewright.analysis.effects import assigned, is_invariant
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import at_least_zero
from tilewright.analysis.safety import may_fault
from tilewright.ir.build import Names, all_of, cast, conjuncts, integer, scalar_of, scaled, wide
from tilewright.ir.walk import (
    loops_in,
    rewrite_each,
    rewrite_expressions,
    statements,
    substitute,
    substitute_in,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.jam import jam
from tilewright.transforms.loops.peel import interior_margins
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
    rows: int  # in a block
    strip: int  # work-items of a row in a block, or 0 for all


def sweep_rows(kernel: ir.Kernel, how: Sweeping, *, relaxed: bool) -> ir.Kernel:
    """There is a loop over blocks for each axis, in their order, unless rows stay whole."""
    loops, body = perfect_nest(kernel.body, ir.Binding.ITEMS)
    if not loops or any(loop.binding.is_parallel for loop in loops_in(body)):
        raise Illegal("only a free kernel has rows")
    *outer, row = loops
    if kernel.buffers_in(ir.Space.PRIVATE):
        how = how._replace(copies=1)  # The edge uses them too, so copies would share them.
    sweep = _Sweep(kernel, outer, row, how, relaxed)
    grid = outer[:-1]

    def cut(loop: ir.For, length: int) -> tuple[ir.Expr, ir.Expr]:
        """The first trip of a block, and how many it has."""
        name = sweep.names.fresh(f"{loop.counter.name}_block")
        grid.append(blocks := counting(name, tiles_of(regular_count(loop), length), loop))
        first = wide("*", blocks.counter, length)
        return first, _least(wide("-", loop.count, first), length)

    rows = cut(outer[-1], how.rows) if outer else None
    start, count = cut(row, how.strip) if how.strip else (integer(0), row.count)
    body = sweep.walk(start, wide("+", start, count) if how.strip else count)
    if rows:
        counter = outer[-1].counter
        own = sweep.names.variable(f"{counter.name}_row", ir.Scalar.I32)
        place = ir.Assign(counter, cast(wide("+", rows[0], own), counter.type))
        body = (ir.For(own, rows[1], (place, *body)),)
    grid = [replace(loop, binding=ir.Binding.BLOCKS) for loop in grid]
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
        self.facts = facts_inside([*outer, interior])
        # Each holds on one side of some place in the row.
        margins = interior_margins(interior.body, self.facts, axes)
        self.margins = [it for it in margins if not it.stride(self.inside).terms]
        self.has_no_edge = all_of(map(at_least_zero, self.margins))
        parts = (
            ir.For(
                self.edge, row.count, self.vector(self.edge, ir.Binary("<", self.lane, self.few))
            ),
            replace(interior, body=(ir.If(self.has_no_edge, interior.body),)),
        )
        kernel = vectorise(
            replace(kernel, body=nested(outer, parts)), name, how.lanes, relaxed=relaxed
        )
        if any(loop.counter == copy for loop in loops_in(kernel.body)):
            kernel = jam(kernel, copy.name)
        self.kernel = reuse_common_loads(simplify(kernel))
        self.names.taken |= Names(self.kernel).taken

    def is_met_inside(self, test: ir.Expr) -> bool:
        forms = [self.facts.inequalities(one) for one in conjuncts(test)]
        return all(own and set(own) <= set(self.margins) for own in forms)

    def vector(self, start: ir.Expr, test: ir.Expr) -> ir.Body:
        item = wide("+", start, self.lane)
        exists = all_of([test, wide("<", item, self.row.count)])
        body = (ir.If(exists, rewrite_each(ir.Store, trips_at(self.row, [item]), self.held)),)
        return (replace(self.row, counter=self.lane, count=integer(self.how.lanes), body=body),)

    def held(self, store: ir.Store) -> ir.Body:
        """Jammed vectors then all load before any stores, and no load waits behind a store."""
        if isinstance(store.value, ir.Var | ir.Const):
            return (store,)
        value = self.names.variable(f"new_{store.array}", store.value.type)
        return ir.Assign(value, store.value), replace(store, value=value)

    def walk(self, start: ir.Expr, end: ir.Expr) -> ir.Body:
        at = self.names.variable(f"{self.lane.name}_at", self.edge.type)
        parts = {loop.counter: loop.body for loop in loops_in(self.kernel.body)}
        room: ir.Expr = integer(self.how.lanes)
        if self.row_start:
            place = replace(self.row_start, index=wide("+", self.row_start.index, at))
            room = wide("-", room, ir.Call("phase", (place,), ir.Scalar.I32))
        trip = (
            ir.Assign(self.few, _least(wide("-", end, at), room)),
            *substitute_in(parts.get(self.edge, ()), {self.edge.name: at}),
            ir.Assign(at, cast(wide("+", at, self.few), at.type)),
            self.tight_loop(parts.get(self.inside, ()), at, end),
        )
        return ir.Assign(at, cast(start, at.type)), ir.While(wide("<", at, end), trip)

    def tight_loop(self, body: ir.Body, at: ir.Var, end: ir.Expr) -> ir.Stmt:
        """Counted beforehand, as compilers then step their pointers."""
        width, first = self.how.lanes * self.how.copies, {self.inside.name: at}
        last = wide("-", end, width)
        enters = all_of([wide("<=", at, last), substitute(self.has_no_edge, first)])
        for margin in self.margins:
            if (step := margin.stride(self.inside).constant) < 0:
                bound = wide("/", sum_of(margin.without(self.inside)), -step)
                last = ir.Call("min", (last, bound), ir.Scalar.I64)
        match body:
            case (ir.If(test, then, ()),) if self.is_met_inside(test):
                body = then
        trip, trips = (self.names.variable(wish, at.type) for wish in ("trip", "trips"))
        shift = ir.Binary("*", ir.Const(width, scalar_of(at.type)), trip)
        loaded, body = self.with_loads_hoisted(rewrite_each(ir.If, body, _unasked))
        loop = ir.For(
            trip, trips, substitute_in(body, {self.inside.name: ir.Binary("+", at, shift)})
        )
        count = ir.Assign(trips, cast(wide("+", wide("/", wide("-", last, at), width), 1), at.type))
        onward = ir.Assign(at, cast(scaled(trips, width, at), at.type))
        return ir.If(enters, (count, *loaded, loop, onward))

    def with_loads_hoisted(self, body: ir.Body) -> tuple[ir.Body, ir.Body]:
        """No work-item may write what many of them load, as that would be a race."""
        changing = {self.inside.name, *assigned(body)}
        shared = {s.array for s in statements(self.kernel.body) if isinstance(s, ir.Atomic)}
        given = {parameter.name for parameter in self.kernel.parameters} - shared
        loads = (load for stmt in body for load in certain_loads(stmt) if load.array in given)
        steady = dict.fromkeys(load for load in loads if is_invariant(load.index, changing))
        held: dict[ir.Expr, ir.Var] = {
            it: self.names.variable(f"{it.array}_value", it.type) for it in steady
        }
        loaded = tuple(ir.Assign(variable, load) for load, variable in held.items())
        return loaded, rewrite_expressions(body, lambda expr: held.get(expr, expr))


def _unasked(branch: ir.If) -> ir.Body:
    """A masked store of a value at hand costs less than a mispredicted test of its mask."""
    match branch.condition, branch.then, branch.otherwise:
        case ir.Call("any", (mask,)), (ir.Perform(ir.Call("store", (place, ir.Var(), own))),), ():
            assert isinstance(place, ir.Address)
            if own == mask and not may_fault(place.index, Facts(), {}):
                return branch.then
    return (branch,)


def _row_start(kernel: ir.Kernel, array: str, outer: list[ir.For]) -> ir.Address | None:
    """Any answer is right, as it only decides where vectors start."""
    own = [access for access in accesses(kernel.body) if access.array == array]
    if not own:
        return None
    access = next((it for it in own if it.kind == "store"), own[len(own) // 2])
    start = access.form.without(*(set(access.form.moving) - {loop.counter for loop in outer}))
    return ir.Address(array, sum_of(start), access.type)
