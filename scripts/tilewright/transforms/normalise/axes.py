"""Recovers the axes that a free kernel's author had in mind.

    for id < 1024 { f(id / 64, id % 64) }
becomes
    for id_outer < 16 { for id < 64 { f(id_outer, id) } }

A grid-stride loop joins the grid.
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.dependence import has_independent_trips
from tilewright.analysis.effects import arrays_in
from tilewright.ir.build import Names, cast, index_type, integer, wide
from tilewright.ir.walk import expressions, statements, substitute_in
from tilewright.transforms.loops.split import split
from tilewright.transforms.nests import constant_count, facts_inside, nested, perfect_nest, renamed
from tilewright.transforms.simplify.propagation import Knowledge, Simplifier, simplify

# A shorter axis is usually the components of one element, and a poor one to tile.
MIN_RECOVERED_AXIS = 8


def fold_grid_stride_loops(kernel: ir.Kernel) -> ir.Kernel:
    axes, body = perfect_nest(kernel.body, ir.Binding.ITEMS)
    match body:
        case (ir.If(condition, (ir.For() as loop,), ()),) if not arrays_in(condition):
            loop = replace(loop, body=(ir.If(condition, loop.body),))
        case (ir.For() as loop,):
            pass
        case _:
            return kernel
    facts = facts_inside(axes)
    private = any(buffer.space is ir.Space.PRIVATE for buffer in kernel.buffers)
    if private or not isinstance(loop.count, ir.Const) or not has_independent_trips(loop, facts):
        return kernel
    for place, axis in enumerate(axes):
        if joined := _joined(kernel, axes, place, loop, constant_count(axis)):
            return fold_grid_stride_loops(joined)
    return kernel


def _joined(
    kernel: ir.Kernel, axes: list[ir.For], place: int, loop: ir.For, width: int
) -> ir.Kernel | None:
    """Succeeds if the kernel only ever looks at `width * trip + item`."""
    total = width * constant_count(loop)
    old, item = axes[place].counter, Names(kernel).variable("item", index_type(total))
    values = {
        old.name: cast(wide("%", item, width), old.type),
        loop.counter.name: cast(wide("/", item, width), loop.counter.type),
    }
    axes = [*axes[:place], ir.For(item, integer(total), (), ir.Binding.ITEMS), *axes[place + 1 :]]
    joined = simplify(replace(kernel, body=nested(axes, substitute_in(loop.body, values))))
    if width in _divisors(joined, item):
        return None
    return replace(joined, body=renamed(joined.body, {item.name: ir.Var(old.name, item.type)}))


def unflatten(kernel: ir.Kernel) -> ir.Kernel:
    for axis in perfect_nest(kernel.body, ir.Binding.ITEMS)[0]:
        divisors = _divisors(kernel, axis.counter)
        lengths = [n for n in divisors if MIN_RECOVERED_AXIS <= n < constant_count(axis)]
        if lengths:
            outer = Names(kernel).fresh(f"{axis.counter.name}_outer")
            return unflatten(simplify(split(kernel, axis.counter.name, min(lengths), outer)))
    return kernel


def _divisors(kernel: ir.Kernel, counter: ir.Var) -> set[int]:
    found = set()
    for expr in expressions(kernel.body):
        match expr:
            case ir.Binary("/" | "%", left, ir.Const(divisor, type)) if type.is_integer:
                if left == cast(counter, type):
                    found.add(int(divisor))
    return found


def users_names(kernel: ir.Kernel) -> dict[str, str]:
    """For each axis, the first variable that the user set to it, such as `row`."""
    axes = {loop.counter for loop in perfect_nest(kernel.body, ir.Binding.ITEMS)[0]}
    found: dict[str, str] = {}
    for stmt in statements(Simplifier().block(kernel.body, Knowledge())[0]):
        if isinstance(stmt, ir.Assign):
            value = stmt.value.operand if isinstance(stmt.value, ir.Cast) else stmt.value
            if isinstance(value, ir.Var) and value in axes:
                found.setdefault(value.name, stmt.target.name)
    return found


def with_names(kernel: ir.Kernel, wishes: dict[str, str]) -> ir.Kernel:
    names = Names(kernel)
    axes = [loop.counter for loop in perfect_nest(kernel.body, ir.Binding.ITEMS)[0]]
    better = {a.name: names.variable(wishes[a.name], a.type) for a in axes if a.name in wishes}
    return replace(kernel, body=renamed(kernel.body, better))
