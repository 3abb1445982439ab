"""Orders memory between threads, and refuses the waits that no schedule is sure to end.

Compilers and caches may keep what a lock guards, or what another block has handed over, unless a
fence tells them not to. The source may rely on `volatile` for that, which the IR doesn't have.
"""

from dataclasses import replace

from tilewright.analysis.effects import target_of
from tilewright.analysis.waiting import Wait, waits_in
from tilewright.frontend.ordering.lockstep import may_need_lockstep, with_lockstep, without_lockstep
from tilewright.frontend.refusal import Unsupported
from tilewright.ir import Atomic, Body, Fence, Kernel, Stmt, Store
from tilewright.ir.walk import contains, map_bodies, rewrite_each


def with_memory_ordered(kernel: Kernel) -> Kernel:
    """In lockstep, the lane that holds a lock would wait for those that want it."""
    kernel = _with_readers_fenced(kernel)
    is_marked = may_need_lockstep(kernel)
    plain = without_lockstep(kernel) if is_marked else kernel
    if waits := waits_in(plain):
        return _with_locks_fenced(plain, waits)
    return with_lockstep(kernel) if is_marked else kernel


def _with_readers_fenced(kernel: Kernel) -> Kernel:
    """Where writers fence, an atomic's result may say that their data are ready."""
    if not contains(kernel.body, Fence):
        return kernel
    shared = {buffer.name for buffer in kernel.buffers}

    def fenced(stmt: Atomic) -> Body:
        fence = Fence("block" if stmt.array in shared else stmt.scope, position=stmt.position)
        return (stmt, fence) if stmt.result else (stmt,)

    return replace(kernel, body=rewrite_each(Atomic, kernel.body, fenced))


def _with_locks_fenced(kernel: Kernel, waits: list[Wait]) -> Kernel:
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
