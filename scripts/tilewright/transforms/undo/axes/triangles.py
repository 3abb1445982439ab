"""Lets the work-items on both sides of a diagonal compute, and only those on one side store.

    if (j >= i) { sum = 0; for k { sum += a[k, i] * a[k, j] }  c[i, j] = sum }
becomes
    sum = 0; for k { sum += a[k, i] * a[k, j] }  if (j >= i) c[i, j] = sum

A tile on the diagonal then runs as fast as any other. `loops/idle.py` skips those beyond it.
"""

from contextlib import suppress
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.accesses import accesses
from tilewright.analysis.diagonals import at_most, diagonals_in, grid_counters
from tilewright.analysis.effects import depends_only_on, has_loop, written_arrays
from tilewright.analysis.indices.bounds import greatest
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.polynomial import Polynomial
from tilewright.analysis.indices.sizes import sum_of
from tilewright.analysis.indices.spelling import at_least_zero
from tilewright.analysis.safety import may_fault
from tilewright.ir.build import all_of, conjuncts, guarded
from tilewright.ir.walk import rewrite
from tilewright.transforms.errors import Illegal
from tilewright.transforms.loops.reorder import plain_sums
from tilewright.transforms.loops.speculate import Sinking
from tilewright.transforms.nests import (
    facts_inside,
    nested,
    perfect_nest,
    rewrite_knowing,
    trips_at,
)
from tilewright.transforms.normalise.bounds import tighten_loops
from tilewright.transforms.simplify.propagation import simplify


def with_diagonals_sunk(kernel: ir.Kernel) -> ir.Kernel:
    return _sunk(_trimmed(kernel)) or kernel


def with_common_starts(kernel: ir.Kernel, relaxed: bool) -> ir.Kernel:
    """A sum from `k = i` to `n` runs backwards, so that neighbours share their loads."""
    grid = grid_counters(kernel.body)

    def rule(stmt: ir.Stmt, facts: Facts) -> ir.Body | None:
        if not isinstance(stmt, ir.For) or stmt.binding.is_parallel or has_loop(stmt.body):
            return None
        count = facts.polynomial(stmt.count)
        if stmt.proceed != ir.TRUE or not count.moving or not grid.issuperset(count.moving):
            return None
        forms = [access.form for access in accesses((stmt,), facts)]
        shifted = [form + form.stride(stmt.counter) * count for form in forms]
        if _axes_in(shifted, grid) >= _axes_in(forms, grid):
            return None
        with suppress(Illegal):
            plain_sums(stmt, stmt.body, kernel, relaxed)
            back = sum_of(count - 1 - Polynomial.of(stmt.counter))
            return (replace(stmt, body=trips_at(stmt, [back])),)
        return None

    changed = rewrite_knowing(kernel, rule)
    return kernel if changed == kernel else simplify(changed)


def _axes_in(forms: list[Polynomial], grid: set[ir.Expr]) -> int:
    return sum(len(grid.intersection(form.moving)) for form in forms)


def _trimmed(kernel: ir.Kernel) -> ir.Kernel:
    """`j <= i` is often all that keeps `j` from the launch's overhang. It becomes a bound too."""
    axes, body = perfect_nest(kernel.body, ir.Binding.ITEMS)
    facts, grid = facts_inside(axes), grid_counters(kernel.body)
    match body:
        case (ir.If(test, then, ()),) if diagonals := diagonals_in(test, facts, grid):
            bounds = (
                at_least_zero(at_most(form, facts, {counter}))
                for form in diagonals
                for counter in form.moving
                if form.coefficient(counter) < 0
            )
            body = guarded(all_of([*bounds, test]), then)
            return tighten_loops(simplify(replace(kernel, body=nested(axes, body))))
    return kernel


def _sunk(kernel: ir.Kernel) -> ir.Kernel | None:
    axes, body = perfect_nest(kernel.body, ir.Binding.ITEMS)
    grid = grid_counters(kernel.body)
    names, written = {axis.counter.name for axis in axes}, written_arrays(body)
    lengths = {n: Facts().polynomial(length) for n, length in kernel.lengths if n not in written}

    def is_unsafe(expr: ir.Expr, facts: Facts) -> bool:
        def unless_safe(node: ir.Expr) -> ir.Expr:
            if not isinstance(node, ir.Load) or node.array not in lengths:
                return node
            is_safe = _lies_within(facts.polynomial(node.index), lengths[node.array], facts)
            return ir.Var(node.array, node.type) if is_safe else node

        return may_fault(rewrite(expr, unless_safe), facts, {})

    def sunk(stmt: ir.Stmt, facts: Facts) -> ir.Body:
        if not isinstance(stmt, ir.If) or stmt.otherwise or not has_loop(stmt.then):
            return (stmt,)
        if not depends_only_on(stmt.condition, names):
            return (stmt,)
        tests = conjuncts(stmt.condition)
        across = [test for test in tests if diagonals_in(test, facts, grid)]
        edge = all_of(test for test in tests if test not in across)
        facts = facts.assuming(edge)
        if not across:
            return (replace(stmt, then=block(stmt.then, facts)),)
        return guarded(edge, Sinking(all_of(across), is_unsafe).block(stmt.then, facts, set()))

    def block(body: ir.Body, facts: Facts) -> ir.Body:
        return tuple(new for stmt in body for new in sunk(stmt, facts))

    changed = block(body, facts_inside(axes))
    return None if changed == body else simplify(replace(kernel, body=nested(axes, changed)))


def _lies_within(index: Polynomial, length: Polynomial, facts: Facts) -> bool:
    """The sizes alone must show it, as for every read ahead of need."""
    if not all(isinstance(atom, ir.Var) and atom in facts.atoms for atom in index.moving):
        return False
    return all(
        facts.holds(room) or _is_assured(room, facts) for room in (index, length - 1 - index)
    )


def _is_assured(form: Polynomial, facts: Facts) -> bool:
    """Whether it is at least 0 at the ends of its counters, if need be by an assumption."""
    for counter in form.moving:
        if (stride := form.stride(counter)).moving:
            return False
        falls = stride.example < 0
        if not Facts().ensures(-stride if falls else stride):
            return False
        form = form.where(counter, greatest(counter, facts) if falls else 0)
    # That a count of blocks leaves no overhang is true of too few sizes.
    is_plain = not any(isinstance(atom, ir.Size) and atom.op for atom in form.atoms)
    return Facts().holds(form) or (is_plain and Facts().ensures(form))
