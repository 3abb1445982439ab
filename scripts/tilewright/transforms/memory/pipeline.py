"""Double buffering on a GPU, whose threads fill the tiles and wait for them at a barrier.

    for c { together: tile = A[c];  work(tile) }
becomes, with asynchronous copies,
    start(tile[0], 0)
    for c { await; barrier; if (c + 1 < count) start(tile[(c + 1) % 2], c + 1); work(tile[c % 2]) }

Without them, the next tile is loaded into registers before the work, and stored after it.
"""

from dataclasses import replace
from itertools import chain, takewhile

from tilewright.analysis.effects import synchronises, written_arrays
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import (
    Assign,
    AwaitCopies,
    Barrier,
    Binary,
    Binding,
    Body,
    Collective,
    CommitCopies,
    Const,
    For,
    Kernel,
    Scalar,
    Stmt,
)
from tilewright.ir.build import Names, cast, integer
from tilewright.ir.walk import rewrite_each
from tilewright.transforms.errors import Illegal
from tilewright.transforms.gpu.cooperate import require_agreement
from tilewright.transforms.gpu.spreading import (
    Filling,
    Spreader,
    asynchronously,
    in_halves,
    slot_pitches,
)
from tilewright.transforms.memory.double_buffering import Rotation, can_rotate, with_slots
from tilewright.transforms.nests import perfect_nest, reindex, rewrite_knowing, with_buffers
from tilewright.transforms.simplify.propagation import folded


def pipeline(kernel: Kernel, loop: str, buffers: int, *, asynchronous: bool) -> Kernel:
    """A loop that does not begin with plain copies into tiles stays as it is."""
    if buffers < 2 or (buffers > 2 and not asynchronous):
        raise Illegal(f"{buffers} buffers can't take turns with these copies")
    grid, body = perfect_nest(kernel.body, Binding.BLOCKS, Binding.THREADS)
    require_agreement(body, grid)
    spreader, written = Spreader(kernel, grid), written_arrays(kernel.body)
    # Peeling copies a loop, and each copy may use the tiles.
    others = rewrite_each(For, kernel.body, lambda old: () if old.counter.name == loop else (old,))
    pitches: dict[str, int] = {}

    def rule(old: Stmt, facts: Facts) -> Body | None:
        if not isinstance(old, For) or old.counter.name != loop:
            return None
        copies = tuple(takewhile(lambda stmt: isinstance(stmt, Collective), old.body))
        fillings, tiles = spreader.fillings(copies, facts.inside(old)), written_arrays(copies)
        work = old.body[len(copies) :]
        if (
            not fillings
            or not can_rotate(old, tiles, others)
            or synchronises(work)
            or tiles & written_arrays(work)
            or any(filling.far.array in written for filling in fillings)
        ):
            return (old,)
        rotation = Rotation(old, slot_pitches(kernel, tiles), buffers)
        pitches.update(rotation.pitches)
        work = _in_current_slot(rotation, work, spreader.names)
        return _pipelined(rotation, fillings, work, facts, asynchronous)

    rotated = with_slots(rewrite_knowing(kernel, rule), pitches, buffers)
    return with_buffers(rotated, spreader.buffers)


def _pipelined(
    rotation: Rotation, fillings: list[Filling], work: Body, facts: Facts, asynchronous: bool
) -> Body:
    loop, inside = rotation.loop, facts.inside(rotation.loop)
    if asynchronous:
        start = asynchronously(fillings)
        before = [(*folded(first, facts), CommitCopies()) for first in rotation.prologue(start)]
        each = AwaitCopies(rotation.slots - 2), Barrier(), *folded(rotation.ahead(start), inside)
        return *chain(*before), replace(loop, body=(*each, CommitCopies(), *work)), Barrier()
    halves = in_halves(fillings)
    fetch, deposit = (folded(rotation.ahead(half), inside) for half in halves)
    (first,) = rotation.prologue(sum(halves, ()))
    return (
        *folded(first, facts),
        Barrier(),
        replace(loop, body=(*fetch, *work, *deposit, Barrier())),
    )


def _in_current_slot(rotation: Rotation, work: Body, names: Names) -> Body:
    """As `Rotation.in_slot`, but each slot's start is computed once a trip, in 32 bits."""
    starts = {
        tile: names.variable(f"{tile}_start", Scalar.I32) for tile in sorted(rotation.pitches)
    }
    slot = Binary("%", cast(rotation.loop.counter, Scalar.U32), Const(rotation.slots, Scalar.U32))
    first = (
        Assign(start, Binary("*", integer(rotation.pitches[tile]), cast(slot, Scalar.I32)))
        for tile, start in starts.items()
    )
    return *first, *reindex(work, starts, lambda t, i: Binary("+", starts[t], cast(i, Scalar.I32)))
