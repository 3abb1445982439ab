"""Gives a buffer two halves that take turns, so that its transfers overlap the work.

    for t { get(tile, t); wait(tile); work(tile) }
becomes
    get(tile[0], 0)
    for t { if (t + 1 < count) get(tile[(t + 1) % 2], t + 1); wait(tile[t % 2]); work(tile[t % 2]) }

A half that is written back is waited for when its turn comes again, and after the loop.
"""

from dataclasses import replace

from tilewright.analysis.effects import assigned, touched_arrays, used, written_arrays
from tilewright.ir import TRUE, Binding, Body, Buffer, Collective, Const, For, Kernel, Stmt
from tilewright.ir.build import cast, guarded, integer, scaled, wide
from tilewright.ir.walk import statements, substitute_in
from tilewright.transforms.memory.transfers import Transfer, transfer_of, wait_for
from tilewright.transforms.nests import redirect, rewrite_loops
from tilewright.transforms.simplify.propagation import simplify


def rotate(kernel: Kernel) -> Kernel:
    """Rotates each buffer along the loop whose every trip transfers it."""
    for buffer in kernel.buffers:
        loops = (stmt for stmt in statements(kernel.body) if isinstance(stmt, For))
        homes = [loop for loop in loops if _transfers(loop.body, buffer)]
        if len(homes) == 1 and _may_rotate(kernel, homes[0], buffer):
            kernel = _rotated(kernel, homes[0], buffer)
    return simplify(kernel)


def _transfers(body: Body, buffer: Buffer) -> list[Transfer]:
    return [t for t in map(transfer_of, body) if t and t.buffer == buffer.name]


def _may_rotate(kernel: Kernel, loop: For, buffer: Buffer) -> bool:
    transfers = _transfers(loop.body, buffer)
    gets = [transfer for transfer in transfers if transfer.is_get]
    outside = rewrite_loops(kernel, loop.counter.name, lambda old: () if old == loop else (old,))
    # Blocks are independent, but a serial loop's next trip may read what this one writes.
    independent = loop.binding is Binding.BLOCKS or written_arrays(loop.body).isdisjoint(
        transfer.array for transfer in transfers
    )
    return (
        isinstance(loop.count, Const)
        and loop.proceed == TRUE
        and independent
        and len(gets) <= 1
        and buffer.name not in touched_arrays(outside.body)
        and all(used(get.starts).isdisjoint(assigned(loop.body)) for get in gets)
    )


def _rotated(kernel: Kernel, loop: For, buffer: Buffer) -> Kernel:
    assert buffer.size is not None
    size, counter = buffer.size, loop.counter
    doubled = replace(buffer, size=2 * size)

    def in_own_half(body: Body) -> Body:
        turn = wide("%", counter, 2)
        return redirect(body, lambda a, i: (a, scaled(turn, size, i) if a == buffer.name else i))

    def without_wait(stmt: Stmt) -> Body:
        if not (own := _transfers((stmt,), buffer)):
            return (stmt,)
        return () if own[0].is_get else (Collective(own[0].starts),)

    transfers = _transfers(loop.body, buffer)
    get = in_own_half(tuple(stmt for t in transfers if t.is_get for stmt in t.starts))
    puts = any(not transfer.is_get for transfer in transfers)
    wait = in_own_half((wait_for(buffer),))
    following = wide("+", counter, 1)
    ahead = substitute_in(
        (wait if get and puts else ()) + get, {counter.name: cast(following, counter.type)}
    )
    work = in_own_half(tuple(new for stmt in loop.body for new in without_wait(stmt)))
    rotating = (
        *substitute_in(get, {counter.name: cast(integer(0), counter.type)}),
        replace(loop, body=guarded(wide("<", following, loop.count), ahead) + wait + work),
        *[wait_for(doubled)] * puts,
    )
    kernel = rewrite_loops(kernel, counter.name, lambda old: rotating if old == loop else (old,))
    return replace(kernel, buffers=tuple(doubled if b == buffer else b for b in kernel.buffers))
