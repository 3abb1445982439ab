"""Turns a program's plans into variants, by giving each site one of the recipes for its kernel.

A variant is costly to build and check, so there are few. Each plan has one with the sites' first
recipes. The leading plans have more, in which all sites change their recipes at once.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice

from tilewright import ir
from tilewright.plan.programs.offers import ALONE
from tilewright.plan.programs.recipes import SiteRecipes, Tuner
from tilewright.records.measurements import GENERAL_VARIANT
from tilewright.records.results import ProgramRow
from tilewright.schedule.plans import Plan
from tilewright.schedule.recipe import GENERAL, Recipe, from_json, to_json
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.steps.programs import TuneLaunch
from tilewright.schedule.variants import Variant, plan_variant
from tilewright.transforms.errors import Illegal
from tilewright.transforms.programs.sites import sites_of

FEWEST_VARIANTS, MOST_VARIANTS = 6, 20
BUILT_SITES = 240  # summed over the variants, so that a long program has fewer
LIGHT = 0.01  # A site with less of its plan's time is not planned.
VARIED = 0.1  # A site with less of the heaviest one's time keeps its first recipe.
RECIPES = 4  # that a site tries
CLOSE = 2.5  # A plan that is slower than the first by more tries no other recipes.
EARLY_IN_ORDER = 5  # the place of the kernels in order, which any budget should reach


def program_variants(problem: ir.Problem, plans: Sequence[Plan], tuner: Tuner) -> list[Variant]:
    """The general mapping, and then the most promising."""
    general = Variant(GENERAL_VARIANT, None, GENERAL, {}, plans[0].general_ms if plans else 0.0)
    if not plans or not plans[0].program:
        return [general]
    most = min(max(BUILT_SITES // len(plans[0].program.before), FEWEST_VARIANTS), MOST_VARIANTS)
    return [general, *islice(_written(problem, _order(plans), tuner), most)]


def first_variants(problem: ir.Problem, plans: Sequence[Plan], tuner: Tuner) -> Iterator[Variant]:
    """Each plan with its sites' first recipes, and then with their second."""
    return _written(problem, ((it, turn) for it in plans if it.program for turn in (0, 1)), tuner)


def _written(
    problem: ir.Problem, order: Iterable[tuple[Plan, int]], tuner: Tuner
) -> Iterator[Variant]:
    writers, names = cache(partial(VariantWriter, problem, tuner)), set[str]()
    for plan, turn in order:
        try:
            variant = writers("ilp" if plan.planner == "none" else plan.planner).variant(plan, turn)
        except Illegal:
            continue
        if variant.name not in names:
            names.add(variant.name)
            yield variant


def _order(plans: Sequence[Plan]) -> Iterator[tuple[Plan, int]]:
    first = plans[0]
    in_order = next(plan for plan in reversed(plans) if _is_in_order(plan))
    others = [plan for plan in plans[1:] if plan is not in_order]
    rivals = [plan for plan in others if _rewrites(plan) != _rewrites(first)][:1]
    firsts = iter([(plan, 0) for plan in others])
    leaders = [
        it for it in (first, *rivals, in_order) if it.predicted_ms <= CLOSE * first.predicted_ms
    ]
    turns = ((plan, turn) for plan in leaders for turn in range(1, RECIPES))
    mixed = chain([(first, 0)], _in_turns(firsts, turns))
    yield from islice(mixed, EARLY_IN_ORDER)
    yield in_order, 0
    yield from mixed


def _in_turns(
    plans: Iterator[tuple[Plan, int]], turns: Iterator[tuple[Plan, int]]
) -> Iterator[tuple[Plan, int]]:
    while more := [*islice(turns, 1), *islice(plans, 2)]:
        yield from more


def _program(plan: Plan) -> ProgramRow:
    assert plan.program
    return plan.program


def _rewrites(plan: Plan) -> Recipe:
    return from_json(_program(plan).rewrites)


def _is_in_order(plan: Plan) -> bool:
    return not _rewrites(plan) and not any(group.kind for group in _program(plan).groups)


class VariantWriter:
    """Remembers the recipes of each kernel, from one variant to the next."""

    def __init__(self, problem: ir.Problem, tuner: Tuner, planner: str) -> None:
        self.problem, self.recipes = problem, SiteRecipes(tuner, planner)
        self.rewritten = cache(self._rewritten)
        self.sites = cache(lambda steps: sites_of(self.rewritten(steps), problem))

    def _rewritten(self, steps: Recipe) -> ir.Kernel:
        program = self.rewritten(steps[:-1]) if len(steps) > 1 else self.problem.kernel
        return steps[-1].apply(program, self.problem)

    def variant(self, plan: Plan, turn: int) -> Variant:
        """Its heavy sites have their recipes of that turn, counted from 0."""
        row = _program(plan)
        steps: Recipe = Specialise.leaving(plan.symbols), *_rewrites(plan)
        sites, tunings = self.sites(steps), dict[str, str]()
        for group in row.groups:
            steps += (rewrites := from_json(group.rewrites))
            # Where a group is rewritten, its sites only run the trips that are left over.
            tunings |= {} if rewrites else dict.fromkeys(group.sites, group.tuning)
        tuned = [launch for launch in row.after if launch.site in tunings]
        total = sum(launch.predicted_ms for launch in row.after) or 1.0
        heaviest = max((launch.predicted_ms for launch in tuned), default=0.0) / total
        for launch in sorted(tuned, key=lambda launch: -launch.predicted_ms):
            name, share = launch.site, launch.predicted_ms / total
            if share >= LIGHT or tunings[name] != ALONE:
                own = turn if share >= VARIED * heaviest else 0
                recipes = self.recipes.of(sites[name], tunings[name], own)
                steps += tuple(TuneLaunch(name, to_json(recipe)) for recipe in recipes)
        steps += tuple(step for group in row.groups for step in from_json(group.last_steps))
        return plan_variant(plan, turn, steps[1:], {**plan.shape, "recipes": turn})
