"""The integer program for programs.

    minimise    sum_g ms[g] x[g] - sum_h saved[h] y[h]
    subject to  sum_f z[f] = 1                          one form f: which rewrites apply
                sum_{g of f that has s} x[g] = z[f]     each site s of that form is in one group g
                y[h] <= x[g]                            a temporary h is held by its own group
                sum_{h of g} bytes[h] y[h] <= (capacity[g] - bytes[g]) x[g]

A group is one of the target's offers: some sites, with a depth in time, a level and a tile or band.
A temporary that a group holds lives only while that group runs, so groups take turns in a level.

A long program has thousands of groups, each with such a knapsack. So a group first stands in the
program with a lower bound on its cost, and gets its `y` once it is chosen. The answer is optimal
when every chosen group has its true cost.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

import pulp

from tilewright.plan.ilp import solved
from tilewright.plan.programs.greedy import best_by_sites, by_worth, filled, greedy_solution
from tilewright.plan.programs.offers import Hold, Offer
from tilewright.plan.programs.solutions import (
    Form,
    Group,
    Solution,
    in_source_order,
    optional_holds,
)
from tilewright.plan.ranking import TIE, OutOfTime

SECONDS = 5.0  # of processor time, for one plan

_Choices = list[tuple[pulp.LpVariable, Hold]]


def optimal_solution(forms: Sequence[Form], seconds: float = SECONDS) -> Solution:
    """Where time runs out, it is the best answer so far, which may be the greedy one."""
    deadline, packed = time.process_time() + seconds, set[Offer]()
    bounds = {form: dict(_undominated(form.offers)) for form in forms}
    found, least = [], 0.0
    while (left := deadline - time.process_time()) > 0:
        try:
            solution, least = _solve(bounds, packed, left)
        except OutOfTime:
            break
        own = bounds[solution.form]
        loose = {it.offer for it in solution.groups if it.ms > own[it.offer] * (1 + TIE)} - packed
        if not loose and solution.status == "optimal":
            return solution
        found.append(solution)
        packed |= loose
    best = min([*found, greedy_solution(forms)], key=lambda solution: solution.ms)
    return replace(best, status="feasible", gap=max(1 - least / (best.ms or 1.0), 0.0))


def _solve(
    bounds: dict[Form, dict[Offer, float]], packed: Set[Offer], seconds: float
) -> tuple[Solution, float]:
    """Also returns a lower bound on the optimum."""
    model = pulp.LpProblem("program", pulp.LpMinimize)
    chosen = {form: model.add_variable(f"z{n}", cat=pulp.LpBinary) for n, form in enumerate(bounds)}
    model += pulp.lpSum(chosen.values()) == 1
    columns = {form: _cover(model, form, list(bounds[form]), z) for form, z in chosen.items()}
    costs, holds = [], dict[pulp.LpVariable, _Choices]()
    for form, own in columns.items():
        for offer, x in own.items():
            if offer in packed:
                holds[x] = _pack(model, offer, x)
                costs += [(y, -hold.saved_ms) for y, hold in holds[x]]
            costs.append((x, offer.ms if offer in packed else bounds[form][offer]))
    unit = max((abs(ms) for _, ms in costs), default=0.0) or 1.0  # keeps the costs near 1
    model += pulp.LpAffineExpression([(variable, ms / unit) for variable, ms in costs])
    status, gap = solved(model, seconds, presolve=False)
    form = max(chosen, key=lambda form: chosen[form].value())
    groups = [
        Group(offer, tuple(hold for y, hold in holds[x] if y.value() > 0.5))
        if offer in packed
        else filled(offer)
        for offer, x in columns[form].items()
        if x.value() > 0.5
    ]
    least = unit * model.objective.value() * (1 - gap)
    return Solution(form, in_source_order(form, groups), status, gap), least


def _cover(
    model: pulp.LpProblem, form: Form, offers: Sequence[Offer], chosen: pulp.LpVariable
) -> dict[Offer, pulp.LpVariable]:
    columns, having = {}, defaultdict(list)
    for number, offer in enumerate(offers):
        columns[offer] = model.add_variable(f"{chosen.name}_{number}", cat=pulp.LpBinary)
        for site in offer.sites:
            having[site].append((columns[offer], 1))
    for site in form.survey.sites:
        model += pulp.LpAffineExpression([*having[site], (chosen, -1)]) == 0
    return columns


def _pack(model: pulp.LpProblem, offer: Offer, x: pulp.LpVariable) -> _Choices:
    holds = enumerate(optional_holds(offer))
    own = [(model.add_variable(f"{x.name}_{n}", cat=pulp.LpBinary), hold) for n, hold in holds]
    for y, _ in own:
        model += y <= x
    model += pulp.lpSum(hold.bytes * y for y, hold in own) <= offer.room * x
    return own


def _undominated(offers: Sequence[Offer]) -> Iterator[tuple[Offer, float]]:
    """With its lower bound, each that fits and that no other for its sites is sure to beat."""
    best = best_by_sites(offers)
    for offer in (offer for offer in offers if offer.room >= 0):
        rival, bound = best[frozenset(offer.sites)], _bound(offer)
        if offer is rival.offer or bound * (1 + TIE) < rival.ms:
            yield offer, bound


def _bound(offer: Offer) -> float:
    """As if a part of a temporary could be held."""
    ms, room = offer.ms, offer.room
    for hold in (hold for hold in by_worth(offer) if hold.bytes <= offer.room):
        ms -= hold.saved_ms * (1 if hold.bytes <= room else room / hold.bytes)
        room = max(room - hold.bytes, 0)
    return ms
