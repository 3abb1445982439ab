"""Which blocks to run when the whole grid would take too long."""

from itertools import product

import numpy as np

from tilewright.emulator.executor import Mark, Trace
from tilewright.emulator.memory import Array
from tilewright.ir import Atomic, Launch, Problem
from tilewright.ir.walk import statements

_MOST_BLOCKS = 64  # each scattered block of a huge grid costs megabytes of touched pages


def edges_first(launch: Launch) -> Array:
    """Block numbers, the likeliest to go wrong first. A small grid's are all there.

    The last and the first lead, then the other corners, the middles of the edges and faces, the
    centre, and the rest in a fixed shuffle.
    """
    if not launch.blocks:
        return np.empty(0, np.uint64)
    width, height, _ = launch.grid
    corners = product(*((extent - 1, 0) for extent in launch.grid))
    middles = product(*((extent - 1, 0, extent // 2) for extent in launch.grid))
    edges = [x + width * (y + height * z) for x, y, z in (*corners, *middles)]
    return np.array(
        list(dict.fromkeys([edges[0], 0, *edges, *scattered(launch).tolist()])), np.uint64
    )


def scattered(launch: Launch) -> Array:
    """Block numbers in a fixed shuffle, so that the first few are a fair sample."""
    count = min(launch.blocks, _MOST_BLOCKS)
    return np.random.default_rng(0).choice(launch.blocks, count, replace=False).astype(np.uint64)


def last_then_first(launch: Launch, count: int) -> Array | None:
    """Blocks whose elements mostly lie in the like sample of another tiling. None is all."""
    if count >= launch.blocks:
        return None
    return np.array([launch.blocks - 1, *range(count - 1)], np.uint64)


def finished_by(trace: Trace) -> dict[str, Array]:
    """Masks of what a sample wrote. What atomics update lacks the other blocks' share.

    Where blocks hand data on, one outside the sample may yet change any element.
    """
    return {
        name: (marks & (Mark.WRITTEN | Mark.ATOMIC).value == Mark.WRITTEN.value)
        & (not trace.hands_over)
        for name, marks in trace.marks.items()
    }


def has_atomic_outputs(problem: Problem) -> bool:
    body = statements(problem.kernel.body)
    return any(isinstance(stmt, Atomic) and stmt.array in problem.sizes for stmt in body)
