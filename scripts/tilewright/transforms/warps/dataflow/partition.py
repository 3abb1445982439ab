"""Cuts what a work-item does into tasks, and into scalar code that every warp repeats.

    r = 1 / T[i];  for k < 9 { a[k] = f(r, k) }  for k < 9 { s += a[k] }  out[i] = s;
gives the repeated `r = 1 / T[i]`, two tasks of nine operations, and a task of one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tilewright.analysis.effects import (
    assigned,
    exposed,
    read_arrays,
    surely_assigned,
    variables_in,
    written_arrays,
)
from tilewright.analysis.indices.assumptions import cached
from tilewright.analysis.indices.facts import Facts
from tilewright.ir import (
    Assign,
    Binary,
    Binding,
    Body,
    Expr,
    For,
    If,
    Kernel,
    Load,
    Scalar,
    Stmt,
    Store,
    Var,
    While,
)
from tilewright.ir.build import integer, scalar_of
from tilewright.ir.evaluate import is_static
from tilewright.ir.walk import (
    expressions,
    map_bodies,
    map_expressions,
    rewrite_each,
    statements,
    substitute,
)
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import perfect_nest, regular_count, renamed
from tilewright.transforms.simplify.propagation import without_dead_code
from tilewright.transforms.warps.dataflow.footprint import footprint
from tilewright.transforms.warps.dataflow.graph import Graph, Task
from tilewright.transforms.warps.dataflow.outputs import has_fixed_offsets
from tilewright.transforms.warps.dataflow.static import with_counter
from tilewright.transforms.warps.dataflow.sums import added_by, only_adds_to

MAX_OPERATIONS = 20_000

Piece = Task | Body


def partition(kernel: Kernel, *, relaxed: bool) -> tuple[Graph, list[Piece]]:
    """Without `relaxed`, no sum of floats is reordered."""
    graph, pieces = _partition(kernel, relaxed)
    return graph.copy(), pieces


@cached(1)
def _partition(kernel: Kernel, relaxed: bool) -> tuple[Graph, list[Piece]]:
    points = _points(kernel)
    body = points.body
    if not all(isinstance(s, Assign | Store | If | For | While) for s in statements(body)):
        raise Illegal("its work-items synchronise or use atomics, `printf` or `assert`")
    graph = Graph.of(kernel, points.counter, points.count)
    body = without_dead_code(_with_static_values(graph, body, {}, {}))
    for array in sorted(written_arrays(body) - graph.arrays.keys()):
        graph.outputs[array] = has_fixed_offsets(graph, body, array)
    pieces = list(_Cutter(graph, relaxed).pieces(body))
    if sum(piece.count for piece in pieces if isinstance(piece, Task)) > MAX_OPERATIONS:
        raise Illegal(f"a work-item has over {MAX_OPERATIONS} operations")
    return graph, pieces


def _points(kernel: Kernel) -> For:
    grid, _ = perfect_nest(kernel.body, Binding.ITEMS)
    if len(grid) != 1 or not Facts().ensures(-regular_count(grid[0]) + Scalar.I32.limits[1] // 2):
        raise Illegal("its work-items are not independent points along one 32-bit axis")
    return grid[0]


def _sliced(body: Body, wanted: list[Var]) -> Body:
    """What of `body` computes the variables `wanted`."""
    pure = rewrite_each(Store, body, lambda _: ())
    uses = tuple(Store("", integer(0), variable) for variable in wanted)
    return without_dead_code(pure + uses)[: -len(uses)] if uses else ()


def _with_static_values(
    graph: Graph, body: Body, values: Mapping[str, Expr], counters: Mapping[str, Var]
) -> Body:
    """Puts `table[k]` in the place of a variable that holds it."""
    known, done = dict(values), []
    for stmt in body:
        stmt = _counted(graph, stmt, known, counters)
        changed = assigned((stmt,))
        lasting = {name: value for name, value in known.items() if name not in changed}
        given = lasting if isinstance(stmt, For | While) else known
        new = _filled_in(graph, stmt, given, counters)
        known = lasting
        if isinstance(new, Assign) and is_static(new.value, counters, graph.tables):
            known[new.target.name] = new.value
        done.append(new)
    return tuple(done)


def _counted(
    graph: Graph, loop: Stmt, values: Mapping[str, Expr], counters: Mapping[str, Var]
) -> Stmt:
    """Finds the count of `for (n = start[k]; n < start[k + 1]; n++)`."""
    match loop:
        case While(Binary("<", Var(name, Scalar.I32) as walker, end), (*body, last)) if (
            name in values
            and last == Assign(walker, Binary("+", walker, integer(1)))
            and name not in assigned(tuple(body))
            and not variables_in(end) & assigned(loop.body).keys()
            and is_static(substitute(end, values), counters, graph.tables)
        ):
            counter, first = graph.names.variable(f"{name}_trip", Scalar.I32), values[name]
            here = Binary("+", first, counter)
            steps = (Assign(walker, here), *body, Assign(walker, Binary("+", here, integer(1))))
            return For(counter, Binary("-", end, first), steps, position=loop.position)
    return loop


def _filled_in(
    graph: Graph, stmt: Stmt, values: Mapping[str, Expr], counters: Mapping[str, Var]
) -> Stmt:
    stmt = map_expressions(stmt, lambda expr: substitute(expr, values))
    if isinstance(stmt, For):
        counters = with_counter(counters, stmt, graph.tables)
    return map_bodies(stmt, lambda inner: _with_static_values(graph, inner, values, counters))


class _Cutter:
    def __init__(self, graph: Graph, relaxed: bool) -> None:
        self.graph, self.relaxed = graph, relaxed
        self.repeated: set[str] = set()  # the variables that every warp has by now

    def pieces(self, body: Body) -> Iterator[Piece]:
        live = [set[str]()]  # before each statement
        for stmt in reversed(body):
            live.insert(0, exposed((stmt,)) | (live[0] - surely_assigned((stmt,))))
        start = 0
        for place, stmt in enumerate(body):
            if isinstance(stmt, For) and (task := self.split(stmt, live[place + 1])):
                yield from self.straight(body[start:place], live[place])
                yield task
                self.repeated |= {total.name for total in task.sums}
                start = place + 1
        yield from self.straight(body[start:], set())

    def split(self, loop: For, live: set[str]) -> Task | None:
        """None unless the only variables that pass from trip to trip, or onwards, are sums."""
        if (count := loop.fixed_trips or 0) < 1:
            return None
        lasting = live | exposed(loop.body)
        sums = [v for name, v in assigned(loop.body).items() if name in lasting]
        if not all(self.reorders(v) and only_adds_to(loop.body, v) for v in sums):
            return None
        name = self.label(loop.body, sums) or loop.counter.name
        return self.task(Task(name, loop.counter, count, loop.body, tuple(sums)))

    def straight(self, run: Body, live: set[str]) -> Iterator[Piece]:
        """One warp makes the stores. All compute the variables that later code needs."""
        results = [variable for name, variable in assigned(run).items() if name in live]
        repeated = _sliced(run, results)
        if read_arrays(repeated) & written_arrays(run):
            # The old values are gone by then, so the results are handed on instead.
            arrays = {v: self.graph.new_array(v.name, scalar_of(v.type), 1) for v in results}
            run += tuple(Store(array, integer(0), v) for v, array in arrays.items())
            repeated = tuple(
                Assign(v, Load(array, integer(0), scalar_of(v.type))) for v, array in arrays.items()
            )
        if written_arrays(run):
            once = self.graph.names.variable("once", Scalar.I32)
            yield self.task(Task(self.label(run, []), once, 1, without_dead_code(run)))
        if repeated:
            self.repeated |= assigned(repeated).keys()
            yield repeated

    def label(self, body: Body, sums: list[Var]) -> str:
        return "_".join([*sorted(written_arrays(body)), *(v.name for v in sums)][:2])

    def reorders(self, total: Var) -> bool:
        type = scalar_of(total.type)
        return type.size >= 4 and (self.relaxed or type.is_integer)

    def task(self, task: Task) -> Task:
        """Gives the task variables of its own, and finds the arrays that it only adds to."""
        names, entering = self.graph.names, exposed(task.body) & self.repeated
        own = {
            variable: names.variable(f"{name}_", variable.type)
            for name, variable in assigned(task.body).items()
            if variable not in task.sums
        }
        copies = tuple(Assign(new, old) for old, new in own.items() if old.name in entering)
        body = copies + renamed(task.body, {old.name: new for old, new in own.items()})
        task = replace(task, body=body)
        arrays = sorted(written_arrays(body) & self.graph.arrays.keys())
        return replace(task, scattered=frozenset(a for a in arrays if self.scatters(task, a)))

    def scatters(self, task: Task, array: str) -> bool:
        type = self.graph.arrays[array].type
        stores = [s for s in statements(task.body) if isinstance(s, Store) and s.array == array]
        loads = [e for e in expressions(task.body) if isinstance(e, Load) and e.array == array]
        if not self.relaxed or not type.is_float or type.is_storage or len(loads) != len(stores):
            return False
        if not all(map(added_by, stores)):
            return False
        if task.count > 1 and all(store.index == task.counter for store in stores):
            return False  # each trip has an element of its own
        return array not in footprint(self.graph, task).unsure
