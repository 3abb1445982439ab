"""The integer program's rival: the same forms, offers and costs, taken by a rule.

In each form it starts from the sites on their own. It takes the group that saves most, and goes on
until none saves anything. A later group may swallow earlier ones, but never takes one apart.
"""

from collections.abc import Sequence

from tilewright.plan.programs.offers import Hold, Offer
from tilewright.plan.programs.solutions import (
    Form,
    Group,
    Solution,
    in_source_order,
    optional_holds,
)


def greedy_solution(forms: Sequence[Form]) -> Solution:
    return min(map(_merged, forms), key=lambda solution: solution.ms)


def by_worth(offer: Offer) -> list[Hold]:
    return sorted(optional_holds(offer), key=lambda hold: hold.bytes / hold.saved_ms)


def filled(offer: Offer) -> Group:
    """With the temporaries that save most for each byte, as long as they fit."""
    taken, room = [], offer.room
    for hold in by_worth(offer):
        if hold.bytes <= room:
            taken.append(hold)
            room -= hold.bytes
    return Group(offer, tuple(taken))


def best_by_sites(offers: Sequence[Offer]) -> dict[frozenset[str], Group]:
    found: dict[frozenset[str], Group] = {}
    for group in (filled(offer) for offer in offers if offer.room >= 0):
        sites = frozenset(group.offer.sites)
        if sites not in found or group.ms < found[sites].ms:
            found[sites] = group
    return found


def _merged(form: Form) -> Solution:
    best = best_by_sites(form.offers)
    times = {sites: group.ms for sites, group in best.items()}
    chosen = {frozenset(offer.sites): offer.ms for offer in form.offers if not offer.kind}
    groups = {frozenset(offer.sites): Group(offer) for offer in form.offers if not offer.kind}

    def saving(sites: frozenset[str]) -> float:
        met = [own for own in chosen if not own.isdisjoint(sites)]
        return (
            sum(map(chosen.__getitem__, met)) - times[sites]
            if all(map(sites.issuperset, met))
            else 0
        )

    while best and saving(sites := max(best, key=saving)) > 0:
        chosen = {own: ms for own, ms in chosen.items() if own.isdisjoint(sites)}
        chosen[sites], groups[sites] = times[sites], best[sites]
    return Solution(form, in_source_order(form, [groups[sites] for sites in chosen]), "heuristic")
