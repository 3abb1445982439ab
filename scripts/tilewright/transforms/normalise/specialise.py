"""Writes the launch as loops, and brings a kernel to the one form that the other steps expect.

    i = blockIdx.x * blockDim.x + threadIdx.x;  if (i >= N) return;  out[i] = 1

becomes

    for i < N { out[i] = 1 }

where `N` is a size if it is left open, and else a constant. A free kernel becomes a nest of loops
over work-items; a group kernel, loops over blocks and over their work-items. Either way, indices
are sums of loop counters wherever they can be.
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import is_free, variables_in
from tilewright.analysis.indices.assumptions import assume, cached
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import narrowed
from tilewright.ir.build import integer
from tilewright.ir.walk import substitute, substitute_in
from tilewright.problem.binding import MAX_BLOCKS_PER_AXIS
from tilewright.transforms.errors import Illegal
from tilewright.transforms.grid import Grid, with_block_loops, with_item_loops
from tilewright.transforms.normalise.allocations import from_allocations
from tilewright.transforms.normalise.axes import (
    fold_grid_stride_loops,
    unflatten,
    users_names,
    with_names,
)
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.normalise.counting import count_loops
from tilewright.transforms.normalise.decisions import cut_long_decisions
from tilewright.transforms.normalise.edges import with_edge_tests_outside
from tilewright.transforms.normalise.givens import with_defaults, without_null_tests
from tilewright.transforms.normalise.registers import keep_in_registers
from tilewright.transforms.normalise.symbols import FIXED, Symbols, sizes_of, values_of, widest
from tilewright.transforms.simplify.powers import with_products
from tilewright.transforms.simplify.propagation import simplify
from tilewright.transforms.undo import Undone, undo
from tilewright.transforms.undo.clamps import with_clamps


def specialise(problem: ir.Problem, symbols: Symbols = FIXED) -> ir.Kernel:
    return _version(problem, symbols).kernel


def findings(problem: ir.Problem, symbols: Symbols) -> frozenset[str]:
    """What there is to undo in this version. Raises `Illegal` if there is nothing."""
    return _version(problem, replace(symbols, undone=True)).findings


def _version(problem: ir.Problem, symbols: Symbols) -> Undone:
    kernel, launch = problem.kernel, problem.launch
    geometry = problem.geometry if symbols.open else _as_configured(problem)
    if not geometry or not set(symbols.open) <= set(widest(problem).open):
        raise Illegal("the launch or the config does not let these sizes stay open")
    symbols = replace(symbols, multiples=tuple(symbols.multiples_in(problem).items()))
    scale = max(launch.blocks * launch.threads_per_block, *problem.sizes.values(), 1)
    sizes = tuple(sizes_of(problem).items()), symbols, geometry, launch.block, scale
    givens = problem.defaulted, problem.absent
    return _specialise(kernel, *sizes, *givens, problem.relaxed, kernel.position)


def _as_configured(problem: ir.Problem) -> ir.Geometry:
    launch = problem.launch
    lengths, offsets = (
        tuple((name, integer(n)) for name, n in by_array.items())
        for by_array in (problem.sizes, problem.offsets)
    )
    grid, block = (tuple(map(integer, axes)) for axes in (launch.grid, launch.block))
    return ir.Geometry(grid, block, integer(launch.shared_bytes), lengths, offsets)


@cached(8)
def _specialise(
    kernel: ir.Kernel,
    sizes: tuple[tuple[str, int], ...],
    symbols: Symbols,
    geometry: ir.Geometry,
    block: ir.Triple,
    scale: int,
    defaulted: frozenset[str],
    absent: frozenset[str],
    relaxed: bool,
    _where: object,
) -> Undone:
    """`_where` keeps equal kernels from different files apart, since positions don't compare."""
    values = values_of(kernel, dict(sizes), symbols, dict(geometry.lengths).values(), scale)

    def in_sizes(expr: ir.Expr) -> Polynomial:
        if (form := Facts().polynomial(substitute(expr, values))).moving:
            raise Illegal("the launch or a shape divides or shifts a negative number")
        return form

    grid = Grid([*map(in_sizes, geometry.grid)], block)
    if any(variables_in(width).intersection(symbols.open) for width in geometry.block):
        # `widest` has shown that any blocks will do, and so blocks of one thread.
        widths = zip(grid.blocks, map(in_sizes, geometry.block), strict=True)
        grid = Grid([blocks * width for blocks, width in widths], (1, 1, 1))
        for places in grid.blocks:  # Each is now a `blockIdx`, which a kernel may hold in an int.
            assume(-places + MAX_BLOCKS_PER_AXIS)
    kernel = with_defaults(without_null_tests(kernel, absent), defaulted)
    kernel = replace(
        kernel,
        body=substitute_in(kernel.body, values),
        lengths=tuple((name, sum_of(in_sizes(length))) for name, length in geometry.lengths),
        shared_bytes=sum_of(in_sizes(geometry.shared_bytes)),
    )
    offsets = {name: narrowed(in_sizes(offset)) for name, offset in geometry.offsets}
    kernel = from_allocations(_in_loops(kernel, grid, relaxed, symbols.undone), offsets)
    return undo(kernel, relaxed) if symbols.undone else Undone(kernel, frozenset())


def _in_loops(kernel: ir.Kernel, grid: Grid, relaxed: bool, is_undone: bool) -> ir.Kernel:
    if kernel.language == "generated":  # It was written in that form.
        kernel = with_item_loops(kernel, grid)
        return with_names(tighten_loops(simplify(kernel)), users_names(kernel))
    kernel = cut_long_decisions(kernel)
    kernel = with_products(kernel) if relaxed else kernel
    if not is_free(kernel):
        kernel = with_block_loops(kernel, grid, ir.Binding.ITEMS)
        kernel = with_clamps(kernel) if is_undone else kernel
        return keep_in_registers(count_loops(kernel, keep_tiny=is_undone))
    kernel = with_item_loops(kernel, grid)
    wishes = users_names(kernel)
    kernel = unflatten(
        tighten_loops(with_edge_tests_outside(fold_grid_stride_loops(count_loops(kernel))))
    )
    return with_names(keep_in_registers(tighten_loops(kernel)), wishes)
