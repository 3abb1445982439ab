"""Jams neighbouring operations into one, which loads once what they have in common.

    for k < 8 { for j < n { s += c[k][j] * x[j] } }
becomes
    for k < 4 { for j < n { s0 += c[2k][j] * x[j];  s1 += c[2k + 1][j] * x[j] } }
"""

from collections.abc import Sequence
from dataclasses import replace

from tilewright.analysis.effects import assigned, exposed, variables_in
from tilewright.ir import Body, Const, For, Load, Stmt
from tilewright.ir.build import cast
from tilewright.ir.walk import bodies_of, expressions, loops_in
from tilewright.transforms.nests import renamed
from tilewright.transforms.warps.dataflow.graph import Graph, Task
from tilewright.transforms.warps.indices import spaced

MAX_JAM_FOR_COMMON_LOADS = 12
_REGISTERS_PER_VALUE = 2
_TEMPORARIES = 2  # values of each operation, besides its variables


def has_common_loads(graph: Graph, task: Task) -> bool:
    """Whether all trips walk the same elements in an inner loop."""
    return any(
        isinstance(expr, Load)
        and expr.array in graph.arrays
        and task.counter.name not in variables_in(expr.index)
        for loop in loops_in(task.body)
        if isinstance(loop.count, Const)
        for expr in expressions(loop.body)
    )


def width_for(task: Task, warps: int, most: int, registers: int) -> int:
    """As many operations as fit, and then as few as give each warp the same number of bundles."""
    if most < 2:
        return 1
    each = _REGISTERS_PER_VALUE * (_most_live(task.body, set()) + _TEMPORARIES)
    fitting = max(min(most, registers // each), 1)
    passes = -(-task.count // (warps * fitting))
    return -(-task.count // (warps * passes))


def bundled(graph: Graph, task: Task, width: int) -> list[Task]:
    """The whole bundles, and a task for the trips that are left."""
    if width == 1:
        return [task]
    whole, left = divmod(task.count, width)
    parts = [(whole, width, 0), (1, left, whole * width)]
    return [
        replace(task, count=count, body=_jammed(graph, task, trips, first))
        for count, trips, first in parts
        if count and trips
    ]


def _jammed(graph: Graph, task: Task, width: int, first: int) -> Body:
    own = [variable for variable in assigned(task.body).values() if variable not in task.sums]
    bodies = []
    for place in range(width):
        trip = cast(spaced(task.counter, width, first + place), task.counter.type)
        names = {v.name: graph.names.variable(f"{v.name}_{place}", v.type) for v in own}
        bodies.append(renamed(task.body, {task.counter.name: trip, **names}))
    return _interleaved(bodies)


def _interleaved(bodies: Sequence[Body]) -> Body:
    done: list[Stmt] = []
    for alike in zip(*bodies, strict=True):
        first = alike[0]
        if isinstance(first, For) and first.fixed_trips is not None:
            done.append(replace(first, body=_interleaved([bodies_of(s)[0] for s in alike])))
        else:
            done += alike
    return tuple(done)


def _most_live(body: Body, outside: set[str]) -> int:
    own, most = assigned(body).keys() | outside, 0
    for place, stmt in enumerate(body):
        live = (exposed(body[place:]) & own) | outside
        most = max(most, len(live), *(_most_live(inner, live) for inner in bodies_of(stmt)))
    return most
