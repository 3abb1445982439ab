"""Gives a staged kernel extra warps that only fill its tiles, while the others only compute.

    for c { together: tile = A[c];  work(tile) }
becomes, with b the buffer whose turn it is,
    loading warps:    for c { wait(empty[b]);  tile[b] = A[c];  arrive(full[b]) }
    computing warps:  for c { wait(full[b]);  work(tile[b]);  arrive(empty[b]) }

Both sides pass the same fills in the same order, so neither can wait for the other in a circle.
The computing warps never wait for each other.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from math import prod

from tilewright import ir
from tilewright.analysis.effects import (
    assigned,
    read_arrays,
    synchronises,
    touched_arrays,
    used,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.ir.build import Names, cast, sides_of
from tilewright.ir.walk import bodies_of, map_bodies, rewrite_each, rewrite_statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.gpu.cooperate import cooperate, require_agreement
from tilewright.transforms.gpu.spreading import (
    Filling,
    Spreader,
    asynchronously,
    in_halves,
    slot_pitches,
)
from tilewright.transforms.memory.double_buffering import with_slots
from tilewright.transforms.nests import (
    constant_count,
    facts_inside,
    loops_named,
    nested,
    perfect_nest,
    reindex,
    with_buffers,
)
from tilewright.transforms.simplify.propagation import folded
from tilewright.transforms.warps.dataflow.graph import LANES
from tilewright.transforms.warps.indices import apply, plus, small, spaced

_FULL = 1  # the first buffer's barrier; those for `empty` follow the last buffer's
MAX_BUFFERS = (ir.NAMED_BARRIERS - 2) // 2


def with_loading_warps(
    kernel: ir.Kernel, loop: str, warps: int, buffers: int, *, asynchronous: bool
) -> ir.Kernel:
    """For the tiles that `loop` fills. The computing warps make any other copies together."""
    grid, body = perfect_nest(kernel.body, ir.Binding.BLOCKS, ir.Binding.THREADS)
    blocks = [each for each in grid if each.binding is ir.Binding.BLOCKS]
    threads = grid[len(blocks) :]
    computing = prod(map(constant_count, threads))
    everyone = computing + warps * LANES
    if computing % LANES or not computing < everyone <= ir.MAX_THREADS_PER_BLOCK:
        raise Illegal(f"{computing} threads and {warps} loading warps don't make a block of warps")
    if not 2 <= buffers <= MAX_BUFFERS:
        raise Illegal(f"there are barriers for 2 to {MAX_BUFFERS} buffers")
    require_agreement(body, grid)
    sides = _Sides(kernel, loop, computing, everyone, buffers, asynchronous)
    loading, working = sides.block(body, facts_inside([*blocks, sides.loaders]))
    loading = _without_idle_work((*sides.start(), *loading, *sides.drain()))
    own = {each.counter.name for each in threads}
    if used(loading) & own or read_arrays(loading) & written_arrays(body):
        raise Illegal("what the tiles hold depends on what the computing warps know")
    kernel = with_buffers(with_slots(kernel, sides.pitches, buffers), sides.spreader.buffers)
    kernel = cooperate(replace(kernel, body=nested(grid, (*sides.start(), *working))))
    working = perfect_nest(kernel.body, ir.Binding.BLOCKS, ir.Binding.THREADS)[1]
    among = ir.NamedBarrier(small(_FULL + 2 * buffers), small(computing))
    working = rewrite_each(ir.Barrier, working, lambda _: (among,))
    thread = sides.thread
    roles = ir.If(
        apply("<", thread, computing),
        (*_counters(thread, threads), *working),
        (ir.Assign(sides.loaders.counter, plus(thread, -computing)), *loading),
    )
    whole = ir.For(thread, small(everyone), (), ir.Binding.THREADS)
    return replace(kernel, body=nested([*blocks, whole], (roles,)))


def _counters(thread: ir.Expr, loops: Sequence[ir.For]) -> ir.Body:
    digits, rest = [], thread
    for loop in reversed(loops):
        digit = rest if loop is loops[0] else apply("%", rest, loop.count)
        digits.append(ir.Assign(loop.counter, cast(digit, loop.counter.type)))
        rest = apply("/", rest, loop.count)
    return tuple(digits)


def _is_copy(stmt: ir.Stmt) -> bool:
    return isinstance(stmt, ir.Collective)


class _Sides:
    """Writes each block twice: for the loading warps, and for the computing warps."""

    def __init__(
        self,
        kernel: ir.Kernel,
        loop: str,
        computing: int,
        everyone: int,
        buffers: int,
        asynchronous: bool,
    ) -> None:
        self.everyone, self.buffers, self.asynchronous = everyone, buffers, asynchronous
        self.changing = assigned(kernel.body).keys()
        names = Names(kernel)
        self.thread, loader, self.turn, self.fills = (
            names.variable(wish, ir.Scalar.I32) for wish in ("thread", "loader", "buffer", "fills")
        )
        self.loaders = ir.For(loader, small(everyone - computing), (), ir.Binding.THREADS)
        self.spreader = Spreader(kernel, [self.loaders])
        self.spreader.names = names
        loops = loops_named(kernel.body, loop)
        filled = written_arrays(tuple(s for each in loops for s in takewhile(_is_copy, each.body)))
        self.pitches = slot_pitches(kernel, filled)
        if not self.pitches:
            raise Illegal(f"the loop over `{loop}` does not begin by filling tiles")

    def start(self) -> ir.Body:
        return ir.Assign(self.turn, small(0)), ir.Assign(self.fills, small(0))

    def drain(self) -> ir.Body:
        """No arrival may be left over when the block ends."""
        return tuple(
            ir.If(apply(">", self.fills, n), (self.barrier(_FULL + self.buffers + n, waits=True),))
            for n in range(self.buffers)
        )

    def barrier(self, number: int, *, waits: bool) -> ir.Stmt:
        return ir.NamedBarrier(small(number), small(self.everyone), waits)

    def for_turn(self, first: int, *, waits: bool) -> ir.Stmt:
        """An id in a register would make the block take all 16."""
        chosen = self.barrier(first + self.buffers - 1, waits=waits)
        for n in reversed(range(self.buffers - 1)):
            chosen = ir.If(
                apply("==", self.turn, n), (self.barrier(first + n, waits=waits),), (chosen,)
            )
        return chosen

    def block(self, body: ir.Body, facts: Facts) -> tuple[ir.Body, ir.Body]:
        loading: ir.Body = ()
        working: ir.Body = ()
        while body:
            copies = tuple(takewhile(_is_copy, body))
            if written_arrays(copies) & self.pitches.keys():
                work = tuple(takewhile(lambda s: not synchronises((s,)), body[len(copies) :]))
                pair, body = self.fill(copies, work, facts), body[len(copies) + len(work) :]
            else:
                pair, body = self.statement(body[0], facts), body[1:]
            loading, working = loading + pair[0], working + pair[1]
        return loading, working

    def statement(self, stmt: ir.Stmt, facts: Facts) -> tuple[ir.Body, ir.Body]:
        if not touched_arrays((stmt,)) & self.pitches.keys():
            return _assignments((stmt,)), (stmt,)
        in_turn = isinstance(stmt, ir.For) and stmt.binding.is_parallel and constant_count(stmt) > 1
        own = touched_arrays((map_bodies(stmt, lambda _: ()),)) & self.pitches.keys()
        if own or in_turn or not isinstance(stmt, ir.For | ir.If):
            raise Illegal("a tile is used away from the copy that fills it")
        if isinstance(stmt, ir.For):
            loading, working = self.block(stmt.body, facts.inside(stmt))
            return (replace(stmt, body=loading),), (replace(stmt, body=working),)
        then, otherwise = (
            self.block(side, facts.assuming(test).forgetting(self.changing))
            for side, test in sides_of(stmt)
        )
        first, second = (replace(stmt, then=then[n], otherwise=otherwise[n]) for n in (0, 1))
        return (first,), (second,)

    def fill(self, copies: ir.Body, work: ir.Body, facts: Facts) -> tuple[ir.Body, ir.Body]:
        fillings, tiles = self.spreader.fillings(copies, facts), written_arrays(copies)
        if not fillings or not tiles <= self.pitches.keys():
            raise Illegal("its tiles are not filled by plain copies")
        if (written_arrays(work) | (touched_arrays(work) - tiles)) & self.pitches.keys():
            raise Illegal("a tile is written to, or used away from the copy that fills it")
        empty = _FULL + self.buffers
        later = plus(self.turn, 1)
        advance = ir.Assign(self.turn, ir.Select(apply("<", later, self.buffers), later, small(0)))
        early, late = (folded(part, facts) for part in self.copying(fillings))
        loading = (
            *early,
            ir.If(apply(">=", self.fills, self.buffers), (self.for_turn(empty, waits=True),)),
            *self.in_turn(late),
            self.for_turn(_FULL, waits=False),
            ir.Assign(self.fills, plus(self.fills, 1)),
        )
        working = (
            self.for_turn(_FULL, waits=True),
            *self.in_turn(work),
            self.for_turn(empty, waits=False),
        )
        return (*loading, advance, *_assignments(work)), (*working, advance)

    def copying(self, fillings: Sequence[Filling]) -> tuple[ir.Body, ir.Body]:
        """What can be done before the buffer is free, and the rest."""
        if self.asynchronous:
            return (), (*asynchronously(fillings), ir.CommitCopies(), ir.AwaitCopies())
        return in_halves(fillings)

    def in_turn(self, body: ir.Body) -> ir.Body:
        return reindex(body, self.pitches, lambda tile, i: spaced(self.turn, self.pitches[tile], i))


def _assignments(body: ir.Body) -> ir.Body:
    """The loading warps repeat these, as far as their addresses and loops need them."""
    return rewrite_statements(
        body, lambda s: (s,) if isinstance(s, ir.Assign | ir.If | ir.For | ir.While) else ()
    )


def _without_idle_work(body: ir.Body) -> ir.Body:
    """Unlike `without_dead_code`, it also drops a sum that only its own next trip reads."""
    needed: set[str] = set()

    def if_needed(stmt: ir.Stmt) -> ir.Body:
        if isinstance(stmt, ir.If | ir.For | ir.While):
            return (stmt,) if any(bodies_of(stmt)) else ()
        return () if isinstance(stmt, ir.Assign) and stmt.target.name not in needed else (stmt,)

    while not (reads := used(kept := rewrite_statements(body, if_needed))) <= needed:
        needed |= reads
    return kept
