"""Unrolls a serial loop, by asking the compiler, or fully and by itself.

for k < 3 { f(k) }     becomes, unrolled fully,     f(0); f(1); f(2)
"""

from dataclasses import replace

from tilewright.ir import TRUE, Body, For, Kernel
from tilewright.ir.walk import rewrite_each
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import all_trips, constant_count, rewrite_loops

MAX_UNROLLED_TRIPS = 128


def unroll(kernel: Kernel, loop: str, factor: int) -> Kernel:
    """A hint, so a loop that an earlier step has folded away is no fault."""

    def rule(old: For) -> Body:
        return (replace(old, unroll=factor) if old.counter.name == loop else old,)

    return replace(kernel, body=rewrite_each(For, kernel.body, rule))


def unroll_fully(kernel: Kernel, loop: str) -> Kernel:
    """Lets later steps see which loads the trips have in common."""

    def rule(old: For) -> Body:
        count = constant_count(old)
        if old.proceed != TRUE or old.binding.is_parallel or count > MAX_UNROLLED_TRIPS:
            raise Illegal(f"the loop over `{loop}` can't be unrolled fully")
        return all_trips(old)

    return rewrite_loops(kernel, loop, rule)
