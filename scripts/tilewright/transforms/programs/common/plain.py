"""The form of a nest in which rewrites compare it with others: every access shows its index.

    for cell { for q < 9 { sum += EX[q] * f[9 * cell + q] } }
becomes
    for cell { sum += 0 * f[9 * cell];  sum += 1 * f[9 * cell + 1];  ... }
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import (
    assigned,
    has_loop,
    is_invariant,
    touched_arrays,
    written_arrays,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import ONE, Polynomial
from tilewright.analysis.indices.spelling import narrowed
from tilewright.diagnostics import Position
from tilewright.ir.build import Names, conjuncts, element_of
from tilewright.ir.walk import (
    defined_by,
    map_all_expressions,
    map_operands,
    rewrite_expressions,
    statements,
    substitute,
)
from tilewright.transforms.loops.split import split
from tilewright.transforms.nests import (
    facts_inside,
    nested,
    perfect_nest,
    redirect,
    regular_count,
    renamed,
    unroll_where,
)
from tilewright.transforms.normalise.scalars import with_variables
from tilewright.transforms.normalise.symbols import sizes_of, values_of, widest
from tilewright.transforms.programs.sites import without_sizes
from tilewright.transforms.simplify.propagation import simplify
from tilewright.transforms.undo.clamps import with_clamps

MOST_MEMBERS = 32  # trips of a loop that is written out, and members of a structure
MOST_WRITTEN_OUT = 400  # statements
MOST_AXES = 3


def parts_of(nest: ir.Kernel) -> tuple[list[ir.For], ir.Body]:
    """Its axes, and what one work-item does."""
    return perfect_nest(nest.body, ir.Binding.ITEMS)


def common_sizes(
    program: ir.Kernel, problem: ir.Problem, lengths: Iterable[ir.Expr]
) -> dict[str, ir.Expr]:
    """What stands for each integer argument, in every nest of a program."""
    scale = max([1, *problem.sizes.values()])
    return values_of(program, sizes_of(problem), widest(problem), lengths, scale)


def with_sizes(nest: ir.Kernel, sizes: Mapping[str, ir.Expr]) -> ir.Kernel:
    """With those in place of the sizes that its site has made for itself."""

    def rule(expr: ir.Expr) -> ir.Expr:
        if isinstance(expr, ir.Size):
            return substitute(without_sizes(expr), sizes)
        return map_operands(expr, rule)

    return replace(nest, body=map_all_expressions(nest.body, rule))


def written_out(nest: ir.Kernel) -> ir.Kernel:
    """With no short loops, and no loads from constant tables in their trips."""

    def is_short(loop: ir.For) -> bool:
        if loop.binding.is_parallel or not loop.fixed_trips or has_loop(loop.body):
            return False
        size = loop.fixed_trips * len(list(statements(loop.body)))
        return loop.fixed_trips <= MOST_MEMBERS and size <= MOST_WRITTEN_OUT

    nest = with_clamps(unroll_where(nest, is_short))
    while (known := looked_up(nest)).body != nest.body:
        nest = with_clamps(known)
    return without_idle_buffers(with_variables(nest) if nest.buffers else nest)


def looked_up(nest: ir.Kernel) -> ir.Kernel:
    """With the numbers of constant tables in place of their loads."""
    tables = {b.name: b.values for b in nest.buffers if b.space is ir.Space.CONSTANT}

    def rule(expr: ir.Expr) -> ir.Expr:
        match expr:
            case ir.Load(array, ir.Const(at), type) if 0 <= at < len(tables.get(array, ())):
                return expr if type.is_storage else ir.Const(tables[array][int(at)], type)
        return expr

    return replace(nest, body=rewrite_expressions(nest.body, rule))


def within_guards(nest: ir.Kernel) -> ir.Kernel:
    """Where the grid is a constant and the guard an argument, the grid is assumed to reach it."""
    match parts_of(nest):
        case axes, (ir.If(guard, _, ()),) as body:
            pass
        case _:
            return nest
    forms = [form for test in conjuncts(guard) for form in facts_inside(axes).inequalities(test)]

    def bounded(axis: ir.For) -> ir.For:
        ends = (it.without(axis.counter) + 1 for it in forms if it.stride(axis.counter) == -ONE)
        for end in (end for end in ends if end.terms and not end.moving):
            if axis.fixed_trips and Facts().ensures(regular_count(axis) - end):
                return replace(axis, count=narrowed(end))
        return axis

    return simplify(replace(nest, body=nested([*map(bounded, axes)], body)))


def without_idle_stores(nest: ir.Kernel) -> ir.Kernel:
    """A structure that is stored as a whole has members that are as they were loaded."""
    axes, body = parts_of(nest)
    facts, changing = facts_inside(axes), assigned(body).keys()
    loaded: dict[ir.Expr, ir.Load] = {}
    kept = []

    def survives(load: ir.Load, stmt: ir.Stmt) -> bool:
        if not isinstance(stmt, ir.Store) or stmt.array != load.array:
            return load.array not in written_arrays((stmt,))
        gap = facts.polynomial(stmt.index) - facts.polynomial(load.index)
        return not gap.terms and gap.constant != 0

    for stmt in body:
        if isinstance(stmt, ir.Store) and loaded.get(stmt.value, stmt.value) == element_of(stmt):
            continue
        kept.append(stmt)
        changed = assigned((stmt,)).values()
        loaded = {v: it for v, it in loaded.items() if v not in changed and survives(it, stmt)}
        match stmt:
            case ir.Assign(target, ir.Load() as load) if is_invariant(load.index, changing):
                loaded[target] = load
    if len(kept) == len(body) or not written_arrays(tuple(kept)):
        return nest
    return simplify(replace(nest, body=nested(axes, tuple(kept))))


def without_idle_buffers(nest: ir.Kernel) -> ir.Kernel:
    touched = touched_arrays(nest.body)
    return replace(nest, buffers=tuple(it for it in nest.buffers if it.name in touched))


def apart_from(nest: ir.Kernel, taken: Set[str]) -> ir.Kernel:
    """With none of these names for its own variables and buffers."""
    own = {it.name: it for it in map(defined_by, statements(nest.body)) if it}
    if taken.isdisjoint({*own, *(buffer.name for buffer in nest.buffers)}):
        return nest
    names = Names(Names(nest).taken | taken)
    variables = {n: names.variable(n, it.type) for n, it in own.items() if n in taken}
    arrays = {it.name: names.fresh(it.name) for it in nest.buffers if it.name in taken}
    return replace(
        nest,
        body=redirect(renamed(nest.body, variables), lambda a, at: (arrays.get(a, a), at)),
        buffers=tuple(replace(it, name=arrays.get(it.name, it.name)) for it in nest.buffers),
    )


def kept_apart(one: ir.Kernel, other: ir.Kernel) -> tuple[ir.Kernel, ir.Kernel]:
    """Neither has a name for something of its own that the other uses."""
    other = apart_from(other, Names(one).taken)
    return apart_from(one, Names(other).taken), other


def merged(nest: ir.Kernel, other: ir.Kernel, body: ir.Body) -> ir.Kernel:
    """The first with a body that has code of both."""
    parameters = tuple(dict.fromkeys(nest.parameters + other.parameters))
    return replace(nest, parameters=parameters, buffers=nest.buffers + other.buffers, body=body)


def in_rows(nest: ir.Kernel, lengths: Sequence[Polynomial]) -> ir.Kernel:
    """Cuts a flat nest into rows, and those into planes, as far as these lengths divide it."""
    axes, _ = parts_of(nest)
    if len(axes) != 1:
        return nest
    names, axis = Names(nest), axes[0]
    for length, wish in zip(lengths, ("row", "plane"), strict=False):
        rows, rest = regular_count(axis).divided(length)
        if rest.products() or ONE in (rows, length) or not Facts().ensures(length - 1):
            break
        nest = simplify(split(nest, axis.counter.name, length, names.fresh(wish)))
        axis = parts_of(nest)[0][0]
    return nest


def flat_nest(
    name: str,
    count: Polynomial,
    work: Callable[[ir.Var], Iterable[ir.Stmt]],
    names: Names,
    position: Position | None,
) -> ir.Kernel:
    counter = names.variable("cell", Facts().index_type(count))
    loop = ir.For(counter, narrowed(count), tuple(work(counter)), ir.Binding.ITEMS)
    return ir.Kernel(name, "cuda", (), (), (loop,), position=position)
