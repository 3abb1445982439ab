"""The integer program that maps operations to warps.

    minimise    sum_s T[s]
    subject to  sum_w n[s,c,w] = count[s,c]                     like operations c of step s
                sum_w o[e,w] = 1,  sum_{e in slot} o[e,w] <= 1  the owner of register element e
                sum_c work[c] n[s,c,w] + sum_e work[s,e] o[e,w] <= T[s]

The constraint on slots gives all warps the same registers. A greedy mapping is the start, and
bounds the objective. In a large graph its owners stay, and only its worst steps are solved again.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tilewright.transforms.warps.solver import solved

if TYPE_CHECKING:
    import pulp

MAX_VARIABLES = 200
MAX_STEPS_SOLVED = 3
GAP = 0.02


@dataclass(frozen=True)
class Operation:
    step: int
    work: int
    element: int | None = None  # of the arrays in registers, which pins it to that one's owner
    follows: int | None = None  # an earlier operation whose warp saves it a barrier


@dataclass(frozen=True)
class Mapped:
    warps: tuple[int, ...]  # by operation
    length: int  # the sum over the steps of the busiest warp's work
    greedy_length: int
    work: int  # of all warps


def map_to_warps(operations: Sequence[Operation], warps: int, *, improve: bool = True) -> Mapped:
    owners = _greedy_owners(operations, warps)
    chosen = _greedy(operations, owners, warps)
    start = _length(operations, chosen, warps)
    if improve:
        everything = range(len(operations))
        if _variables(operations, everything, warps, owners) <= MAX_VARIABLES:
            _improve(operations, everything, chosen, warps, move_owners=True)
        else:
            for part in _worst_steps(operations, chosen, warps):
                if _variables(operations, part, warps, {}) <= MAX_VARIABLES:
                    _improve(operations, part, chosen, warps, move_owners=False)
    work = sum(operation.work for operation in operations)
    return Mapped(tuple(chosen), _length(operations, chosen, warps), start, work)


def _loads(operations: Sequence[Operation], chosen: Sequence[int], warps: int) -> np.ndarray:
    loads = np.zeros((1 + max((op.step for op in operations), default=0), warps), np.int64)
    for operation, warp in zip(operations, chosen, strict=True):
        loads[operation.step, warp] += operation.work
    return loads


def _length(operations: Sequence[Operation], chosen: Sequence[int], warps: int) -> int:
    return int(_loads(operations, chosen, warps).max(axis=1).sum())


def _greedy_owners(operations: Sequence[Operation], warps: int) -> dict[int, int]:
    """The heaviest element first, to the warp whose busy steps it shares least."""
    steps = 1 + max((op.step for op in operations), default=0)
    work: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(steps, np.int64))
    for operation in operations:
        if operation.element is not None:
            work[operation.element][operation.step] += operation.work
    loads = np.zeros((warps, steps), np.int64)
    free: dict[int, list[int]] = defaultdict(lambda: list(range(warps)))
    owners = {}
    for element in sorted(work, key=lambda e: (-work[e].sum(), e)):
        overlap = (loads @ work[element]).tolist()
        owners[element] = warp = min(free[element // warps], key=overlap.__getitem__)
        free[element // warps].remove(warp)
        loads[warp] += work[element]
    return owners


def _greedy(operations: Sequence[Operation], owners: Mapping[int, int], warps: int) -> list[int]:
    """Step by step: the pinned operations, and then the longest first to the idlest warp."""
    chosen = [0] * len(operations)
    loads: dict[int, list[int]] = defaultdict(lambda: [0] * warps)
    keys = [(op.step, op.element is None, -op.work) for op in operations]
    for number in sorted(range(len(operations)), key=keys.__getitem__):
        operation = operations[number]
        load = loads[operation.step]
        if operation.element is not None:
            warp = owners[operation.element]
        else:
            warp = load.index(min(load))
            if operation.follows is not None and load[chosen[operation.follows]] == load[warp]:
                warp = chosen[operation.follows]
        chosen[number] = warp
        load[warp] += operation.work
    return chosen


def _worst_steps(
    operations: Sequence[Operation], chosen: Sequence[int], warps: int
) -> list[list[int]]:
    loads = _loads(operations, chosen, warps)
    floors = loads.mean(axis=1)
    for operation in operations:
        floors[operation.step] = max(floors[operation.step], operation.work)
    excess = loads.max(axis=1) - floors * (1 + GAP)
    worst = np.argsort(-excess, kind="stable")[:MAX_STEPS_SOLVED]
    return [[n for n, op in enumerate(operations) if op.step == s] for s in worst if excess[s] > 0]


def _classes(
    operations: Sequence[Operation], part: Sequence[int]
) -> dict[tuple[int, int], list[int]]:
    classes = defaultdict(list)
    for number in part:
        if operations[number].element is None:
            classes[operations[number].step, operations[number].work].append(number)
    return classes


def _variables(
    operations: Sequence[Operation], part: Sequence[int], warps: int, owners: Mapping[int, int]
) -> int:
    return (len(_classes(operations, part)) + len(owners)) * warps


def _improve(
    operations: Sequence[Operation],
    part: Sequence[int],
    chosen: list[int],
    warps: int,
    *,
    move_owners: bool,
) -> None:
    """Changes `chosen` if the solver finds a shorter mapping of these whole steps."""
    import pulp

    model, each = pulp.LpProblem("mapping", pulp.LpMinimize), range(warps)
    pinned = {n: element for n in part if (element := operations[n].element) is not None}
    owns = _owner_variables(model, sorted(set(pinned.values())), warps) if move_owners else {}
    loads: dict[tuple[int, int], list[object]] = defaultdict(list)
    for number, element in pinned.items():
        for warp in each:
            there = owns[element][warp] if move_owners else int(chosen[number] == warp)
            loads[operations[number].step, warp].append(operations[number].work * there)
    classes, counts = _classes(operations, part), {}
    for (step, work), members in classes.items():
        counts[step, work] = [
            model.add_variable(f"n{step}_{work}_{w}", 0, len(members), pulp.LpInteger) for w in each
        ]
        model += pulp.lpSum(counts[step, work]) == len(members)
        for warp in each:
            loads[step, warp].append(work * counts[step, work][warp])
    if not counts and not owns:
        return
    longest = {s: model.add_variable(f"T{s}", 0) for s in sorted({step for step, _ in loads})}
    for (step, _), terms in loads.items():
        model += longest[step] >= pulp.lpSum(terms)
    start = _length([operations[n] for n in part], [chosen[n] for n in part], warps)
    model += pulp.lpSum(longest.values()) <= start * (1 - GAP)
    model += pulp.lpSum(longest.values())
    if not solved(model, GAP):
        return
    for number, element in pinned.items() if move_owners else ():
        chosen[number] = max(each, key=lambda warp: owns[element][warp].value())
    for key, members in classes.items():
        places = [warp for warp in each for _ in range(round(counts[key][warp].value()))]
        for number, warp in zip(members, places, strict=True):
            chosen[number] = warp


def _owner_variables(
    model: "pulp.LpProblem", elements: Sequence[int], warps: int
) -> "dict[int, list[pulp.LpVariable]]":
    import pulp

    owns = {
        e: [model.add_variable(f"o{e}_{w}", cat=pulp.LpBinary) for w in range(warps)]
        for e in elements
    }
    for element in elements:
        model += pulp.lpSum(owns[element]) == 1
    for slot in sorted({element // warps for element in elements}):
        for warp in range(warps):
            model += pulp.lpSum(owns[e][warp] for e in elements if e // warps == slot) <= 1
    return owns
