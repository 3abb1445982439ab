"""What either planner makes of a program's offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tilewright.plan.programs.offers import Hold, Offer
from tilewright.plan.programs.survey import ProgramSurvey
from tilewright.schedule.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Form:
    """The program after some rewrites, with the target's offers for it."""

    rewrites: Recipe
    survey: ProgramSurvey
    offers: Sequence[Offer]

    def keeping(self, is_wanted: Callable[[Offer], bool]) -> "Form":
        """A site may always run on its own."""
        return replace(self, offers=[it for it in self.offers if not it.kind or is_wanted(it)])


@dataclass(frozen=True)
class Group:
    offer: Offer
    taken: tuple[Hold, ...] = ()  # of the holds that are not required

    @property
    def holds(self) -> list[Hold]:
        return [hold for hold in self.offer.holds if hold.is_required or hold in self.taken]

    @property
    def held(self) -> tuple[str, ...]:
        return tuple(hold.array for hold in self.holds)

    @property
    def ms(self) -> float:
        return self.offer.ms - sum(hold.saved_ms for hold in self.taken)

    @property
    def moved_bytes(self) -> int:
        return self.offer.moved_bytes - sum(hold.saved_bytes for hold in self.taken)

    @property
    def bytes(self) -> int:
        return self.offer.bytes + sum(hold.bytes for hold in self.taken)


@dataclass(frozen=True)
class Solution:
    form: Form
    groups: tuple[Group, ...]  # each site is in one
    status: str
    gap: float = 0.0

    @property
    def ms(self) -> float:
        return sum(group.ms for group in self.groups)

    @property
    def heaviest(self) -> Offer | None:
        """Of the groups that are more than a site on its own."""
        together = [group for group in self.groups if group.offer.kind]
        return max(together, key=lambda group: group.ms).offer if together else None


def in_source_order(form: Form, groups: Sequence[Group]) -> tuple[Group, ...]:
    places = {name: place for place, name in enumerate(form.survey.sites)}
    return tuple(sorted(groups, key=lambda group: min(map(places.__getitem__, group.offer.sites))))


def optional_holds(offer: Offer) -> list[Hold]:
    return [hold for hold in offer.holds if not hold.is_required and hold.saved_ms > 0]
