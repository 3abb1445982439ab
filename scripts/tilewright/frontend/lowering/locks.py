"""Orders memory around spin locks, and refuses the waits that no schedule is sure to end.

Compilers and caches may keep what a lock guards unless a fence tells them not to. The source may
rely on `volatile` for that, which the IR doesn't have.
"""

from dataclasses import replace

from tilewright.analysis.effects import target_of
from tilewright.analysis.waiting import waits_in
from tilewright.frontend.refusal import Unsupported
from tilewright.ir import Atomic, Body, Fence, Kernel, Stmt, Store
from tilewright.ir.walk import map_bodies


def with_locks_fenced(kernel: Kernel) -> Kernel:
    if not (waits := waits_in(kernel)):
        return kernel
    if signal := next((wait for wait in waits if wait.is_for_signal), None):
        assert signal.loop.position
        raise Unsupported(
            f"a loop that waits for another thread to write `{min(signal.arrays)}`",
            "That thread may not have started. Use a barrier, or split the kernel in two.",
        ).at(signal.loop.position)
    loops = {id(wait.loop) for wait in waits}
    locks = {array for wait in waits for array in wait.arrays}

    def block(body: Body) -> Body:
        return tuple(new for stmt in body for new in statement(stmt))

    def statement(stmt: Stmt) -> Body:
        if id(stmt) in loops:  # It may poll with plain loads, which each trip must make anew.
            return map_bodies(stmt, lambda body: (Fence(), *block(body))), Fence()
        if isinstance(stmt, Store | Atomic) and stmt.array in locks:
            return (Fence(), stmt, Fence()) if target_of(stmt) else (Fence(), stmt)
        return (map_bodies(stmt, block),)

    return replace(kernel, body=block(kernel.body))
