"""Removes the loops that run once. Steps name loops, so this comes after the last of them."""

from dataclasses import replace

from tilewright.ir import TRUE, Binding, Body, Const, For, Kernel, Stmt
from tilewright.ir.build import scalar_of, zero
from tilewright.ir.walk import rewrite_statements, substitute_in


def without_single_trips(kernel: Kernel) -> Kernel:
    def rule(stmt: Stmt) -> Body:
        match stmt:
            case For(counter, Const(1), body, binding, proceed) if proceed == TRUE:
                if binding not in (Binding.BLOCKS, Binding.THREADS):
                    return substitute_in(body, {counter.name: zero(scalar_of(counter.type))})
        return (stmt,)

    return replace(kernel, body=rewrite_statements(kernel.body, rule))
