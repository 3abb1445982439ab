"""Spreads a block's collective work over its GPU threads, between barriers.

    together: for i < 1024 { tile[i] = A[i] }
becomes, with 256 threads,
    barrier;  for v < 4 { tile[4 * thread + v] = A[4 * thread + v] }  barrier

Neighbouring threads take neighbouring elements, 16 bytes each where rows start on such a boundary.
"""

from dataclasses import replace
from itertools import groupby, takewhile
from math import prod

from tilewright.analysis.accesses import accesses
from tilewright.analysis.dependence import is_one_to_one
from tilewright.analysis.effects import synchronises, written_arrays
from tilewright.analysis.facts import Facts
from tilewright.analysis.safety import buffer_sizes
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.ir import (
    Barrier,
    Binding,
    Body,
    Collective,
    Expr,
    For,
    If,
    Kernel,
    Load,
    Scalar,
    Select,
    Stmt,
    Store,
)
from tilewright.ir.build import Names, cast, guarded, integer, scaled, wide, zero
from tilewright.ir.walk import (
    expressions_of,
    map_bodies,
    rewrite_statements,
    statements,
    substitute_in,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import constant_count, nested, perfect_nest
from tilewright.transforms.simplify import simplify

WIDE_ACCESS_BYTES = 16
MAX_UNROLLED_PASSES = 16


def cooperate(kernel: Kernel) -> Kernel:
    grid, body = perfect_nest(kernel.body, Binding.BLOCKS, Binding.THREADS)
    spreader = _Spreader(kernel, [loop for loop in grid if loop.binding is Binding.THREADS])
    body = rewrite_statements(body, _hoisted)
    _require_agreement(body, grid)
    facts = Facts()
    for loop in grid:
        facts = facts.inside(loop)
    body = spreader.block(body, facts, once=True)
    return simplify(replace(kernel, body=nested(grid, body)))


def _hoisted(stmt: Stmt) -> Body:
    """Work that is collective serves all the work-items that a thread runs in turn."""
    if not isinstance(stmt, For) or stmt.binding is not Binding.ITEMS or constant_count(stmt) == 1:
        return (stmt,)
    before = tuple(takewhile(lambda inner: isinstance(inner, Collective), stmt.body))
    own = tuple(
        takewhile(lambda inner: not isinstance(inner, Collective), stmt.body[len(before) :])
    )
    after = stmt.body[len(before) + len(own) :]
    if synchronises(own) or not all(isinstance(inner, Collective) for inner in after):
        raise Illegal("a thread can't run work-items in turn if they meet on the way")
    return (*before, replace(stmt, body=own), *after)


def _require_agreement(body: Body, grid: list[For]) -> None:
    threads = {loop.counter.name for loop in grid if loop.binding is Binding.THREADS}
    varying = varying_names(body, threads | written_arrays(body))
    for stmt in statements(body):
        holds_copy = any(isinstance(inner, Collective) for inner in statements((stmt,)))
        if holds_copy and any(varies(expr, varying) for expr in expressions_of(stmt)):
            raise Illegal("threads may disagree about reaching a copy that they make together")


def _stores_apart(nest: Stmt, loops: list[For]) -> bool:
    """Whether each trip has an element of its own. Folding under a guard can drop a counter."""
    (form,) = (access.form for access in accesses((nest,)) if access.kind == "store")
    return is_one_to_one((form.coefficient(loop.counter), constant_count(loop)) for loop in loops)


class _Spreader:
    def __init__(self, kernel: Kernel, threads: list[For]) -> None:
        self.names = Names(kernel)
        self.arguments = {parameter.name for parameter in kernel.parameters}
        self.sizes = buffer_sizes(kernel)
        self.threads = prod(map(constant_count, threads))
        self.thread: Expr = integer(0)
        for loop in threads:
            self.thread = scaled(self.thread, loop.count, loop.counter)

    def block(self, body: Body, facts: Facts, *, once: bool) -> Body:
        """With `once`, nothing comes before or after `body`, which saves a barrier at each end."""
        done: list[Stmt] = []
        for together, run in groupby(body, lambda stmt: isinstance(stmt, Collective)):
            if not together:
                done += [self.statement(stmt, facts, once and len(body) == 1) for stmt in run]
                continue
            nests = [nest for stmt in run if isinstance(stmt, Collective) for nest in stmt.body]
            done += [Barrier()] * (bool(done) or not once)
            clearing, copies = self.zero_filled(nests)
            for phase in (clearing, copies) if clearing else (copies,):
                done += [*(self.spread(nest, facts) for nest in phase), Barrier()]
        return tuple(done[:-1] if once and body and isinstance(body[-1], Collective) else done)

    def statement(self, stmt: Stmt, facts: Facts, once: bool) -> Stmt:
        inner = facts.inside(stmt) if isinstance(stmt, For) else facts
        return map_bodies(
            stmt, lambda body: self.block(body, inner, once=once and isinstance(stmt, If))
        )

    def spread(self, nest: Stmt, facts: Facts) -> Stmt:
        loops, body = perfect_nest((nest,), Binding.ITEMS)
        width = self.access_width(nest, loops, facts)
        groups = prod(map(constant_count, loops)) // width
        turn, part = (self.names.variable(wish, Scalar.I32) for wish in ("turn", "part"))
        group = scaled(turn, self.threads, self.thread)
        values, rest = {}, scaled(group, width, part)
        for loop in reversed(loops):
            values[loop.counter.name] = cast(wide("%", rest, loop.count), Scalar.I32)
            rest = wide("/", rest, loop.count)
        parts = For(part, integer(width), substitute_in(body, values), Binding.UNROLLED)
        turns = -(-groups // self.threads)
        binding = Binding.UNROLLED if turns <= MAX_UNROLLED_PASSES else Binding.SERIAL
        return For(turn, integer(turns), guarded(wide("<", group, groups), (parts,)), binding)

    def zero_filled(self, nests: list[Stmt]) -> tuple[list[Stmt], list[Stmt]]:
        """Work-items past the edge read the tiles too, so all of a tile gets a value.

        Gives the nests that clear a tile beforehand, and the copies. Most write their own zeros.
        """
        clearing: list[Stmt] = []
        copies: list[Stmt] = []
        for nest in nests:
            loops, body = perfect_nest((nest,), Binding.ITEMS)
            match body:
                case (If(inside, (Store(array, _, Load(type=type) as value) as store,), ()),) if (
                    array in self.sizes
                ):
                    if _stores_apart(nest, loops):
                        body = (replace(store, value=Select(inside, value, zero(type))),)
                    else:
                        clearing.append(self.cleared(array, type))
            copies += nested(loops, body)
        return clearing, copies

    def cleared(self, tile: str, type: Scalar) -> Stmt:
        element = self.names.variable(f"{tile}_i", Scalar.I32)
        store = Store(tile, element, zero(type))
        return For(element, integer(self.sizes[tile]), (store,), Binding.ITEMS)

    def access_width(self, nest: Stmt, loops: list[For], facts: Facts) -> int:
        far = [
            a for a in accesses((nest,), facts) if a.array in self.arguments and a.kind != "atomic"
        ]
        if len(far) != 1 or not loops:
            return 1
        width = WIDE_ACCESS_BYTES // far[0].type.size
        along, rest = far[0].form.partition(lambda atom: atom == loops[-1].counter)
        steps = [rest.constant, constant_count(loops[-1]), *rest.terms.values()]
        aligned = [*along.terms.values()] == [1] and all(step % width == 0 for step in steps)
        return width if aligned and prod(map(constant_count, loops)) >= width * self.threads else 1
