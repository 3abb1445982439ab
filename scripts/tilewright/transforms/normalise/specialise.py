"""Fixes a kernel's sizes and launch, and brings it to the one form that the other steps expect.

    i = blockIdx.x * blockDim.x + threadIdx.x;  if (i >= N) return;  out[i] = 1
becomes, with N = 100,
    for i < 100 { out[i] = 1 }

A free kernel becomes a nest of loops over work-items; a group kernel, loops over blocks and over
their work-items. Either way, indices are sums of loop counters wherever they can be.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from tilewright import ir
from tilewright.analysis.effects import closure, definitions, is_free
from tilewright.analysis.indices.facts import is_integer
from tilewright.analysis.indices.lengths import Readable, readable_parts
from tilewright.ir.walk import expressions, operands, statements, substitute_in
from tilewright.transforms.grid import with_block_loops, with_item_loops
from tilewright.transforms.normalise.axes import (
    fold_grid_stride_loops,
    unflatten,
    users_names,
    with_names,
)
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.normalise.counting import count_loops
from tilewright.transforms.normalise.decisions import cut_long_decisions
from tilewright.transforms.normalise.givens import with_defaults, without_null_tests
from tilewright.transforms.normalise.registers import keep_in_registers
from tilewright.transforms.simplify.powers import with_products


def specialise(problem: ir.Problem) -> ir.Kernel:
    kernel, sizes = problem.kernel, tuple(sizes_of(problem).items())
    fixed = sizes, problem.defaulted, problem.launch, problem.relaxed
    return _specialise(kernel, *fixed, kernel.position)


def readable_parts_of(problem: ir.Problem) -> dict[str, Readable]:
    """What steps may read ahead of need, and so what the guard must find there."""
    return _readable_parts(specialise(problem), tuple(problem.sizes.items()))


@lru_cache(maxsize=8)
def _readable_parts(kernel: ir.Kernel, sizes: tuple[tuple[str, int], ...]) -> dict[str, Readable]:
    return readable_parts(kernel, dict(sizes))


def sizes_of(problem: ir.Problem) -> dict[str, int]:
    """The integer arguments that shape addresses and control. A seed, say, stays an argument."""
    body = problem.kernel.body
    roots: list[ir.Expr] = [
        s.condition for s in statements(body) if isinstance(s, ir.If | ir.While)
    ]
    roots += [s.index for s in statements(body) if isinstance(s, ir.Store | ir.Atomic)]
    roots += [e.index for e in expressions(body) if isinstance(e, ir.Load)]
    roots += [e.condition for e in expressions(body) if isinstance(e, ir.Select)]
    values = definitions(body)
    found = closure(_integer_inputs(roots), lambda name: _integer_inputs(values[name]))
    scalars = [p.name for p in problem.kernel.parameters if not p.is_array and p.name in found]
    return {name: int(problem.scalars[name]) for name in scalars}


def _integer_inputs(exprs: Iterable[ir.Expr]) -> Iterator[str]:
    for expr in exprs:
        is_opaque = isinstance(expr, ir.Load) or (isinstance(expr, ir.Binary) and expr.op == "^")
        if not is_opaque and (is_integer(expr) or expr.type is ir.Scalar.BOOL):
            yield from [expr.name] if isinstance(expr, ir.Var) else _integer_inputs(operands(expr))


@lru_cache(maxsize=8)
def _specialise(
    kernel: ir.Kernel,
    sizes: tuple[tuple[str, int], ...],
    defaulted: frozenset[str],
    launch: ir.Launch,
    relaxed: bool,
    _where: object,
) -> ir.Kernel:
    """`_where` keeps equal kernels from different files apart, since positions don't compare."""
    kernel = with_defaults(without_null_tests(kernel), defaulted)
    types = {parameter.name: parameter.type for parameter in kernel.parameters}
    constants = {name: ir.Const(value, types[name]) for name, value in sizes}
    kernel = cut_long_decisions(replace(kernel, body=substitute_in(kernel.body, constants)))
    kernel = with_products(kernel) if relaxed else kernel
    if not is_free(kernel):
        return keep_in_registers(count_loops(with_block_loops(kernel, launch, ir.Binding.ITEMS)))
    kernel = with_item_loops(kernel, launch)
    wishes = users_names(kernel)
    kernel = unflatten(fold_grid_stride_loops(count_loops(kernel)))
    return with_names(keep_in_registers(tighten_loops(kernel)), wishes)
