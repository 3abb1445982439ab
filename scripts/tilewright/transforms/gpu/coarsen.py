"""Runs several threads, or several blocks, of a group kernel as one.

    block b: { tile[t] = A[b, t];  common[t] = B[t];  barrier;  C[b, t] = f(tile, common) }
becomes, with two blocks as one,
    tile[2 * t] = A[2 * b, t];  tile[2 * t + 1] = A[2 * b + 1, t];  common[t] = B[t];  barrier; ...

A shared array gets a copy for each block only if its contents differ between them. So a matrix
product that was tiled by hand becomes one with a larger tile, and a register tile.
"""

from dataclasses import replace
from math import gcd

from tilewright.analysis.accesses import accesses
from tilewright.analysis.banks import WIDEST_ACCESS_BYTES
from tilewright.analysis.effects import touched_arrays
from tilewright.analysis.indices.spelling import narrowed
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.ir import TRUE, Barrier, Binding, Body, Expr, For, If, Kernel, Scalar, Space
from tilewright.ir.build import Names, cast, guarded, integer, scaled, wide
from tilewright.ir.walk import expressions_of, substitute_in
from tilewright.transforms.errors import Illegal
from tilewright.transforms.gpu.parting import may_part, threads_part
from tilewright.transforms.loops.jam import jam
from tilewright.transforms.nests import (
    constant_count,
    nested,
    perfect_nest,
    regular_count,
    reindex,
    tiles_of,
    with_buffers,
)
from tilewright.transforms.simplify.propagation import simplify


def jam_threads(kernel: Kernel, loop: str, copies: int) -> Kernel:
    """A thread's work-items lie far apart, so that neighbouring threads stay neighbours."""
    grid, body = perfect_nest(kernel.body, Binding.BLOCKS, Binding.ITEMS)
    old = next((each for each in grid if each.counter.name == loop), None)
    if not old or old.binding is not Binding.ITEMS or constant_count(old) % copies:
        raise Illegal(f"the threads along `{loop}` can't be taken {copies} at a time")
    threads, copy = constant_count(old) // copies, Names(kernel).variable("copy", Scalar.I32)
    body = substitute_in(body, {loop: cast(scaled(copy, threads, old.counter), old.counter.type)})
    grid = [replace(old, count=integer(threads)) if each is old else each for each in grid]
    body = nested(grid, (For(copy, integer(copies), body, Binding.ITEMS),))
    kernel = replace(kernel, body=body)
    members = {each.counter.name for each in grid if each.binding is Binding.ITEMS} | {copy.name}
    return simplify(jam(kernel, copy.name, parting=may_part(kernel, copy.name, members)))


def jam_blocks(kernel: Kernel, loop: str, copies: int) -> Kernel:
    """The last block runs what is left. A grid of one block along `loop` may have no such loop."""
    grid, body = perfect_nest(kernel.body, Binding.BLOCKS, Binding.THREADS)
    old = next((each for each in grid if each.counter.name == loop), None)
    if old is None:
        return kernel
    shared = {b.name: b for b in kernel.buffers if b.space is Space.SHARED}
    members = {each.counter.name for each in grid if each.binding is Binding.THREADS}
    count, parting = regular_count(old), may_part(kernel, loop, members)
    # A thread that ends early would run ahead into the next block's turn.
    takes_turns = not (count.terms and threads_part(kernel, members))
    apart = shared.keys() & touched_arrays(body)
    apart &= differing(kernel, loop) if takes_turns else apart
    if old.binding is not Binding.BLOCKS or any(shared[name].size is None for name in apart):
        raise Illegal(f"the blocks along `{loop}` can't have a copy each of dynamic shared memory")
    copy, runs = Names(kernel).variable("copy", Scalar.I32), side_by_side(kernel, copies)

    def in_own_copy(array: str, index: Expr) -> Expr:
        place = scaled(wide("/", copy, runs[array]), shared[array].size or 0, index)
        return scaled(place, runs[array], wide("%", copy, runs[array]))

    body = reindex(body, apart, in_own_copy)
    first = wide("*", old.counter, copies)

    def together(blocks: int, first: Expr, exists: Expr = TRUE) -> Body:
        own = substitute_in(body, {loop: cast(wide("+", first, copy), old.counter.type)})
        own = guarded(exists, own)
        return (For(copy, integer(blocks), own, Binding.ITEMS),)

    work = together(copies, first)
    if count.content % copies:
        last = together(count.constant % copies, first)
        if not takes_turns:
            last = together(copies, first, wide("<", wide("+", first, copy), old.count))
        elif count.terms:  # However many are left, they take turns.
            turn = Names(kernel).variable("last_block", Scalar.I32)
            each = (*together(1, wide("+", first, turn)), Barrier())
            last = (For(turn, wide("-", old.count, first), each, unroll=0),)
        work = (If(wide("<=", wide("+", first, copies), old.count), work, last),)
    grid = [replace(old, count=narrowed(tiles_of(count, copies))) if x is old else x for x in grid]
    grown = (replace(shared[name], size=(shared[name].size or 0) * copies) for name in apart)
    kernel = with_buffers(replace(kernel, body=nested(grid, work)), grown)
    return simplify(jam(kernel, copy.name, once=shared.keys() - apart, parting=parting))


def differing(kernel: Kernel, loop: str) -> set[str]:
    """The variables and declared arrays whose values differ between the blocks along `loop`."""
    shared = kernel.buffers_in(Space.SHARED)
    writes = [a for a in accesses(kernel.body) if a.kind != "load" and a.array in shared]
    found = {loop} | kernel.buffers_in(Space.PRIVATE)
    found |= {access.array for access in writes if access.kind == "atomic"}
    while True:
        found = varying_names(kernel.body, found)
        more = {
            a.array
            for a in writes
            if any(varies(e, found) for s in (*a.around, a.statement) for e in expressions_of(s))
        }
        if more <= found:
            return found
        found |= more


def side_by_side(kernel: Kernel, copies: int) -> dict[str, int]:
    """How many blocks' copies of an element are neighbours, so that one access takes them all.

    That spreads neighbouring elements apart, which is done only where threads walk them densely.
    """
    dense = {a.array for a in accesses(kernel.body) if 1 in a.form.terms.values()}
    return {
        b.name: gcd(copies, WIDEST_ACCESS_BYTES // b.type.size) if b.name in dense else 1
        for b in kernel.buffers
    }
