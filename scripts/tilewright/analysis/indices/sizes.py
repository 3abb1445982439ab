"""Sizes that are worked out from others, such as a number of tiles, and their configured values."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.indices.polynomial import Interval, Polynomial, factors
from tilewright.ir.build import integer, scalar_of, scaled, wide
from tilewright.ir.evaluate import evaluate
from tilewright.ir.walk import (
    map_all_expressions,
    map_operands,
    operands,
    rewrite_each,
    subexpressions,
)

OPERATORS: dict[str, Callable[[int, int], int]] = {
    **{"/": operator.floordiv, "%": operator.mod, "min": min, "max": max},
    **{"<<": operator.lshift, ">>": operator.rshift, "&": operator.and_},
}


def sum_of(form: Polynomial) -> ir.Expr:
    """`form` in 64 bits, for a transform that leaves the narrowing to `simplify`."""
    total: ir.Expr = ir.Const(form.constant, ir.Scalar.I64)
    for monomial, coefficient in form.terms.items():
        term, *others = factors(monomial)
        for other in others:
            term = wide("*", term, other)
        total = scaled(term, coefficient, total)
    return total


def derived(op: str, left: Polynomial, right: Polynomial, limits: Interval) -> ir.Size:
    """A quotient's or a shift's operands must not be negative, so that Python agrees with C."""
    if op in ("min", "max"):
        name = f"{op}({left.text()}, {right.text()})"
    else:
        first, second = (_bracketed(side.text()) for side in (left, right))
        name = f"({first} {op} {second})"
    type = ir.Scalar.I32 if max(map(abs, limits)) <= ir.Scalar.I32.limits[1] else ir.Scalar.I64
    scale = max(atom.scale for atom in (*left.atoms, *right.atoms) if isinstance(atom, ir.Size))
    example = OPERATORS[op](left.example, right.example)
    return ir.Size(name, type, limits, example, scale, op, (sum_of(left), sum_of(right)))


def _bracketed(text: str) -> str:
    return text if text.isidentifier() or text.isdecimal() else f"({text})"


def sizes_in(expr: ir.Expr) -> Iterator[ir.Size]:
    """With those that they are worked out from."""
    for node in subexpressions(expr):
        if isinstance(node, ir.Size):
            yield node
            yield from (size for part in node.parts for size in sizes_in(part))


def arguments_in(expr: ir.Expr) -> set[str]:
    return {size.name for size in sizes_in(expr) if not size.op}


def is_settled(expr: ir.Expr) -> bool:
    """Whether it is an integer that constants and sizes alone decide."""
    if isinstance(expr, ir.Size | ir.Const):
        return scalar_of(expr.type).is_integer
    is_arithmetic = isinstance(expr, ir.Binary | ir.Unary | ir.Cast)
    is_arithmetic |= isinstance(expr, ir.Call) and expr.function in OPERATORS
    return (
        is_arithmetic and scalar_of(expr.type).is_integer and all(map(is_settled, operands(expr)))
    )


def as_configured(kernel: ir.Kernel) -> ir.Kernel:
    """With each size at its example, and no idle serial loop. It is only for estimates."""

    def at_least_once(loop: ir.For) -> ir.Body:
        is_idle = isinstance(loop.count, ir.Const) and loop.count.value < 1
        return (
            replace(loop, count=integer(1)) if is_idle and not loop.binding.is_parallel else loop,
        )

    body = map_all_expressions(kernel.body, at_example)
    return replace(kernel, body=rewrite_each(ir.For, body, at_least_once))


def at_example(expr: ir.Expr) -> ir.Expr:
    if isinstance(expr, ir.Size):
        return ir.Const(expr.example, expr.type)
    new = map_operands(expr, at_example)
    if (
        new != expr
        and all(isinstance(part, ir.Const) for part in operands(new))
        and is_settled(new)
    ):
        return ir.Const(int(evaluate(new, {}, {})), scalar_of(new.type))
    return new
