"""Recovers the plain computation from a kernel that its author scheduled for one GPU."""

from tilewright.analysis.effects import is_free
from tilewright.ir import Kernel
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.recovery import recovered_axes


def undo(kernel: Kernel, relaxed: bool) -> Kernel:
    """`kernel` is specialised. Raises `Illegal` if there is nothing to undo."""
    if not is_free(kernel) or (plain := recovered_axes(kernel)) == kernel:
        raise Illegal("the kernel has no schedule of its own that can be undone")
    return plain
