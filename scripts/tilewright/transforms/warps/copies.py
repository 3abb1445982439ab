"""Gives each lane several work-items, which share the warp's constants, indices and loops.

    k = numbers[row] * c[indices[row] + lane]
becomes
    k = numbers[row] * c[indices[row] + lane];  k2 = numbers[row] * c[indices[row] + lane + size]

Each array gets a plane for every copy, so a second address is the first and a constant.
"""

from collections.abc import Mapping

from tilewright.analysis.effects import assigned
from tilewright.analysis.uniformity import varies, varying_names
from tilewright.ir import Assign, Body, Expr, Stmt, Store, Var, Warp
from tilewright.ir.build import Names
from tilewright.ir.walk import expressions_of, map_bodies, rewrite_each
from tilewright.transforms.nests import reindex, renamed
from tilewright.transforms.warps.indices import plus, small


def in_copies(body: Body, copy: Var, copies: int, planes: Mapping[str, int], names: Names) -> Body:
    """`body` is for the work-item numbered `copy`. `planes` are the sizes of its arrays."""
    # Shuffles hand out constants, which all copies share.
    unshuffled = rewrite_each(Warp, body, lambda _: ())
    varying = varying_names(unshuffled, {copy.name, *planes})
    own = [variable for name, variable in assigned(body).items() if name in varying]
    values: list[dict[str, Expr]] = [
        {copy.name: small(n)} | {v.name: names.variable(v.name, v.type) for v in own if n}
        for n in range(copies)
    ]

    def for_copy(stmt: Stmt, n: int) -> Body:
        own = renamed((stmt,), values[n])
        return reindex(own, planes, lambda array, index: plus(index, n * planes[array]))

    def differs(stmt: Stmt) -> bool:
        if isinstance(stmt, Assign):
            return stmt.target.name in varying
        return isinstance(stmt, Store) or any(varies(e, varying) for e in expressions_of(stmt))

    def block(statements: Body) -> Body:
        done: list[Stmt] = []
        for stmt in statements:
            if differs(stmt):
                done += (new for n in range(copies) for new in for_copy(stmt, n))
            else:
                done.append(map_bodies(stmt, block))
        return tuple(done)

    return block(body)
