"""Gives a GPU block's tiles several buffers that take turns, so that copies overlap the work.

    for c { together: tile = A[c];  work(tile) }
becomes, with asynchronous copies,
    start(tile[0], 0)
    for c { await; barrier; if (c + 1 < count) start(tile[(c + 1) % 2], c + 1); work(tile[c % 2]) }

Without them, the next tile is loaded into registers before the work, and stored after it.
"""

from dataclasses import replace
from itertools import takewhile

from tilewright.analysis.banks import WIDEST_ACCESS_BYTES
from tilewright.analysis.effects import synchronises, touched_arrays, written_arrays
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import (
    TRUE,
    Assign,
    AwaitCopies,
    Barrier,
    Binary,
    Binding,
    Body,
    Collective,
    CommitCopies,
    Const,
    Expr,
    For,
    Kernel,
    Scalar,
    Stmt,
    Var,
)
from tilewright.ir.build import cast, guarded, integer, scaled, wide
from tilewright.ir.walk import rewrite_statements, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.gpu.cooperate import require_agreement
from tilewright.transforms.gpu.spreading import Filling, Spreader
from tilewright.transforms.nests import perfect_nest, redirect, rewrite_knowing
from tilewright.transforms.simplify.propagation import folded


def pipeline(kernel: Kernel, loop: str, buffers: int, *, asynchronous: bool) -> Kernel:
    """A loop that does not begin with plain copies into tiles stays as it is."""
    if buffers < 2 or (buffers > 2 and not asynchronous):
        raise Illegal(f"{buffers} buffers can't take turns with these copies")
    grid, body = perfect_nest(kernel.body, Binding.BLOCKS, Binding.THREADS)
    require_agreement(body, grid)
    rotation = _Rotation(kernel, Spreader(kernel, grid), loop, buffers, asynchronous)
    kernel = rewrite_knowing(kernel, rotation.rule)
    sizes = {tile: buffers * pitch for tile, pitch in rotation.pitches.items()}
    grown = (replace(buffer, size=sizes.get(buffer.name, buffer.size)) for buffer in kernel.buffers)
    return replace(kernel, buffers=(*grown, *rotation.spreader.buffers))


class _Rotation:
    def __init__(
        self, kernel: Kernel, spreader: Spreader, loop: str, buffers: int, asynchronous: bool
    ) -> None:
        self.spreader, self.loop = spreader, loop
        self.buffers, self.asynchronous = buffers, asynchronous
        self.pitches: dict[str, int] = {}
        self.written = written_arrays(kernel.body)
        others = rewrite_statements(kernel.body, lambda s: () if self.is_the_loop(s) else (s,))
        self.elsewhere = touched_arrays(others)

    def is_the_loop(self, stmt: Stmt) -> bool:
        return isinstance(stmt, For) and stmt.counter.name == self.loop

    def rule(self, loop: Stmt, facts: Facts) -> Body | None:
        if not isinstance(loop, For) or not self.is_the_loop(loop):
            return None
        first = tuple(takewhile(lambda stmt: isinstance(stmt, Collective), loop.body))
        nests = [nest for stmt in first if isinstance(stmt, Collective) for nest in stmt.body]
        found = (self.spreader.filling(nest, facts.inside(loop)) for nest in nests)
        copies, work = [copy for copy in found if copy], loop.body[len(first) :]
        tiles = written_arrays(first)
        if (
            not copies
            or len(copies) < len(nests)
            or not isinstance(loop.count, Const)
            or loop.proceed != TRUE
            or synchronises(work)
            or tiles & (self.elsewhere | written_arrays(work))
            or any(copy.far.array in self.written for copy in copies)
        ):
            return (loop,)
        for copy in copies:
            unit, tile = WIDEST_ACCESS_BYTES // copy.type.size, copy.near.array
            self.pitches[tile] = -(-self.spreader.sizes[tile] // unit) * unit
        return self.rotated(loop, copies, self.in_turn(work, loop.counter, tiles), facts)

    def rotated(self, loop: For, copies: list[Filling], work: Body, facts: Facts) -> Body:
        ahead = self.buffers - 1

        def for_trip(body: Body, trip: Expr, known: Facts) -> Body:
            def move(array: str, index: Expr) -> tuple[str, Expr]:
                if array not in self.pitches:
                    return array, index
                return array, scaled(wide("%", trip, self.buffers), self.pitches[array], index)

            body = substitute_in(body, {self.loop: cast(trip, loop.counter.type)})
            return folded(guarded(wide("<", trip, loop.count), redirect(body, move)), known)

        later, inside = wide("+", loop.counter, ahead), facts.inside(loop)
        if self.asynchronous:
            start = tuple(stmt for copy in copies for stmt in copy.asynchronously())
            before: Body = ()
            for trip in range(ahead):
                before += (*for_trip(start, integer(trip), facts), CommitCopies())
            each = AwaitCopies(ahead - 1), Barrier(), *for_trip(start, later, inside)
            return *before, replace(loop, body=(*each, CommitCopies(), *work)), Barrier()
        fetch, deposit = (
            sum(half, ()) for half in zip(*(c.in_halves() for c in copies), strict=True)
        )
        body = *for_trip(fetch, later, inside), *work, *for_trip(deposit, later, inside), Barrier()
        return *for_trip(fetch + deposit, integer(0), facts), Barrier(), replace(loop, body=body)

    def in_turn(self, work: Body, counter: Var, tiles: set[str]) -> Body:
        """The work, on the buffers whose turn it is."""
        starts = {t: self.spreader.names.variable(f"{t}_start", Scalar.I32) for t in sorted(tiles)}
        turn = Binary("%", cast(counter, Scalar.U32), Const(self.buffers, Scalar.U32))

        def move(array: str, index: Expr) -> tuple[str, Expr]:
            if array not in starts:
                return array, index
            return array, Binary("+", starts[array], cast(index, Scalar.I32))

        first = (
            Assign(start, Binary("*", integer(self.pitches[tile]), cast(turn, Scalar.I32)))
            for tile, start in starts.items()
        )
        return *first, *redirect(work, move)
