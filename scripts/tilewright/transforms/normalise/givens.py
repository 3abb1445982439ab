"""Folds in what the fast path's guard tests besides the sizes: defaults, and null pointers.

    out[i] = gain[0] * x[i] + (bias != 0 ? bias[i] : 1)
becomes, where `gain` is a `__constant__` array at its initialiser,
    out[i] = gain_default[0] * x[i] + bias[i]
"""

from collections.abc import Set
from dataclasses import replace

from tilewright.ir import FALSE, TRUE, Address, Buffer, Call, Const, Expr, Kernel, Space
from tilewright.ir.build import Names
from tilewright.ir.walk import expressions, rewrite_expressions, substitute_in
from tilewright.transforms.nests import redirect


def with_defaults(kernel: Kernel, names: Set[str]) -> Kernel:
    """The parameters of these names stay in the signature, but are no longer read."""
    if not names:
        return kernel
    fresh, left = Names(kernel).fresh, [p for p in kernel.parameters if p.name in names]
    scalars = {p.name: Const(p.default[0], p.type) for p in left if not p.is_array}
    tables = {
        p.name: Buffer(
            fresh(f"{p.name}_default"), p.type, Space.CONSTANT, len(p.default), p.default
        )
        for p in left
        if p.is_array
    }
    body = redirect(
        substitute_in(kernel.body, scalars),
        lambda array, index: (tables[array].name if array in tables else array, index),
    )
    return replace(kernel, body=body, buffers=(*kernel.buffers, *tables.values()))


def tested_for_null(kernel: Kernel) -> set[str]:
    return {array for expr in expressions(kernel.body) if (array := _tested(expr))}


def without_null_tests(kernel: Kernel, absent: Set[str]) -> Kernel:
    def answered(expr: Expr) -> Expr:
        if array := _tested(expr):
            return FALSE if array in absent else TRUE
        return expr

    return replace(kernel, body=rewrite_expressions(kernel.body, answered))


def _tested(expr: Expr) -> str:
    match expr:
        case Call("not_null", (Address(array),)):
            return array
    return ""
