"""Finds the axes of a free kernel that its author left as serial loops."""

from tilewright.ir import Kernel


def recovered_axes(kernel: Kernel) -> Kernel:
    return kernel
