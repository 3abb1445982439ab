"""Gets recipes for a program's sites from the planner of kernels, and plans equal kernels once."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from tilewright import ir
from tilewright.plan.programs.offers import ALONE
from tilewright.schedule.obstacles import why_only_general
from tilewright.schedule.recipe import Recipe
from tilewright.schedule.steps.common import Specialise, Stage, Step
from tilewright.schedule.variants import Variant
from tilewright.transforms.errors import Illegal
from tilewright.transforms.nests import redirect
from tilewright.transforms.normalise.symbols import sizes_of
from tilewright.transforms.programs.sites import Site

PLANNED_ALONE = 16  # kernels that differ. Later ones keep their general mapping.
_ARRAY_FIELDS = ("array", "aligned")  # of steps

# From a site's problem, its group's `tuning` and a planner, the best first.
Tuner = Callable[[ir.Problem, str, str], Sequence[Variant]]


class SiteRecipes:
    def __init__(self, tuner: Tuner, planner: str) -> None:
        self.tuner, self.planner = tuner, planner
        self._known: dict[tuple[object, ...], _Planned] = {}
        self._count = Counter[str]()

    def of(self, site: Site, tuning: str, turn: int) -> list[Recipe]:
        """A launch takes the first that admits it. One that fixes sizes has one for any behind."""
        arrays, anonymous = _anonymous(site)
        key = *anonymous, tuning
        if key in self._known and self._known[key].stages and self._known[key].arrays != arrays:
            key = arrays, *key  # A staged tile is named after its array.
        if key not in self._known:
            if tuning == ALONE and self._count[ALONE] >= PLANNED_ALONE:
                return []
            self._count[tuning] += 1
            variants = self.tuner(site.problem, tuning, self.planner)
            self._known[key] = _Planned(site, arrays, variants)
        planned = self._known[key]
        names = dict(zip(planned.arrays, arrays, strict=True))
        return [_renamed(recipe, names) for recipe in planned.recipes(turn)]


class _Planned:
    """A recipe is tried out when it is first needed, as one that refuses would spoil a variant."""

    def __init__(self, site: Site, arrays: tuple[str, ...], variants: Sequence[Variant]) -> None:
        self.arrays = arrays
        self.stages = any(isinstance(step, Stage) for it in variants for step in it.recipe)
        self._versions = [
            (list[Recipe](), _usable(site, [it for it in variants if it.any_size == any_size]))
            for any_size in (False, True)
        ]

    def recipes(self, turn: int) -> Iterator[Recipe]:
        for found, more in self._versions:
            found += islice(more, max(turn + 1 - len(found), 0))
            if found:
                yield found[turn % len(found)]


def _usable(site: Site, variants: Sequence[Variant]) -> Iterator[Recipe]:
    for variant in () if why_only_general(site.problem.kernel) else variants:
        first, kernel = variant.recipe[0], site.problem.kernel
        assert isinstance(first, Specialise)
        pinned = sizes_of(site.problem).keys() - set(first.open) | dict(first.multiples).keys()
        if not variant.any_size and pinned & site.varying:
            continue
        try:
            for step in variant.recipe:
                kernel = step.apply(kernel, site.problem)
        except Illegal:
            continue
        yield variant.recipe


def _anonymous(site: Site) -> tuple[tuple[str, ...], tuple[object, ...]]:
    """Its arrays in the order of their first use, and what it is without their names."""
    problem, numbers = site.problem, dict[str, str]()

    def numbered(array: str, index: ir.Expr) -> tuple[str, ir.Expr]:
        is_own = array not in problem.sizes
        return array if is_own else numbers.setdefault(array, str(len(numbers))), index

    body = redirect(problem.kernel.body, numbered)
    lengths = tuple(problem.sizes[name] for name in numbers)
    scalars = tuple(problem.scalars.items())
    return tuple(numbers), (body, problem.kernel.buffers, lengths, scalars, problem.launch)


def _renamed(recipe: Recipe, names: Mapping[str, str]) -> Recipe:
    def renamed(step: Step) -> Step:
        own = {key: it for key, it in vars(step).items() if key in _ARRAY_FIELDS and it in names}
        return replace(step, **{key: names[array] for key, array in own.items()})

    return tuple(map(renamed, recipe))
