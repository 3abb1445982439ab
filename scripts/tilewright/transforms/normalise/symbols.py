"""Which integer arguments a version of the tuned code leaves open, and what stands for each."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from operator import mul

from tilewright import ir
from tilewright.analysis.blocks import ignores_blocks
from tilewright.analysis.effects import closure, definitions, variables_in
from tilewright.analysis.indices.assumptions import assume
from tilewright.analysis.indices.facts import is_integer, quotient
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.ir.build import cast
from tilewright.ir.walk import expressions, operands, statements
from tilewright.problem.binding import MAX_BLOCKS_PER_AXIS


@dataclass(frozen=True)
class Symbols:
    """Every size that is not `open` is fixed at its configured value."""

    open: tuple[str, ...] = ()
    multiples: tuple[tuple[str, int], ...] = ()  # open sizes, each with a number that divides it
    undone: bool = False  # the version is the plain computation, without its author's schedule

    def multiples_in(self, problem: ir.Problem) -> dict[str, int]:
        """A recipe is also built at other sizes, to be checked there."""
        values = problem.scalars
        return {n: unit for n, unit in self.multiples if values[n] > 0 and not values[n] % unit}


FIXED = Symbols()


def sizes_of(problem: ir.Problem) -> dict[str, int]:
    """The integer arguments that shape addresses, control or the call. A seed, say, is none."""
    if problem.kernel.is_program:
        integers = (
            p.name for p in problem.kernel.parameters if not (p.is_array or p.type.is_float)
        )
        return {name: int(problem.scalars[name]) for name in integers}
    body = problem.kernel.body
    roots: list[ir.Expr] = [
        s.condition for s in statements(body) if isinstance(s, ir.If | ir.While)
    ]
    roots += [s.index for s in statements(body) if isinstance(s, ir.Store | ir.Atomic)]
    roots += [e.index for e in expressions(body) if isinstance(e, ir.Load)]
    roots += [e.condition for e in expressions(body) if isinstance(e, ir.Select)]
    if call := problem.geometry:
        roots += [*call.grid, *call.block, call.shared_bytes, *dict(call.lengths).values()]
        roots += dict(call.offsets).values()
    values = definitions(body)
    found = closure(_integer_inputs(roots), lambda name: _integer_inputs(values[name]))
    scalars = [p.name for p in problem.kernel.parameters if not p.is_array and p.name in found]
    return {name: int(problem.scalars[name]) for name in scalars if name not in problem.varying}


def _integer_inputs(exprs: Iterable[ir.Expr]) -> Iterator[str]:
    for expr in exprs:
        is_opaque = isinstance(expr, ir.Load) or (isinstance(expr, ir.Binary) and expr.op == "^")
        if not is_opaque and (is_integer(expr) or expr.type is ir.Scalar.BOOL):
            yield from [expr.name] if isinstance(expr, ir.Var) else _integer_inputs(operands(expr))


def widest(problem: ir.Problem) -> Symbols:
    """All that may stay open. A block's shape is part of the code, unless it is implied and the
    kernel sees only its threads' places in the whole grid."""
    if not problem.geometry:
        return FIXED
    of_block = set[str]().union(*map(variables_in, problem.geometry.block))
    places = map(mul, problem.launch.grid, problem.launch.block)
    can_be_blocks = max(places) <= MAX_BLOCKS_PER_AXIS  # of one thread each
    if of_block & problem.kernel.implied and can_be_blocks and ignores_blocks(problem.kernel):
        of_block -= problem.kernel.implied
    fixed = problem.fixed | problem.defaulted | of_block
    return Symbols(tuple(name for name in sizes_of(problem) if name not in fixed))


def values_of(
    kernel: ir.Kernel,
    sizes: Mapping[str, int],
    symbols: Symbols,
    lengths: Iterable[ir.Expr],
    scale: int,
) -> dict[str, ir.Expr]:
    """What stands for each of `sizes`. One in an array's length is taken to be at least 0."""
    types = {parameter.name: parameter.type for parameter in kernel.parameters}
    of_arrays, units = kernel.implied.union(*map(variables_in, lengths)), dict(symbols.multiples)
    values: dict[str, ir.Expr] = {}
    for name, value in sizes.items():
        type = types[name]
        if name not in symbols.open:
            values[name] = ir.Const(value, type)
        elif type.is_integer:  # An open flag stays a plain argument.
            is_length = name in of_arrays and value >= 0
            limits = 0 if is_length else type.limits[0], type.limits[1]
            values[name] = size = ir.Size(name, type, limits, value, scale)
            if is_length:
                assume(Polynomial.of(size))
            if name in units and (whole := quotient(Polynomial.of(size), units[name])):
                values[name] = cast(sum_of(whole * units[name]), type)
    return values
