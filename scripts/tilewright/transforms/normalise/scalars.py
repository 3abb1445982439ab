"""Makes variables of a work-item's own small arrays, so that their values can be followed.

for k < 2 { queue[k] = queue[k + 1] }     becomes     queue_0 = queue_1; queue_1 = queue_2
"""

from dataclasses import replace
from functools import cache

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.effects import touched_arrays, variables_in
from tilewright.ir.build import Names, zero
from tilewright.ir.walk import expressions, rewrite_each, rewrite_expressions
from tilewright.transforms.nests import nested, perfect_nest, unroll_where
from tilewright.transforms.simplify.propagation import simplify

MAX_ELEMENTS = 33


def without_own_arrays(kernel: ir.Kernel) -> ir.Kernel | None:
    """None if one is large, or has an index that writing out short loops does not fix."""
    touched = touched_arrays(kernel.body)
    own = {b.name: b for b in kernel.buffers if b.space is ir.Space.PRIVATE and b.name in touched}
    if not own:
        return kernel
    if any(not buffer.size or buffer.size > MAX_ELEMENTS for buffer in own.values()):
        return None

    def indexes_them(loop: ir.For) -> bool:
        indices = (access.index for access in accesses(loop.body) if access.array in own)
        is_short = not loop.binding.is_parallel and 0 < (loop.fixed_trips or 0) <= MAX_ELEMENTS
        return is_short and any(loop.counter.name in variables_in(index) for index in indices)

    kernel = simplify(unroll_where(kernel, indexes_them))
    return None if own.keys() & _indexed(kernel) else with_variables(kernel)


def _indexed(kernel: ir.Kernel) -> set[str]:
    """The arrays whose elements can't be told apart before the kernel runs."""
    found = {e.array for e in expressions(kernel.body) if isinstance(e, ir.Address)}
    uses = accesses(kernel.body)
    return found | {
        a.array for a in uses if a.kind == "atomic" or not isinstance(a.index, ir.Const)
    }


def with_variables(kernel: ir.Kernel) -> ir.Kernel:
    """In place of those of its own arrays that have only constant indices."""
    indexed, names = _indexed(kernel), Names(kernel)
    own = {
        b.name: b for b in kernel.buffers if b.space is ir.Space.PRIVATE and b.name not in indexed
    }
    uses = [access for access in accesses(kernel.body) if access.array in own]

    @cache
    def variable(array: str, element: int) -> ir.Var:
        return names.variable(f"{array}_{abs(element)}", own[array].type)

    def at(array: str, index: ir.Expr) -> ir.Var:
        assert isinstance(index, ir.Const)
        return variable(array, int(index.value))

    def load(expr: ir.Expr) -> ir.Expr:
        return (
            at(expr.array, expr.index) if isinstance(expr, ir.Load) and expr.array in own else expr
        )

    def store(stmt: ir.Store) -> ir.Body:
        if stmt.array not in own:
            return (stmt,)
        return (ir.Assign(at(stmt.array, stmt.index), stmt.value, position=stmt.position),)

    axes, body = perfect_nest(kernel.body, ir.Binding.BLOCKS, ir.Binding.ITEMS)
    declared = {at(access.array, access.index): access.type for access in uses}
    start = tuple(ir.Assign(element, zero(type)) for element, type in declared.items())
    body = start + rewrite_each(ir.Store, rewrite_expressions(body, load), store)
    buffers = tuple(buffer for buffer in kernel.buffers if buffer.name not in own)
    return simplify(replace(kernel, body=nested(axes, body), buffers=buffers))
