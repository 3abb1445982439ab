"""Gives work-items that come to run together their own parts of a private array.

    float v[8];  for x < 4 { v[j] = 1 }
becomes
    float v[32];  for x < 4 { v[8 * x + j] = 1 }
"""

from dataclasses import replace

from tilewright.analysis.effects import touched_arrays
from tilewright.ir import Body, Expr, For, Kernel, Space
from tilewright.ir.build import scaled
from tilewright.transforms.nests import (
    constant_count,
    loops_named,
    reindex,
    rewrite_loops,
    with_buffers,
)


def expand_private_arrays(kernel: Kernel, loop: str, *, interleaved: bool) -> Kernel:
    """`interleaved` puts the work-items' copies of one element side by side, as lanes want."""
    outside = touched_arrays(rewrite_loops(kernel, loop, lambda _: ()).body)
    sizes = {
        buffer.name: buffer.size
        for buffer in kernel.buffers
        if buffer.space is Space.PRIVATE and buffer.size and buffer.name not in outside
    }
    if not sizes:
        return kernel
    width = max(map(constant_count, loops_named(kernel.body, loop)))

    def rule(old: For) -> Body:
        def in_own_part(array: str, index: Expr) -> Expr:
            if interleaved:
                return scaled(index, width, old.counter)
            return scaled(old.counter, sizes[array], index)

        return (replace(old, body=reindex(old.body, sizes, in_own_part)),)

    grown = (replace(b, size=sizes[b.name] * width) for b in kernel.buffers if b.name in sizes)
    return with_buffers(rewrite_loops(kernel, loop, rule), grown)
