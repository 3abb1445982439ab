"""The config's launch and shapes as expressions of the IR, so that tuned code can follow a call."""

from collections.abc import Mapping
from functools import reduce
from itertools import count

from tilewright import ir
from tilewright.ir.build import cast, wide
from tilewright.problem.expressions import behind
from tilewright.problem.spec import ArraySpec, KernelSpec, LaunchSpec
from tilewright.problem.syntax import EXTREMES, Node, Number, Operation, parse

_MOST_EXPANSIONS = 2000  # Formulas that use each other twice over would grow without bound.


class _NotInIntegers(Exception):
    """A size follows from a float, and so only the launcher can work it out."""


def geometry_of(
    kernel: ir.Kernel,
    spec: KernelSpec,
    launch: LaunchSpec,
    arrays: Mapping[str, ArraySpec],
    names: Mapping[str, Number],
) -> ir.Geometry | None:
    """None unless integer arithmetic leads from the arguments to the launch and the shapes."""
    arguments = {p.name: p.type for p in kernel.parameters if not p.is_array}
    given = {*arguments, *dict(spec.macros.parameters if spec.macros else ())}
    formulas = {name: text for name, text in spec.derived.items() if name not in given}
    expansions = count()

    def converted(node: Node, is_formula: bool = False) -> ir.Expr:
        if isinstance(node, Operation):
            sides = converted(node.left, is_formula), converted(node.right, is_formula)
            if node.symbol in EXTREMES:
                return ir.Call(node.symbol, sides, ir.Scalar.I64)
            if node.symbol in ("|", "^"):
                raise _NotInIntegers
            return wide(node.symbol, *sides)
        if isinstance(node, str) and node in arguments and arguments[node].is_integer:
            return cast(ir.Var(node, arguments[node]), ir.Scalar.I64)
        if (
            isinstance(node, str)
            and node in formulas
            and not behind([node], formulas).isdisjoint(arguments)
        ):
            if next(expansions) > _MOST_EXPANSIONS:
                raise _NotInIntegers
            return converted(parse(formulas[node]), is_formula=True)
        value = names[node] if isinstance(node, str) else node
        if node in arguments or (is_formula and isinstance(value, float)):
            raise _NotInIntegers
        return ir.Const(int(value), ir.Scalar.I64)

    def axes(texts: tuple[str, ...]) -> tuple[ir.Expr, ...]:
        return tuple(converted(parse(text)) for text in [*texts, "1", "1"][:3])

    def in_scalars(array: ir.Parameter, *texts: str) -> ir.Expr:
        factors = (converted(parse(text)) for text in (*texts, str(array.components)))
        return reduce(lambda total, factor: wide("*", total, factor), factors)

    try:
        grid, block = axes(launch.threads or launch.grid or ()), axes(launch.block)
        if launch.threads:
            pairs = zip(grid, block, strict=True)
            grid = tuple(wide("/", wide("+", n, wide("-", width, 1)), width) for n, width in pairs)
        specs = [(p, arrays[p.name]) for p in kernel.parameters if p.is_array]
        lengths = tuple((p.name, in_scalars(p, *("0",) if a.absent else a.shape)) for p, a in specs)
        offsets = tuple((p.name, in_scalars(p, a.offset)) for p, a in specs if a.offset)
        return ir.Geometry(grid, block, converted(parse(launch.shared_bytes)), lengths, offsets)
    except _NotInIntegers:
        return None
