"""The integer program for programs.

    minimise    sum_g ms[g] x[g] - sum_h saved[h] y[h]
    subject to  sum_f z[f] = 1                          one form f: which rewrites apply
                sum_{g of f that has s} x[g] = z[f]     each site s of that form is in one group g
                y[h] <= x[g]                            a temporary h is held by its own group
                sum_{h of g} bytes[h] y[h] <= (capacity[g] - bytes[g]) x[g]

A group is one of the target's offers: some sites, with a depth in time, a level and a tile or band.
A temporary that a group holds lives only while that group runs, so groups take turns in a level.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pulp

from tilewright.plan.ilp import OutOfTime, solved
from tilewright.plan.programs.greedy import best_by_sites, greedy_solution
from tilewright.plan.programs.offers import Hold, Offer
from tilewright.plan.programs.solutions import (
    Form,
    Group,
    Solution,
    in_source_order,
    optional_holds,
)

SECONDS = 5.0  # of processor time, for one plan

_Column = tuple[pulp.LpVariable, Offer, list[tuple[pulp.LpVariable, Hold]]]


def optimal_solution(forms: Sequence[Form], seconds: float = SECONDS) -> Solution:
    """Where the solver finds nothing in time, the greedy answer stands in."""
    model = pulp.LpProblem("program", pulp.LpMinimize)
    chosen = [model.add_variable(f"z{n}", cat=pulp.LpBinary) for n in range(len(forms))]
    model += pulp.lpSum(chosen) == 1
    columns = [_cover(model, form, z) for form, z in zip(forms, chosen, strict=True)]
    unit = sum(offer.ms for offer in forms[0].offers if not offer.kind) or 1.0
    costs: dict[pulp.LpVariable, float] = defaultdict(float)
    for x, offer, holds in (column for own in columns for column in own):
        costs[x] += offer.ms / unit
        for y, hold in holds:
            costs[y] -= hold.saved_ms / unit
    model += pulp.LpAffineExpression(costs)
    try:
        status, gap = solved(model, seconds)
    except OutOfTime:
        return greedy_solution(forms)
    best = max(range(len(forms)), key=lambda n: chosen[n].value())
    groups = [
        Group(offer, tuple(hold for y, hold in holds if y.value() > 0.5))
        for x, offer, holds in columns[best]
        if x.value() > 0.5
    ]
    return Solution(forms[best], in_source_order(forms[best], groups), status, gap)


def _cover(model: pulp.LpProblem, form: Form, chosen: pulp.LpVariable) -> list[_Column]:
    columns, having = [], defaultdict(list)
    for number, offer in enumerate(_undominated(form.offers)):
        x = model.add_variable(f"{chosen.name}_{number}", cat=pulp.LpBinary)
        columns.append((x, offer, _pack(model, offer, x)))
        for site in offer.sites:
            having[site].append((x, 1))
    for site in form.survey.sites:
        model += pulp.LpAffineExpression([*having[site], (chosen, -1)]) == 0
    return columns


def _pack(
    model: pulp.LpProblem, offer: Offer, x: pulp.LpVariable
) -> list[tuple[pulp.LpVariable, Hold]]:
    holds = optional_holds(offer)
    if sum(hold.bytes for hold in holds) <= offer.room:
        return [(x, hold) for hold in holds]  # There is nothing to choose.
    own = [(model.add_variable(f"{x.name}_{n}", cat=pulp.LpBinary), h) for n, h in enumerate(holds)]
    for y, _ in own:
        model += y <= x
    model += pulp.lpSum(hold.bytes * y for y, hold in own) <= offer.room * x
    return own


def _undominated(offers: Sequence[Offer]) -> Iterator[Offer]:
    """Those that fit, and that no other offer for the same sites is sure to beat."""
    best = best_by_sites(offers)
    for offer in (offer for offer in offers if offer.room >= 0):
        rival = best[frozenset(offer.sites)]
        bound = offer.ms - sum(h.saved_ms for h in optional_holds(offer) if h.bytes <= offer.room)
        if offer is rival.offer or bound < rival.ms * (1 - 1e-9):
            yield offer
