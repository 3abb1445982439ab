"""Hands the loops over blocks and threads to a GPU launch.

    for b < 4 { for y < 2 { for x < 32 { f } } }
becomes, launched as 4 blocks of 64 threads,
    b = blockIdx.x;  x = threadIdx.x % 32;  y = threadIdx.x / 32;  f
"""

from dataclasses import replace
from math import prod

from tilewright import ir
from tilewright.analysis.effects import synchronises
from tilewright.analysis.shared_layout import dynamic_shared_bytes
from tilewright.ir.build import cast
from tilewright.ir.walk import statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import constant_count, perfect_nest
from tilewright.transforms.simplify.propagation import without_dead_code


def launch_on_gpu(kernel: ir.Kernel, shared_bytes: int) -> tuple[ir.Kernel, ir.Launch]:
    """Both levels are flat, since only a grid's x axis may be long."""
    blocks, inside = perfect_nest(kernel.body, ir.Binding.BLOCKS)
    threads, body = perfect_nest(inside, ir.Binding.THREADS)
    if any(_synchronises_in_turn(stmt) for stmt in statements(body)):
        raise Illegal("work-items that wait at a barrier must run at the same time")
    block_count, thread_count = (prod(map(constant_count, loops)) for loops in (blocks, threads))
    if thread_count > ir.MAX_THREADS_PER_BLOCK or block_count > ir.Scalar.I32.limits[1]:
        raise Illegal(f"no GPU launches {block_count} blocks of {thread_count} threads")
    start = _digits(ir.LaunchValue("blockIdx", 0), blocks) + _digits(
        ir.LaunchValue("threadIdx", 0), threads
    )
    launch = ir.Launch(
        (block_count, 1, 1), (thread_count, 1, 1), dynamic_shared_bytes(kernel, shared_bytes)
    )
    return replace(kernel, body=without_dead_code(start + body)), launch


def _synchronises_in_turn(stmt: ir.Stmt) -> bool:
    in_turn = isinstance(stmt, ir.For) and stmt.binding.is_parallel and synchronises(stmt.body)
    return in_turn or isinstance(stmt, ir.Collective)


def _digits(number: ir.Expr, loops: list[ir.For]) -> ir.Body:
    digits = []
    for loop in reversed(loops):
        length = ir.Const(constant_count(loop), ir.Scalar.U32)
        digit = number if loop is loops[0] else ir.Binary("%", number, length)
        digits.append(ir.Assign(loop.counter, cast(digit, loop.counter.type)))
        number = ir.Binary("/", number, length) if length.value > 1 else number
    return tuple(digits)
