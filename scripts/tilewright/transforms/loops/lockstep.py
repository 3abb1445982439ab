"""Makes a block's work-items finish each trip of a loop before any starts the next.

for x { for k { s += A[k, x] } }     becomes     for x { for k { barrier; s += A[k, x] } }

Once the block is split at that barrier, the loop runs outside the loops over work-items, and a
walk down the columns of an array has become a walk along its rows.
"""

from dataclasses import replace

from tilewright.ir import Barrier, Body, For, Kernel
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import rewrite_loops


def lockstep(kernel: Kernel, loop: str) -> Kernel:
    def rule(old: For) -> Body:
        if old.binding.is_parallel:
            raise Illegal(f"the loop over `{loop}` is not a serial one")
        return (replace(old, body=(Barrier(), *old.body)),)

    return rewrite_loops(kernel, loop, rule)
