"""The integer program that puts each array in registers or in shared memory.

    maximise    sum_a saved[a] x[a] - sum_t penalty[t] y[t]
    subject to  y[t] >= x[a]                     if task t touches array a
                x[a] + x[b] <= 1                 if a trip touches different elements of a and b
                sum_a registers[a] x[a]   <= R   over the arrays that are live, in each stage
                sum_a bytes[a] (1 - x[a]) <= S

An array in registers is spread over the warps, so an operation must run where its element is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

from tilewright.analysis.effects import touched_arrays
from tilewright.ir import Scalar
from tilewright.transforms.errors import Illegal
from tilewright.transforms.memory.overlay import first_gap
from tilewright.transforms.warps.bundles import has_common_loads
from tilewright.transforms.warps.dataflow.footprint import SHARED_ACCESS, Footprint, footprint
from tilewright.transforms.warps.dataflow.graph import LANES, Graph, Stage
from tilewright.transforms.warps.solver import solved

if TYPE_CHECKING:
    import pulp

MAX_SLOTS = 32  # of one array, in one warp

# The shares of a task's work that are lost when its operations can't be jammed.
_UNSHARED_LOADS = 0.5
_LARGER_CODE = 0.02


@dataclass(frozen=True)
class Placed:
    in_registers: frozenset[str]
    status: str
    gap: float


def live_ranges(graph: Graph, stages: Sequence[Stage]) -> dict[str, range]:
    found: dict[str, range] = {}
    for number, stage in enumerate(stages):
        bodies = (stage.before, stage.after, *(task.body for task in stage.tasks))
        for array in sorted(set().union(*map(touched_arrays, bodies)) & graph.arrays.keys()):
            found[array] = range(found.get(array, range(number, 0)).start, number + 1)
    return found


def registers_of(graph: Graph, array: str, warps: int) -> int:
    return -(-graph.size(array) // warps) * -(-graph.arrays[array].type.size // 4) * graph.copies


def bytes_of(graph: Graph, array: str) -> int:
    return graph.size(array) * graph.arrays[array].type.size * LANES * graph.copies


def elements_of(found: Footprint, array: str) -> list[int] | None:
    """The element that each trip touches, if each touches exactly one."""
    touched = [[i for a, i in found.touched(t) if a == array] for t in range(len(found.work))]
    return [own[0] for own in touched] if all(len(own) == 1 for own in touched) else None


def place(
    graph: Graph, stages: Sequence[Stage], warps: int, registers: int, free_bytes: Sequence[int]
) -> Placed:
    """`free_bytes` is the shared memory that each stage has for arrays."""
    import pulp

    live = live_ranges(graph, stages)
    model = pulp.LpProblem("placement", pulp.LpMaximize)
    kept = {a: model.add_variable(f"x{n}", cat=pulp.LpBinary) for n, a in enumerate(live)}
    if not kept:
        return Placed(frozenset(), "optimal", 0.0)
    for array in (array for array in live if graph.size(array) > MAX_SLOTS * warps):
        model += kept[array] == 0
    gains = []
    for number, stage in enumerate(stages):
        for array in sorted(touched_arrays(stage.before + stage.after) & kept.keys()):
            model += kept[array] == 0
        gains += _task_terms(model, graph, stage, f"y{number}", kept)
        here = [array for array in live if number in live[array]]
        if here:
            model += pulp.lpSum(registers_of(graph, a, warps) * kept[a] for a in here) <= registers
            in_shared = pulp.lpSum(bytes_of(graph, a) * (1 - kept[a]) for a in here)
            model += in_shared <= free_bytes[number]
    model += pulp.lpSum(gains)
    if not (outcome := solved(model, gap=0.0)):
        raise Illegal("its arrays fit neither in registers nor in shared memory")
    return Placed(frozenset(a for a, x in kept.items() if (x.value() or 0) > 0.5), *outcome)


def _task_terms(
    model: "pulp.LpProblem",
    graph: Graph,
    stage: Stage,
    prefix: str,
    kept: Mapping[str, "pulp.LpVariable"],
) -> "list[pulp.LpAffineExpression]":
    import pulp

    gains = []
    for number, task in enumerate(stage.tasks):
        found = footprint(graph, task)
        pinned = model.add_variable(f"{prefix}_{number}", cat=pulp.LpBinary)
        loss = _UNSHARED_LOADS if has_common_loads(graph, task) else _LARGER_CODE
        gains.append(-loss * float(found.work.sum()) * pinned)
        elements = {}
        for array in sorted(touched_arrays(task.body) & kept.keys()):
            gains.append(SHARED_ACCESS * graph.copies * found.accesses[array] * kept[array])
            if array in task.scattered:
                continue
            own = elements_of(found, array)
            if own is None or len(set(own)) < len(own) or stage.is_chain:
                model += kept[array] == 0
            else:
                model += pinned >= kept[array]
                elements[array] = own
        for first, second in combinations(elements, 2):
            if elements[first] != elements[second]:
                model += kept[first] + kept[second] <= 1
        if task.scattered:  # Its rounds are set by the buffer, so it can't follow its elements.
            model += pinned == 0
    return gains


def shared_offsets(graph: Graph, live: Mapping[str, range]) -> dict[str, int]:
    """Each array's first slot in the pool of its type. Disjoint live ranges share slots."""
    offsets: dict[str, int] = {}
    for array in sorted(live, key=lambda a: (-len(live[a]), -graph.size(a), a)):
        taken = (
            range(start, start + graph.size(other))
            for other, start in offsets.items()
            if graph.arrays[other].type is graph.arrays[array].type
            and set(live[other]) & set(live[array])
        )
        offsets[array] = first_gap(graph.size(array), taken).start
    return offsets


def pool_sizes(graph: Graph, offsets: Mapping[str, int]) -> dict[Scalar, int]:
    """In slots, each of which has an element for every work-item of the block."""
    sizes: dict[Scalar, int] = {}
    for array, offset in offsets.items():
        type = graph.arrays[array].type
        sizes[type] = max(sizes.get(type, 0), offset + graph.size(array))
    return sizes
