"""Removes the loops that run once. Steps name loops, so this comes after the last of them.

for x < 1 { f(x) }     becomes     f(0)
"""

from dataclasses import replace

from tilewright.ir import TRUE, Binding, Body, Const, For, Kernel, Stmt
from tilewright.ir.walk import rewrite_statements
from tilewright.transforms.nests import all_trips


def without_single_trips(kernel: Kernel) -> Kernel:
    def rule(stmt: Stmt) -> Body:
        match stmt:
            case For(count=Const(1), binding=binding, proceed=proceed) if proceed == TRUE:
                if binding not in (Binding.BLOCKS, Binding.THREADS):
                    return all_trips(stmt)
        return (stmt,)

    return replace(kernel, body=rewrite_statements(kernel.body, rule))
