"""Hands a stored value to the rest of a fused work-item in a variable.

    if (x > 0) t[x] = f(x);  if (x > 1) g(t[x])
becomes
    t_value = 0;  if (x > 0) { t_value = f(x);  t[x] = t_value }  if (x > 1) g(t_value)
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.ir.build import Names, zero
from tilewright.ir.walk import map_bodies
from tilewright.transforms.nests import nested
from tilewright.transforms.programs.common.plain import parts_of
from tilewright.transforms.programs.common.touches import Touch, moved_accesses, touches
from tilewright.transforms.programs.common.written import (
    Written,
    is_among,
    is_equal,
    surely_written,
)


def forwarded(
    early: ir.Kernel, late: ir.Kernel, array: str, names: Names
) -> tuple[ir.Kernel, ir.Kernel]:
    """Both have the same axes, and the second does not write the array."""
    stores = [touch for touch in touches(early, {array}) if not touch.is_load]
    type = stores[0].element.type
    held: dict[Written, ir.Var] = {}
    kept: dict[int, ir.Var] = {}  # by the `id` of a store
    for written in surely_written(early, array):
        own = [it for it in stores if not _is_beside(it.form, written.form)]
        if all(is_among(it, written) and id(it.statement) not in kept for it in own):
            held[written] = names.variable(f"{array}_value", type)
            kept |= {id(it.statement): held[written] for it in own}

    def taken(load: Touch) -> ir.Load | ir.Var:
        for written, variable in held.items():
            is_own = is_equal(load.form, written.form, load.facts)
            if is_own and all(map(load.facts.holds, written.relations)):
                return variable
        return load.element

    def keeping(body: ir.Body) -> ir.Body:
        done: list[ir.Stmt] = []
        for stmt in body:
            if isinstance(stmt, ir.Store) and (variable := kept.get(id(stmt))):
                done.append(ir.Assign(variable, stmt.value, position=stmt.position))
                stmt = replace(stmt, value=variable)
            done.append(map_bodies(stmt, keeping))
        return tuple(done)

    axes, body = parts_of(early)
    start = tuple(ir.Assign(variable, zero(type)) for variable in held.values())
    return (
        replace(early, body=nested(axes, start + keeping(body))),
        moved_accesses(late, {array}, taken),
    )


def _is_beside(one: Polynomial, other: Polynomial) -> bool:
    """For one work-item, as two members of a structure are."""
    return not (one - other).terms and one != other
