"""Counts indices from the start of an allocation, where the kernel's pointer lies inside it.

    out[i] = u[i - 1] + u[i + 1]
becomes, where `u` has the offset 1,
    u -= 1;  out[i] = u[i] + u[i + 2]

So the other steps see an array like any other: it starts at 0, and is aligned as it was allocated.
"""

from collections.abc import Mapping
from dataclasses import replace

from tilewright.analysis.effects import touched_arrays
from tilewright.ir import Expr, Kernel
from tilewright.ir.build import wide
from tilewright.transforms.nests import reindex
from tilewright.transforms.simplify.propagation import simplify


def from_allocations(kernel: Kernel, offsets: Mapping[str, Expr]) -> Kernel:
    touched = touched_arrays(kernel.body) if offsets else set()
    if not (moved := {name: offset for name, offset in offsets.items() if name in touched}):
        return kernel
    body = reindex(kernel.body, moved, lambda array, index: wide("+", index, moved[array]))
    return simplify(replace(kernel, body=body, offsets=tuple(moved.items())))
