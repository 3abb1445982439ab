"""Keeps the C++ compiler from fusing one product with each of the sums that use it.

    p = a * b;  x += p;  y -= p;  z += p     becomes     p = opaque(a * b);  x += p;  ...

Three multiply-adds would all wait for the multipliers, while recent processors have adders beside
them that stay idle.
"""

from collections import Counter
from dataclasses import replace

from tilewright.ir import Assign, Binary, Body, Call, Kernel, Stmt, Var, Vector
from tilewright.ir.walk import bodies_of, map_bodies, nodes_of

FEWEST_SUMS = 3


def with_products_shared(kernel: Kernel) -> Kernel:
    return replace(kernel, body=_in_block(kernel.body))


def _in_block(body: Body) -> Body:
    sums: Counter[Var] = Counter()  # that the present value of each variable has yet to enter
    done: list[Stmt] = []
    for stmt in reversed(body):
        if isinstance(stmt, Assign) and sums.pop(stmt.target, 0) >= FEWEST_SUMS:
            match stmt.value:
                case Binary("*", type=Vector(element)) if element.is_float:
                    stmt = replace(stmt, value=Call("opaque", (stmt.value,), stmt.value.type))
        for node in () if bodies_of(stmt) else nodes_of(stmt):
            if isinstance(node, Binary) and node.op in ("+", "-"):
                sums.update(side for side in (node.left, node.right) if isinstance(side, Var))
        done.append(map_bodies(stmt, _in_block))
    return tuple(reversed(done))
