"""Writes the launch as loops around what one work-item does.

    f(blockIdx.x, threadIdx.x)
becomes, with 4 blocks of 64 threads,
    for block_x < 4 { for thread_x < 64 { f(block_x, thread_x) } }
or, for a free kernel,
    for item_x < 256 { f(item_x / 64, item_x % 64) }
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.spelling import narrowed
from tilewright.ir import (
    Atomic,
    Binding,
    Body,
    Expr,
    For,
    Kernel,
    Launch,
    LaunchValue,
    Scalar,
    Triple,
)
from tilewright.ir.build import Names, cast, integer, wide
from tilewright.ir.walk import rewrite_each, rewrite_expressions
from tilewright.transforms.nests import nested

_AXES = "xyz"


class Grid(NamedTuple):
    """A launch whose numbers of blocks may be made of sizes."""

    blocks: Sequence[Polynomial]
    threads: Triple

    @staticmethod
    def of(launch: Launch) -> "Grid":
        return Grid([*map(Polynomial.of, launch.grid)], launch.block)


def with_block_loops(kernel: Kernel, grid: Grid | None, threads: Binding) -> Kernel:
    """Loops over blocks and over their threads. Without `grid`, the launch gives their lengths."""
    names = Names(kernel)
    values: dict[Expr, Expr] = {}
    loops = []
    for stem, binding in (("block", Binding.BLOCKS), ("thread", threads)):
        for axis in (2, 1, 0):
            count = LaunchValue("gridDim" if stem == "block" else "blockDim", axis)
            own = LaunchValue("blockIdx" if stem == "block" else "threadIdx", axis)
            if grid:
                length = grid.blocks[axis] if stem == "block" else Polynomial.of(grid.threads[axis])
                values[count] = narrowed(length)
                if length == ONE and axis:
                    values[own] = integer(0)
                    continue
            values[own] = counter = names.variable(f"{stem}_{_AXES[axis]}", Scalar.I32)
            loops.append(For(counter, cast(values.get(count, count), Scalar.I32), (), binding))
    return replace(kernel, body=nested(loops, _with_launch(kernel.body, values)))


def with_item_loops(kernel: Kernel, grid: Grid) -> Kernel:
    """One loop per axis over all work-items of a free kernel."""
    names = Names(kernel)
    values: dict[Expr, Expr] = {}
    loops = []
    for axis in (2, 1, 0):
        blocks, threads = grid.blocks[axis], grid.threads[axis]
        item: Expr = integer(0)
        if (count := blocks * threads) != ONE or not axis:
            item = counter = names.variable(f"item_{_AXES[axis]}", Facts().index_type(count))
            loops.append(For(counter, narrowed(count), (), Binding.ITEMS))
        values[LaunchValue("blockIdx", axis)] = wide("/", item, threads)
        values[LaunchValue("threadIdx", axis)] = wide("%", item, threads)
        values[LaunchValue("gridDim", axis)] = narrowed(blocks)
        values[LaunchValue("blockDim", axis)] = integer(threads)
    body = rewrite_each(Atomic, kernel.body, without_block_scope)
    return replace(kernel, body=nested(loops, _with_launch(body, values)))


def without_block_scope(stmt: Atomic) -> Body:
    """The threads of one of the user's blocks may end up in several of ours."""
    return (replace(stmt, scope="device") if stmt.scope == "block" else stmt,)


def _with_launch(body: Body, values: Mapping[Expr, Expr]) -> Body:
    def visit(expr: Expr) -> Expr:
        return (
            cast(values[expr], Scalar.U32)
            if isinstance(expr, LaunchValue) and expr in values
            else expr
        )

    return rewrite_expressions(body, visit)
