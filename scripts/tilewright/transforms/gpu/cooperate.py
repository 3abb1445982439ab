"""Spreads a block's collective work over its GPU threads, between barriers.

    together: for i < 1024 { tile[i] = A[i] }
becomes, with 256 threads,
    barrier;  tile[4 * thread ..+4] = A[4 * thread ..+4];  barrier
"""

from dataclasses import replace
from functools import partial
from itertools import groupby, takewhile

from tilewright import ir
from tilewright.analysis.effects import assigned, synchronises, written_arrays
from tilewright.analysis.indices.facts import Facts, map_bodies_knowing
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.ir.build import integer, zero
from tilewright.ir.walk import contains, expressions_of, rewrite_each, statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.gpu.spreading import Spreader
from tilewright.transforms.nests import constant_count, facts_inside, nested, perfect_nest
from tilewright.transforms.simplify.propagation import folded


def cooperate(kernel: ir.Kernel) -> ir.Kernel:
    grid, body = perfect_nest(kernel.body, ir.Binding.BLOCKS, ir.Binding.THREADS)
    body = rewrite_each(ir.For, body, _hoisted)
    require_agreement(body, grid)
    block = _Block(kernel, grid)
    body = nested(grid, block.run(body, facts_inside(grid), once=True))
    return replace(kernel, body=body, buffers=(*kernel.buffers, *block.spreader.buffers))


def require_agreement(body: ir.Body, grid: list[ir.For]) -> None:
    threads = {loop.counter.name for loop in grid if loop.binding is ir.Binding.THREADS}
    varying = varying_names(body, threads | written_arrays(body))
    for stmt in statements(body):
        if any(varies(expr, varying) for expr in expressions_of(stmt)) and contains(
            (stmt,), ir.Collective
        ):
            raise Illegal("threads may disagree about reaching a copy that they make together")


def _hoisted(stmt: ir.For) -> ir.Body:
    """Work that is collective serves all the work-items that a thread runs in turn."""
    if stmt.binding is not ir.Binding.ITEMS or constant_count(stmt) == 1:
        return (stmt,)
    before = tuple(takewhile(lambda inner: isinstance(inner, ir.Collective), stmt.body))
    own = tuple(
        takewhile(lambda inner: not isinstance(inner, ir.Collective), stmt.body[len(before) :])
    )
    after = stmt.body[len(before) + len(own) :]
    if synchronises(own) or not all(isinstance(inner, ir.Collective) for inner in after):
        raise Illegal("a thread can't run work-items in turn if there is a barrier on the way")
    return (*before, replace(stmt, body=own), *after)


class _Block:
    def __init__(self, kernel: ir.Kernel, grid: list[ir.For]) -> None:
        self.spreader = Spreader(kernel, grid)
        self.changing = assigned(kernel.body).keys()

    def run(self, body: ir.Body, facts: Facts, *, once: bool) -> ir.Body:
        """With `once`, nothing comes before or after `body`, which saves a barrier at each end."""
        if not contains(body, ir.Collective):
            return body
        done: list[ir.Stmt] = []
        for together, run in groupby(body, lambda stmt: isinstance(stmt, ir.Collective)):
            if not together:
                done += [self.statement(stmt, facts, once and len(body) == 1) for stmt in run]
                continue
            nests = [nest for stmt in run if isinstance(stmt, ir.Collective) for nest in stmt.body]
            done += [ir.Barrier()] * (bool(done) or not once)
            done += [*folded(self.copies(nests, facts), facts), ir.Barrier()]
        return tuple(done[:-1] if once and isinstance(body[-1], ir.Collective) else done)

    def statement(self, stmt: ir.Stmt, facts: Facts, once: bool) -> ir.Stmt:
        once &= isinstance(stmt, ir.If) or (isinstance(stmt, ir.For) and stmt.count == integer(1))
        return map_bodies_knowing(stmt, facts, self.changing, partial(self.run, once=once))

    def copies(self, nests: list[ir.Stmt], facts: Facts) -> ir.Body:
        clearing: ir.Body = ()
        copies: ir.Body = ()
        for nest in nests:
            if filling := self.spreader.filling(nest, facts):
                copies += filling.at_once()
                continue
            copies += self.spreader.spread(nest, facts)
            match perfect_nest((nest,), ir.Binding.ITEMS)[1]:
                case (ir.If(_, (ir.Store(tile, _, ir.Load(type=type)),), ()),) if (
                    tile in self.spreader.sizes
                ):
                    clearing += self.spreader.spread(self.cleared(tile, type), facts)
        return (*clearing, ir.Barrier(), *copies) if clearing else copies

    def cleared(self, tile: str, type: ir.Scalar) -> ir.Stmt:
        """For a copy that can't write its own zeros."""
        element = self.spreader.names.variable(f"{tile}_i", ir.Scalar.I32)
        store = ir.Store(tile, element, zero(type))
        return ir.For(element, integer(self.spreader.sizes[tile]), (store,), ir.Binding.ITEMS)
