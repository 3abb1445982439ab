"""Lets each block add up its own share of an array that the kernel only adds to atomically.

    atomic counts[bin] += 1
becomes
    together: counts_own = 0;  atomic counts_own[bin] += 1;  together: atomic counts += counts_own
"""

from dataclasses import replace

from tilewright.analysis.accesses import accesses
from tilewright.analysis.dependence import only_adds
from tilewright.ir import (
    Atomic,
    Binary,
    Binding,
    Buffer,
    Collective,
    For,
    If,
    Kernel,
    Load,
    Scalar,
    Space,
    Store,
)
from tilewright.ir.build import Names, integer, zero
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import nested, perfect_nest, redirect


def privatise(kernel: Kernel, array: str, length: int) -> Kernel:
    group = [access for access in accesses(kernel.body) if access.array == array]
    if not group or not only_adds(group):
        raise Illegal(f"the kernel does more with `{array}` than add to it")
    grid, body = perfect_nest(kernel.body, Binding.BLOCKS, Binding.THREADS, Binding.ITEMS)
    names, type = Names(kernel), group[0].type
    own, element = names.fresh(f"{array}_own"), names.variable(f"{array}_i", Scalar.I32)
    loop, total = For(element, integer(length), (), Binding.ITEMS), Load(own, element, type)
    clear = nested([loop], (Store(own, element, zero(type)),))
    hand_in = nested(
        [loop], (If(Binary("!=", total, zero(type)), (Atomic("add", array, element, total),)),)
    )
    body = redirect(body, lambda name, index: (own if name == array else name, index))
    return replace(
        kernel,
        body=nested(grid, (Collective(clear), *body, Collective(hand_in))),
        buffers=(*kernel.buffers, Buffer(own, type, Space.SHARED, length)),
    )
