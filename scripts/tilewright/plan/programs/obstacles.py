"""Says why a plan's launches don't all run together, by source line, and what could change."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from tilewright.diagnostics import Position
from tilewright.plan.programs.batches import Dependence
from tilewright.plan.programs.offers import Offer
from tilewright.plan.programs.remedies import FOR_ANOTHER_ORDER, FOR_THE_HOST, for_refusal
from tilewright.plan.programs.solutions import Solution
from tilewright.plan.programs.survey import ProgramSurvey
from tilewright.records.obstacles import NOTHING_TO_CHANGE, Obstacle
from tilewright.schedule.steps.common import Step

LOOKAHEAD = 64  # launches
MOST_REFUSALS = 6
LIGHT = 0.05  # of the time. Fusing a lighter site would gain too little to mention.
_VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}


def obstacles_in(
    solution: Solution, refused: Iterable[tuple[Step, str]], withdrawn: Mapping[Offer, str]
) -> tuple[str, ...]:
    """`refused` are the rewrites that are not legal, and `withdrawn` the target's groups."""
    survey = solution.form.survey
    together = [set(group.offer.sites) for group in solution.groups]
    merged = [set(it.offer.sites) for it in solution.groups if it.offer.rewrites(it.held)]
    ends = (batch.ended_by for batch in survey.batches.of(survey.sites, LOOKAHEAD))
    found = [_unbounded(survey, it) for it in ends if it and _are_apart(it.sites, merged)]
    found += _host_accesses(survey)

    alone = {offer.sites[0]: offer for offer in solution.form.offers if not offer.kind}
    total = sum(offer.ms for offer in alone.values())
    heavy = {site for site, offer in alone.items() if offer.ms >= LIGHT * total}
    refusals = [
        _refusal(survey, [site], f"`{site}` runs on its own", offer.obstacle)
        for site, offer in alone.items()
        if offer.obstacle and site in heavy and any(it.offer is offer for it in solution.groups)
    ]
    refusals += (
        _refusal(survey, sites, f"{_named(sites)} are not fused", reason)
        for step, reason in refused
        if len(sites := [it for it in vars(step).values() if it in heavy]) > 1
        if _are_apart(sites, together)
    )
    refusals += (
        _refusal(survey, offer.sites, f"{_named(offer.sites)} can't run as {offer.kind}", reason)
        for offer, reason in withdrawn.items()
        if survey.sites.keys() >= set(offer.sites) and _are_apart(offer.sites, together)
    )
    found += list(dict.fromkeys(refusals))[:MOST_REFUSALS]
    return tuple(dict.fromkeys(map(str, found)))


def _refusal(survey: ProgramSurvey, sites: Sequence[str], effect: str, reason: str) -> Obstacle:
    position = survey.sites[sites[-1]].launch.position
    return Obstacle(f"{effect}: {reason}", for_refusal(reason), position)


def _named(sites: Sequence[str]) -> str:
    *others, last = (f"`{site}`" for site in sites)
    return f"{', '.join(others)} and {last}" if others else last


def _are_apart(sites: Iterable[str], groups: Iterable[set[str]]) -> bool:
    return not any(map(set(sites).issubset, groups))


def _unbounded(survey: ProgramSurvey, dependence: Dependence) -> Obstacle:
    (earlier, later), (one, other) = dependence.sites, dependence.uses
    before, here = (
        sweep.position or survey.sites[site].launch.position
        for sweep, site in zip(dependence.sweeps, dependence.sites, strict=True)
    )
    if any(sweep.is_indirect for sweep in dependence.sweeps):
        cause, remedy = "and data decides which elements", NOTHING_TO_CHANGE
    elif one.kind == "atomic":
        cause, remedy = "which is only complete at its end", NOTHING_TO_CHANGE
    else:
        cause, remedy = "in another order", FOR_ANOTHER_ORDER
    waited = "its own last launch" if earlier == later else f"`{earlier}`"
    text = (
        f"`{later}` must wait for nearly all of {waited}, so they are not fused: it "
        f"{_VERBS[other.kind]} `{other.array}` here, and the earlier launch {_VERBS[one.kind]} "
        f"`{one.array}`{_at(before)}, {cause}"
    )
    return Obstacle(text, remedy, here)


def _host_accesses(survey: ProgramSurvey) -> Iterator[Obstacle]:
    pairs = ((a.site, b.site) for a, b in pairwise(survey.trace.events) if b.after_host_access)
    for earlier, later in dict.fromkeys(pairs):
        before = survey.sites[earlier].launch.position
        text = (
            f"the host reads or writes an array between `{earlier}`{_at(before)} "
            f"and `{later}` here, so they are not fused"
        )
        yield Obstacle(text, FOR_THE_HOST, survey.sites[later].launch.position)


def _at(position: Position | None) -> str:
    return f" at line {position.line}" if position else ""
