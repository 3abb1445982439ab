"""Moves an array that each GPU thread declares for itself to shared memory.

    float v[8];  v[j] = 1
becomes, with 64 threads,
    __shared__ float v[512];  v[64 * j + thread] = 1

Each thread has a column, and so its own bank, whatever index it uses.
"""

from dataclasses import replace
from math import prod

from tilewright.ir import Address, Binding, Kernel, Space
from tilewright.ir.build import scaled
from tilewright.ir.walk import expressions
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import (
    constant_count,
    flat_trip,
    perfect_nest,
    reindex,
    with_buffers,
)
from tilewright.transforms.simplify.propagation import simplify


def in_columns(kernel: Kernel, array: str) -> Kernel:
    own = next((b for b in kernel.buffers if b.name == array and b.space is Space.PRIVATE), None)
    grid, _ = perfect_nest(kernel.body, Binding.BLOCKS, Binding.THREADS)
    threads = [loop for loop in grid if loop.binding is Binding.THREADS]
    if own is None or own.size is None or not threads:
        raise Illegal(f"`{array}` is not an array that each thread declares")
    if any(isinstance(e, Address) and e.array == array for e in expressions(kernel.body)):
        raise Illegal(f"wide accesses need the elements of `{array}` side by side")
    count, thread = prod(map(constant_count, threads)), flat_trip(threads)
    body = reindex(kernel.body, {array}, lambda _, index: scaled(index, count, thread))
    table = replace(own, space=Space.SHARED, size=own.size * count)
    return simplify(with_buffers(replace(kernel, body=body), [table]))
