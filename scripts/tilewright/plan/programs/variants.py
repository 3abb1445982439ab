"""Turns a program's plans into variants, by giving each site one of the recipes for its kernel.

A variant is costly to build and check, so there are few. Each plan has one with the sites' first
recipes. The leading plans have more, in which all sites change their recipes at once.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, cycle, islice

from tilewright import ir
from tilewright.analysis.programs.pointers import launches_in
from tilewright.plan.programs.offers import ALONE
from tilewright.records.measurements import GENERAL_VARIANT
from tilewright.records.results import ProgramRow
from tilewright.schedule.plans import Plan
from tilewright.schedule.recipe import GENERAL, Recipe, from_json, to_json
from tilewright.schedule.steps.common import Specialise, Stage, Step
from tilewright.schedule.steps.programs import TuneLaunch
from tilewright.schedule.variants import Variant, plan_variant
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import redirect
from tilewright.transforms.normalise.symbols import sizes_of
from tilewright.transforms.programs.sites import Site, sites_of

FEWEST_VARIANTS, MOST_VARIANTS = 6, 20
BUILT_SITES = 240  # summed over the variants, so that a long program has fewer
PLANNED_KERNELS = 16  # that differ. The lighter sites of later plans keep their general mapping.
LIGHT = 0.01  # A site with less of its plan's time is not planned.
VARIED = 0.05  # A site with less keeps its first recipe.
RECIPES = 4  # for one site
EARLY_IN_ORDER = 5  # the place of the kernels in order, which any budget should reach
_ARRAY_FIELDS = ("array", "aligned")  # of steps

# From a site's problem, its group's `tuning` and a planner, the best first.
Tuner = Callable[[ir.Problem, str, str], Sequence[Variant]]
# A site's choices, the best first. Within one, a launch takes the first recipe that admits it.
Choices = list[tuple[Recipe, ...]]


def program_variants(problem: ir.Problem, plans: Sequence[Plan], tuner: Tuner) -> list[Variant]:
    """The general mapping, and then the most promising."""
    general = Variant(GENERAL_VARIANT, None, GENERAL, {}, plans[0].general_ms if plans else 0.0)
    if not plans or not plans[0].program:
        return [general]
    most = min(max(BUILT_SITES // len(plans[0].program.after), FEWEST_VARIANTS), MOST_VARIANTS)
    planner = "ilp" if plans[0].planner == "none" else plans[0].planner
    writer, found = VariantWriter(problem, tuner, planner), dict[str, Variant]()
    for plan, turn in _order(plans):
        with suppress(Illegal):
            variant = writer.variant(plan, turn)
            found.setdefault(variant.name, variant)
        if len(found) == most:
            break
    return [general, *found.values()]


def _order(plans: Sequence[Plan]) -> Iterator[tuple[Plan, int]]:
    first = plans[0]
    in_order = next(plan for plan in reversed(plans) if _is_in_order(plan))
    others = [plan for plan in plans[1:] if plan is not in_order]
    rivals = [plan for plan in others if _rewrites(plan) != _rewrites(first)][:1]
    firsts = iter([(plan, 0) for plan in others])
    leaders = (first, *rivals, in_order)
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
        self.problem, self.tuner, self.planner = problem, tuner, planner
        self.rewritten = cache(self._rewritten)
        self.sites = cache(lambda steps: sites_of(self.rewritten(steps), problem))
        self._known: dict[tuple[object, ...], tuple[list[str], Choices]] = {}

    def _rewritten(self, steps: Recipe) -> ir.Kernel:
        program = self.rewritten(steps[:-1]) if len(steps) > 1 else self.problem.kernel
        return steps[-1].apply(program, self.problem)

    def variant(self, plan: Plan, turn: int) -> Variant:
        row = _program(plan)
        steps = Specialise.leaving(plan.symbols), *_rewrites(plan)
        sites = self.sites(steps)
        steps += tuple(step for group in row.groups for step in from_json(group.rewrites))
        remaining = {
            launch.kernel.name: launch for launch in launches_in(self.rewritten(steps).body)
        }
        tunings = {site: group.tuning for group in row.groups for site in group.sites}
        total = sum(launch.predicted_ms for launch in row.after) or 1.0
        choices = {**plan.shape, "recipes": turn}
        for launch in sorted(row.after, key=lambda launch: -launch.predicted_ms):
            name, share = launch.site, launch.predicted_ms / total
            is_replaced = remaining.get(name) != sites[name].launch
            if is_replaced or (share < LIGHT and tunings[name] == ALONE):
                continue
            if own := self.choices(sites[name], tunings[name]):
                recipes = own[turn % len(own) if share >= VARIED else 0]
                steps += tuple(TuneLaunch(name, recipe) for recipe in recipes)
        steps += tuple(step for group in row.groups for step in from_json(group.last_steps))
        return plan_variant(plan, turn, steps[1:], choices)

    def choices(self, site: Site, tuning: str) -> list[list[str]]:
        """As JSON. Kernels that differ only in the names of their arrays are planned once."""
        arrays, key = _anonymous(site)
        key = *key, tuning
        if key in self._known and _stages(self._known[key][1]):
            key = tuple(arrays), *key  # A staged tile is named after its array.
        if key not in self._known:
            planned = sum(known[-1] == ALONE for known in self._known)
            if tuning == ALONE and planned >= PLANNED_KERNELS:
                return []
            self._known[key] = arrays, _usable(site, self.tuner(site.problem, tuning, self.planner))
        theirs, found = self._known[key]
        names = dict(zip(theirs, arrays, strict=True))
        return [[_renamed(recipe, names) for recipe in recipes] for recipes in found]


def _usable(site: Site, variants: Sequence[Variant]) -> Choices:
    """A version that fixes some sizes has one for any size behind it."""

    def is_usable(variant: Variant) -> bool:
        first, kernel = variant.recipe[0], site.problem.kernel
        assert isinstance(first, Specialise)
        pinned = sizes_of(site.problem).keys() - set(first.open) | dict(first.multiples).keys()
        if not variant.any_size and pinned & site.varying:
            return False
        try:
            for step in variant.recipe:
                kernel = step.apply(kernel, site.problem)
        except Illegal:
            return False
        return True

    narrow, wide = (
        [it.recipe for it in islice(filter(is_usable, own), RECIPES)]
        for own in ([it for it in variants if it.any_size == wanted] for wanted in (False, True))
    )
    if narrow and wide:
        return list(zip(narrow, cycle(wide)))
    return [(recipe,) for recipe in narrow or wide]


def _stages(choices: Choices) -> bool:
    return any(isinstance(step, Stage) for own in choices for recipe in own for step in recipe)


def _anonymous(site: Site) -> tuple[list[str], tuple[object, ...]]:
    """Its arrays in the order of their first use, and what it is without their names."""
    problem, numbers = site.problem, dict[str, str]()

    def numbered(array: str, index: ir.Expr) -> tuple[str, ir.Expr]:
        is_own = array not in problem.sizes
        return array if is_own else numbers.setdefault(array, str(len(numbers))), index

    body = redirect(problem.kernel.body, numbered)
    lengths = tuple((problem.sizes[name], problem.offsets.get(name)) for name in numbers)
    scalars = tuple(problem.scalars.items())
    return list(numbers), (body, problem.kernel.buffers, lengths, scalars, problem.launch)


def _renamed(recipe: Recipe, names: Mapping[str, str]) -> str:
    def renamed(step: Step) -> Step:
        own = {key: it for key, it in vars(step).items() if key in _ARRAY_FIELDS and it in names}
        return replace(step, **{key: names[array] for key, array in own.items()})

    return to_json(tuple(map(renamed, recipe)))
