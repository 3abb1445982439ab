"""Writes each size as what it is worked out from, which is all that the printed languages have."""

from collections.abc import Mapping
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.spelling import narrowed
from tilewright.ir.build import cast
from tilewright.ir.walk import rewrite_expressions


def spelt_out(size: ir.Size, type: ir.Type) -> ir.Expr:
    """As `type`, with one level of its parts."""
    if not size.op:
        return cast(ir.Var(size.name, size.type), type)
    left, right = (narrowed(Facts().congruent(part)) for part in size.parts)
    is_narrow = size.op != "<<" and all(_holds_in_int(side) for side in (left, right))
    sides = [_as(side, ir.Scalar.I32 if is_narrow else ir.Scalar.I64) for side in (left, right)]
    if size.op in ("min", "max"):
        return cast(ir.Call(size.op, tuple(sides), sides[0].type), type)
    return cast(ir.Binary(size.op, *sides), type)


def _holds_in_int(expr: ir.Expr) -> bool:
    return Facts().fits(Facts().polynomial(expr), ir.Scalar.I32)


def _as(expr: ir.Expr, type: ir.Scalar) -> ir.Expr:
    return ir.Const(expr.value, type) if isinstance(expr, ir.Const) else cast(expr, type)


def with_whole_multiples(kernel: ir.Kernel, units: Mapping[str, int]) -> ir.Kernel:
    """`8 * (N / 4)` is `2 * N`, where 4 divides `N`. After this, that is no longer known."""
    quotients = {f"({name} / {unit})": unit for name, unit in units.items()}

    def whole(expr: ir.Expr) -> ir.Expr:
        match expr:
            case ir.Binary(
                "*", ir.Const(c, type), (ir.Size() as size) | ir.Cast(ir.Size() as size)
            ):
                if (unit := quotients.get(size.name)) and not c % unit:
                    argument = cast(Facts().congruent(size.parts[0]).atoms[0], type)
                    return (
                        argument
                        if c == unit
                        else ir.Binary("*", ir.Const(c // unit, type), argument)
                    )
        return expr

    return replace(kernel, body=rewrite_expressions(kernel.body, whole)) if units else kernel
