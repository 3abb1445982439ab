"""Removes the loops that run once. Steps name loops, so this comes after the last of them.

for x < 1 { f(x) }     becomes     f(0)
"""

from tilewright.ir import Binding, Kernel
from tilewright.transforms.nests import unroll_where


def without_single_trips(kernel: Kernel) -> Kernel:
    grid = Binding.BLOCKS, Binding.THREADS
    return unroll_where(kernel, lambda loop: loop.fixed_trips == 1 and loop.binding not in grid)
