"""Hands the loops over blocks and threads to a GPU launch.

    for b < 4 { for y < 2 { for x < 32 { f } } }
becomes, launched as 4 blocks of 64 threads,
    b = blockIdx.x;  x = threadIdx.x % 32;  y = threadIdx.x / 32;  f
"""

from dataclasses import replace
from functools import reduce
from math import prod
from operator import mul

from tilewright import ir
from tilewright.analysis.effects import synchronises
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.ir.build import cast
from tilewright.ir.walk import statements
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import constant_count, perfect_nest, regular_count
from tilewright.transforms.simplify.fold import cast_folded
from tilewright.transforms.simplify.propagation import without_dead_code


def launch_on_gpu(kernel: ir.Kernel) -> tuple[ir.Kernel, Polynomial, int]:
    """Also the numbers of blocks and threads. Both are flat, as only a grid's x may be long."""
    blocks, inside = perfect_nest(kernel.body, ir.Binding.BLOCKS)
    threads, body = perfect_nest(inside, ir.Binding.THREADS)
    if any(_synchronises_in_turn(stmt) for stmt in statements(body)):
        raise Illegal("work-items that wait at a barrier must run at the same time")
    counts, facts = [regular_count(loop) for loop in blocks], Facts()
    block_count, thread_count = reduce(mul, counts, ONE), prod(map(constant_count, threads))
    fits = all(map(facts.ensures, counts)) and (
        facts.fits(block_count, ir.Scalar.I32)
        or facts.ensures(-block_count + ir.Scalar.I32.limits[1])
    )
    if thread_count > ir.MAX_THREADS_PER_BLOCK or not fits:
        raise Illegal(f"no GPU launches {block_count.example} blocks of {thread_count} threads")
    start = _digits(ir.LaunchValue("blockIdx", 0), blocks) + _digits(
        ir.LaunchValue("threadIdx", 0), threads
    )
    return replace(kernel, body=without_dead_code(start + body)), block_count, thread_count


def _synchronises_in_turn(stmt: ir.Stmt) -> bool:
    in_turn = isinstance(stmt, ir.For) and stmt.binding.is_parallel and synchronises(stmt.body)
    return in_turn or isinstance(stmt, ir.Collective)


def _digits(number: ir.Expr, loops: list[ir.For]) -> ir.Body:
    digits = []
    for loop in reversed(loops):
        length = cast_folded(loop.count, ir.Scalar.U32)
        digit = number if loop is loops[0] else ir.Binary("%", number, length)
        digits.append(ir.Assign(loop.counter, cast(digit, loop.counter.type)))
        number = ir.Binary("/", number, length) if loop.fixed_trips != 1 else number
    return tuple(digits)
