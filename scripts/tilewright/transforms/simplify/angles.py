"""Lets the sine and the cosine of one angle share their work, in vector code.

    x = cos(a);  y = sin(a);  z = sin(b)     becomes     x = paired_cos(a);  y = paired_sin(a);  ...

A paired routine computes both, so the C++ compiler finds the two calls nearly the same. For one
of them alone, the plain routine is shorter.
"""

from dataclasses import replace

from tilewright.ir import Call, Expr, Kernel, Vector
from tilewright.ir.walk import expressions, map_all_expressions, map_operands

_NAMES = {"sin": "sin", "fast_sin": "sin", "cos": "cos", "fast_cos": "cos"}


def with_paired_angles(kernel: Kernel) -> Kernel:
    angles: dict[str, set[tuple[Expr, ...]]] = {"sin": set(), "cos": set()}
    for expr in expressions(kernel.body):
        if isinstance(expr, Call) and expr.function in _NAMES and isinstance(expr.type, Vector):
            angles[_NAMES[expr.function]].add(expr.arguments)
    shared = angles["sin"] & angles["cos"]

    def paired(expr: Expr) -> Expr:
        if isinstance(expr, Call) and expr.function in _NAMES and expr.arguments in shared:
            expr = replace(expr, function=f"paired_{_NAMES[expr.function]}")
        return map_operands(expr, paired)

    return replace(kernel, body=map_all_expressions(kernel.body, paired)) if shared else kernel
