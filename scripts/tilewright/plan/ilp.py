"""The integer program.

    minimise    sum_s ms[s] z[s] + sum_h ms[h] x[h] + sum_c ms[c] y[c]
    subject to  sum_s z[s] = 1                        one shape s
                sum_{h of a during r} x[h] = z[s]     one allocation for section a in each region r
                sum_{h during r} bytes[h] x[h] <= peak[pool]       in each region, for each level
                sum_pool peak[pool] <= capacity z[s]
                sum_{h of a that needs c} x[h] <= y[c]             barriers c are paid for once
                z[s] <= sum_{h per chunk} x[h]        if s cuts a loop into chunks

An allocation h belongs to one shape, and holds one section in one level for a run of regions.
Its cost includes one copy in and, if it is written, one out, however long the run is.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import Any

import highspy
import pulp

from tilewright.plan.cuts import Cuts
from tilewright.plan.options import Allocation, Option, Solution
from tilewright.plan.ranking import SECONDS, OutOfTime
from tilewright.schedule.plans import CACHE, INFEASIBLE

_CLOCK_FACTOR = 10

_Choice = tuple[pulp.LpVariable, str, Allocation]


def solve(
    options: Sequence[Option], cuts: Cuts | None = None, seconds: float = SECONDS
) -> Solution | None:
    """None if no shape has a placement that fits."""
    if seconds <= 0:
        raise OutOfTime
    model = pulp.LpProblem("plan", pulp.LpMinimize)
    unit = min(option.bound for option in options) or 1.0  # keeps the costs near 1
    chosen = [model.add_variable(f"z{n}", cat=pulp.LpBinary) for n in range(len(options))]
    model += pulp.lpSum(chosen) == 1
    costs = [(z, option.ms) for z, option in zip(chosen, options, strict=True)]
    placed = []
    for option, z in zip(options, chosen, strict=True):
        choices = _place(model, option, z)
        _exclude(model, option, z, choices, cuts.excluded(option.shape) if cuts else [])
        costs += [(x, alloc.ms) for x, _, alloc in choices] + _charge(model, option, z, choices)
        placed.append(choices)
    model += pulp.LpAffineExpression([(variable, ms / unit) for variable, ms in costs])
    status, gap = solved(model, seconds)
    if status == INFEASIBLE:
        return None
    best = max(range(len(options)), key=lambda n: chosen[n].value())
    answer: dict[str, tuple[Allocation, ...]] = defaultdict(tuple)
    for x, section, alloc in sorted(placed[best], key=lambda choice: choice[2].first):
        answer[section] += (alloc,) * (x.value() > 0.5)
    in_order = {section: answer[section] for section in options[best].allocations}
    return Solution(options[best], in_order, status, gap)


def solved(model: pulp.LpProblem, seconds: float, presolve: bool = True) -> tuple[str, float]:
    """Solves it, and returns the status and the gap."""
    model.solve(_solver(seconds, presolve))
    # `status` says "Optimal" even at the time limit, and a failed solve leaves stale values.
    status = {pulp.LpSolutionOptimal: "optimal", pulp.LpSolutionIntegerFeasible: "feasible"}
    if model.sol_status == pulp.LpSolutionInfeasible:
        return INFEASIBLE, 0.0
    if model.sol_status not in status or model.solverModel.getObjectiveValue() == inf:
        raise OutOfTime
    return status[model.sol_status], max(float(model.solverModel.getInfo().mip_gap), 0.0)


def _solver(seconds: float, presolve: bool) -> pulp.HiGHS:
    """Its own limit is on the clock, so that one only stands behind ours."""
    deadline = time.process_time() + seconds

    def stop_when_late(_kind: int, _log: str, _state: Any, answer: Any, _own: None) -> None:
        answer.user_interrupt = time.process_time() > deadline

    return pulp.HiGHS(
        msg=False,
        timeLimit=_CLOCK_FACTOR * seconds,
        gapRel=0,
        threads=1,
        presolve="choose" if presolve else "off",
        callbackTuple=(stop_when_late, None),
        callbacksToActivate=[highspy.cb.HighsCallbackType.kCallbackMipInterrupt],
    )


def _place(model: pulp.LpProblem, option: Option, chosen: pulp.LpVariable) -> list[_Choice]:
    """Adds one shape's placement variables and their constraints."""
    choices = []
    for number, (section, allocations) in enumerate(option.allocations.items()):
        own = [
            (model.add_variable(f"{chosen.name}_{number}_{n}", cat=pulp.LpBinary), section, alloc)
            for n, alloc in enumerate(allocations)
        ]
        for use in sorted({alloc.first for alloc in allocations}):
            model += pulp.lpSum(x for x, _, alloc in own if use in alloc.regions) == chosen
        choices += own
    for level, capacity in option.capacities.items():
        _fit(model, chosen, level, capacity, choices)
    if option.needs_chunked_allocation:
        model += pulp.lpSum(x for x, _, alloc in choices if alloc.per_chunk) >= chosen
    return choices


def _fit(
    model: pulp.LpProblem,
    chosen: pulp.LpVariable,
    level: str,
    capacity: int,
    choices: list[_Choice],
) -> None:
    own = [(x, alloc) for x, _, alloc in choices if alloc.level == level]
    pools = sorted({alloc.pool for _, alloc in own}) or [""]
    rooms = {pools[0]: (chosen, -capacity)}
    if len(pools) > 1:
        stem = f"{chosen.name}_peak_{level}"
        peaks = {pool: model.add_variable(f"{stem}_{n}", 0) for n, pool in enumerate(pools)}
        model += pulp.lpSum(peaks.values()) <= capacity * chosen
        rooms = {pool: (peak, -1) for pool, peak in peaks.items()}
    for pool, room in rooms.items():
        # What is held can only grow where a live range begins.
        for region in sorted({alloc.first for _, alloc in own if alloc.pool == pool}) or [0]:
            held = [(x, h.bytes) for x, h in own if h.pool == pool and region in h.regions]
            model += pulp.LpAffineExpression([*held, room]) <= 0


def _charge(
    model: pulp.LpProblem, option: Option, chosen: pulp.LpVariable, choices: list[_Choice]
) -> list[tuple[pulp.LpVariable, float]]:
    costs = []
    for number, (need, ms) in enumerate(option.charges.items()):
        paid = model.add_variable(f"{chosen.name}_paid{number}", cat=pulp.LpBinary)
        needing = defaultdict(list)  # of a section's allocations that begin together, one is chosen
        for x, section, alloc in choices:
            if need in alloc.needs:
                needing[section, alloc.first].append(x)
        for own in needing.values():
            model += pulp.lpSum(own) <= paid
        costs.append((paid, ms))
    return costs


def _exclude(
    model: pulp.LpProblem,
    option: Option,
    chosen: pulp.LpVariable,
    choices: list[_Choice],
    placements: list[frozenset[str]],
) -> None:
    for staged in placements:
        differing = (
            x
            for x, section, alloc in choices
            if (
                alloc is option.allocations[section][0]
                if section in staged
                else alloc.level != CACHE
            )
        )
        model += pulp.lpSum(differing) >= chosen
