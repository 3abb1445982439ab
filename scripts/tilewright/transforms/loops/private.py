"""Gives work-items that come to run together their own parts of a private array.

    float v[8];  for x < 4 { v[j] = 1 }
becomes
    float v[32];  for x < 4 { v[8 * x + j] = 1 }
"""

from dataclasses import replace

from tilewright.analysis.effects import touched_arrays
from tilewright.ir import Body, Expr, For, Kernel, Space
from tilewright.ir.build import scaled
from tilewright.transforms.nests import constant_count, loops_named, redirect, rewrite_loops


def widen_private_arrays(kernel: Kernel, loop: str, *, interleaved: bool) -> Kernel:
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
        def move(array: str, index: Expr) -> tuple[str, Expr]:
            if array not in sizes:
                return array, index
            if interleaved:
                return array, scaled(index, width, old.counter)
            return array, scaled(old.counter, sizes[array], index)

        return (replace(old, body=redirect(old.body, move)),)

    buffers = [
        replace(b, size=sizes[b.name] * width) if b.name in sizes else b for b in kernel.buffers
    ]
    return replace(rewrite_loops(kernel, loop, rule), buffers=tuple(buffers))
