"""Recovers the axes that a free kernel's author had in mind.

    for id < 1024 { f(id / 64, id % 64) }
becomes
    for id_outer < 16 { for id < 64 { f(id_outer, id) } }

A grid-stride loop joins the grid.
"""

from dataclasses import replace

from tilewright import ir
from tilewright.analysis.dependence import has_independent_trips
from tilewright.analysis.effects import arrays_in, used
from tilewright.analysis.indices.facts import Facts, regular_trips
from tilewright.analysis.indices.polynomial import ZERO, Polynomial
from tilewright.analysis.indices.sizes import is_settled
from tilewright.ir.build import Names, cast, wide
from tilewright.ir.walk import expressions, statements
from tilewright.transforms.loops.split import split
from tilewright.transforms.nests import (
    counting,
    facts_inside,
    nested,
    perfect_nest,
    regular_count,
    renamed,
    trips_at,
)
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
    if private or regular_trips(loop) is None or not has_independent_trips(loop, facts):
        return kernel
    for place in range(len(axes)):
        if joined := _joined(kernel, axes, place, loop):
            return fold_grid_stride_loops(joined)
    return kernel


def _joined(kernel: ir.Kernel, axes: list[ir.For], place: int, loop: ir.For) -> ir.Kernel | None:
    """Succeeds if the kernel only ever looks at `width * trip + item`."""
    old = axes[place]
    total = regular_count(old) * regular_count(loop)
    new = counting(Names(kernel).fresh("item"), total, old)
    own = wide("-", new.counter, wide("*", old.count, loop.counter))
    body = trips_at(replace(old, body=loop.body), [own])
    joined = simplify(replace(kernel, body=nested([*axes[:place], new, *axes[place + 1 :]], body)))
    if loop.counter.name in used(joined.body):
        return None
    name = {new.counter.name: ir.Var(old.counter.name, new.counter.type)}
    return replace(joined, body=renamed(joined.body, name))


def unflatten(kernel: ir.Kernel) -> ir.Kernel:
    for axis in perfect_nest(kernel.body, ir.Binding.ITEMS)[0]:
        count = regular_count(axis)
        lengths = [
            n
            for n in _divisors(kernel, axis.counter)
            if n.example >= MIN_RECOVERED_AXIS
            and (n.example < count.example or _has_rows(count, n))
        ]
        if lengths:
            outer = Names(kernel).fresh(f"{axis.counter.name}_outer")
            shortest = min(lengths, key=lambda length: length.example)
            return unflatten(simplify(split(kernel, axis.counter.name, shortest, outer)))
    return kernel


def _has_rows(count: Polynomial, length: Polynomial) -> bool:
    """Whether other sizes give several rows, although the configured ones give one."""
    rows, rest = count.divided(length)
    return bool(rows.terms) and rest == ZERO


def _divisors(kernel: ir.Kernel, counter: ir.Var) -> list[Polynomial]:
    found = []
    for expr in expressions(kernel.body):
        match expr:
            case ir.Binary("/" | "%", left, right) if is_settled(right):
                if left == cast(counter, right.type):
                    found.append(Facts().polynomial(right))
    return [divisor for divisor in found if not divisor.moving]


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
