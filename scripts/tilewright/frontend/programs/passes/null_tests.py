"""Tells a kernel that tests a pointer whether the program passed it a null one.

    add<<<...>>>(x, nullptr)     if (bias) ...

    add<<<...>>>(x, nothing, false)     if (bias_exists && bias) ...

A launch in the IR takes an array for every pointer, so an empty one stands in.
"""

from collections.abc import Sequence
from dataclasses import replace

from tilewright import ir
from tilewright.ir.build import Names, all_of
from tilewright.ir.walk import expressions, rewrite_expressions


def tested_arrays(kernel: ir.Kernel) -> list[str]:
    """In the order of the parameters."""
    tested = set(map(_tested_by, expressions(kernel.body)))
    return [parameter.name for parameter in kernel.parameters if parameter.name in tested]


def _tested_by(expr: ir.Expr) -> str | None:
    match expr:
        case ir.Call("not_null", (ir.Address(array),)):
            return array
    return None


def with_null_tests(launch: ir.LaunchKernel, exist: Sequence[ir.Expr]) -> ir.LaunchKernel:
    """`exist` tells for each of the `tested_arrays` whether the launch has one."""
    kernel = launch.kernel
    doubts = {n: it for n, it in zip(tested_arrays(kernel), exist, strict=True) if it != ir.TRUE}
    if not doubts:
        return launch
    names = Names(kernel, separator="_")
    flags = {name: names.variable(f"{name}_is_given", ir.Scalar.BOOL) for name in doubts}
    parameters = (
        *kernel.parameters,
        *(ir.Parameter(it.name, ir.Scalar.BOOL) for it in flags.values()),
    )

    def test(expr: ir.Expr) -> ir.Expr:
        flag = flags.get(_tested_by(expr) or "")
        return all_of([flag, expr]) if flag else expr

    def told(form: ir.Kernel) -> ir.Kernel:
        body, on_gpu = rewrite_expressions(form.body, test), form.on_gpu and told(form.on_gpu)
        return replace(form, parameters=parameters, body=body, on_gpu=on_gpu, convention=None)

    return replace(launch, kernel=told(kernel), arguments=(*launch.arguments, *doubts.values()))
