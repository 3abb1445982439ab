"""Puts the launch of a tiling in the place of its run. The package's docstring shows the result."""

from collections.abc import Mapping
from dataclasses import replace

from tilewright import ir
from tilewright.analysis.effects import (
    arrays_in,
    assigned,
    touched_arrays,
    used,
    variables_in,
)
from tilewright.analysis.indices.facts import Facts
from tilewright.analysis.indices.spelling import narrowed
from tilewright.analysis.safety import may_fault
from tilewright.ir.build import Names, all_of, conjuncts, guarded, negation, wide
from tilewright.ir.walk import (
    map_bodies,
    rewrite_statements,
    statements,
    subexpressions,
    substitute,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.normalise import closed_launch, names_in
from tilewright.transforms.programs.overlap.kernel import tiled_launch
from tilewright.transforms.programs.overlap.places import line_of
from tilewright.transforms.programs.overlap.tiling import Fusion, Tiling
from tilewright.transforms.programs.sites import launch_of, without_sizes
from tilewright.transforms.simplify.propagation import without_dead_code

_MOST_NODES = 400  # of the test that enough trips remain


def overlap_tiles(tiling: Tiling) -> ir.Kernel:
    """The original launches remain, under their names, where trips can be left over."""
    fusion, group = tiling.fusion, tiling.fusion.group
    program, run, names = group.program, group.run, names_in(group.program)
    names.taken |= {axis.name for axis in group.anywhere.space.axes}
    name = names.fresh(f"{run.launches[0].kernel.name}_tiles")
    twins = _Twins(fusion, names)
    before, after, scalars = _unrolled(fusion, names)
    known = replace(program, body=twins.allocations + twins.pointers + program.body)
    launch = closed_launch(known, tiled_launch(tiling, name, names, scalars, twins.ends))
    if not run.loop:
        new = *before, *twins.allocations, launch, *twins.copies(known), *twins.frees, *after
        return _tidied(program, run.statements, new)
    test = enough_trips(fusion)
    fused: ir.Body = (
        replace(run.loop, condition=test, body=(*before, launch, *twins.swaps, *after)),
    )
    if fusion.twinned:
        back = ir.If(twins.is_swapped, twins.copies(known))
        fused = guarded(test, (*twins.allocations, *twins.pointers, *fused, back, *twins.frees))
    has_rest = fusion.flow.depth + fusion.flow.spare_trips > 1
    return _tidied(program, (run.loop,), fused + (run.loop,) * has_rest)


def enough_trips(fusion: Fusion) -> ir.Expr:
    """Whether the loop is sure to make the trips of one launch, and those that must follow."""
    loop, trips = fusion.group.run.loop, fusion.flow.depth + fusion.flow.spare_trips
    assert loop
    if trips == 1:
        return loop.condition
    step = _one_trip(loop)
    return all_of(_ahead(test, step, trips, loop) for test in conjuncts(loop.condition))


def _one_trip(loop: ir.While) -> dict[str, ir.Expr | None]:
    """Each variable's value after a trip, from those before it. None if it can't be told."""
    values: dict[str, ir.Expr | None] = {}
    for stmt in loop.body:
        if isinstance(stmt, ir.Assign) and not arrays_in(stmt.value):
            values[stmt.target.name] = _after(stmt.value, values)
        else:
            values |= dict.fromkeys(assigned((stmt,)))
    return values


def _after(expr: ir.Expr, step: Mapping[str, ir.Expr | None]) -> ir.Expr | None:
    known = {name: value for name, value in step.items() if value}
    if variables_in(expr) & step.keys() - known.keys():
        return None
    new = substitute(expr, known)
    return new if len(list(subexpressions(new))) <= _MOST_NODES else None


def _ahead(
    test: ir.Expr, step: Mapping[str, ir.Expr | None], trips: int, loop: ir.While
) -> ir.Expr:
    match test:
        case ir.Binary("<" | "<=" as op, ir.Var(name, ir.Scalar.I32) as counter, end):
            is_counting = step.get(name) == ir.Binary("+", counter, ir.Const(1, ir.Scalar.I32))
            if is_counting and variables_in(end).isdisjoint(step):
                return wide(op, wide("+", counter, trips - 1), end)
    tests = [test]
    while len(tests) < trips and variables_in(tests[-1]) & step.keys():
        if (following := _after(tests[-1], step)) is None:
            raise Illegal(f"the trips of the loop at {line_of(loop)} can't be counted ahead")
        tests.append(following)
    if any(may_fault(it, Facts(), {}) for it in tests[1:]):
        raise Illegal(f"the test of the loop at {line_of(loop)} can't be made ahead")
    return all_of(tests)


def _unrolled(
    fusion: Fusion, names: Names
) -> tuple[ir.Body, ir.Body, dict[tuple[int, str], dict[str, ir.Expr]]]:
    """The host's statements before and after the launch, and the scalars that each site saw."""
    run = fusion.group.run
    changing = assigned(run.statements)
    before: list[ir.Stmt] = []
    after: list[ir.Stmt] = []
    scalars: dict[tuple[int, str], dict[str, ir.Expr]] = {}
    for trip, stmt, _ in run.trips(fusion.flow.depth):
        if not isinstance(stmt, ir.LaunchKernel):
            (after if isinstance(stmt, ir.Point | ir.Free) else before).append(stmt)
            continue
        own = scalars[trip, stmt.kernel.name] = {}
        for name in sorted(used((stmt,)) & changing.keys()):
            own[name] = seen = names.variable(f"{name}_{trip}", changing[name].type)
            before.append(ir.Assign(seen, changing[name]))
    return tuple(before), tuple(after), scalars


class _Twins:
    """The second copies of arrays that are updated in place. In a loop, the two take turns."""

    def __init__(self, fusion: Fusion, names: Names) -> None:
        self.fusion, self.names = fusion, names
        self.twins = {array: names.fresh(f"{array}_twin") for array in fusion.twinned}
        self.is_swapped = names.variable("is_swapped", ir.Scalar.BOOL)
        self.ends: dict[str, tuple[str, str]] = {}
        self.allocations: ir.Body = ()
        self.pointers: ir.Body = ()
        self.swaps: ir.Body = ()
        self.frees = tuple(map(ir.Free, self.twins.values()))
        for array, twin in self.twins.items():
            type = fusion.group.types[array]
            self.allocations += (ir.Allocate(twin, type, self.length(array)),)
            self.ends[array] = array, twin
            if fusion.group.run.loop:
                old, new, kept = (names.fresh(f"{array}_{end}") for end in ("in", "out", "kept"))
                self.ends[array] = old, new
                self.pointers += ir.Point(old, array, type), ir.Point(new, twin, type)
                moves = (kept, old), (old, new), (new, kept)
                self.swaps += tuple(ir.Point(*move, type) for move in moves)
        if self.swaps:
            self.pointers += (ir.Assign(self.is_swapped, ir.FALSE),)
            self.swaps += (ir.Assign(self.is_swapped, negation(self.is_swapped)),)

    def length(self, array: str) -> ir.Expr:
        return without_sizes(narrowed(self.fusion.group.layouts[array].length))

    def copies(self, program: ir.Kernel) -> ir.Body:
        found = []
        for array, twin in self.twins.items():
            item = self.names.variable("item", ir.Scalar.I64)
            copy = ir.Store(array, item, ir.Load(twin, item, self.fusion.group.types[array]))
            loop = ir.For(item, self.length(array), (copy,), ir.Binding.ITEMS)
            name = self.names.fresh(f"copy_back_{array}")
            at = self.fusion.group.run.launches[0].position
            found.append(launch_of(program, ir.Kernel(name, "cuda", (), (), (loop,), position=at)))
        return tuple(found)


def _tidied(program: ir.Kernel, old: ir.Body, new: ir.Body) -> ir.Kernel:
    """With `new` in place of the statements `old`, and no allocation that nothing uses."""

    def block(body: ir.Body) -> ir.Body:
        for place, stmt in enumerate(body):
            if stmt is old[0]:
                return body[:place] + new + body[place + len(old) :]
        return tuple(map_bodies(stmt, block) for stmt in body)

    body = without_dead_code(block(program.body))
    named = touched_arrays(body) | {it.array for it in statements(body) if isinstance(it, ir.Point)}
    idle = {it.array for it in statements(body) if isinstance(it, ir.Allocate)} - named

    def rule(stmt: ir.Stmt) -> ir.Body:
        return () if isinstance(stmt, ir.Allocate | ir.Free) and stmt.array in idle else (stmt,)

    return replace(program, body=rewrite_statements(body, rule))
