"""Seeded recipes for programs: any legal choice, not only those that a cost model would make."""

from collections import defaultdict
from contextlib import suppress
from itertools import combinations, product

from random_recipes import plan_with
from tilewright.analysis.effects import is_free
from tilewright.analysis.programs.pointers import allocations_in
from tilewright.analysis.survey import Survey
from tilewright.backends.cpu.schedule import CpuSchedule
from tilewright.backends.cpu.shapes import needs_all_copies
from tilewright.backends.emitting import apply_recipe
from tilewright.plan.programs.variants import VariantWriter
from tilewright.schedule.plans import CACHE
from tilewright.schedule.recipe import to_json
from tilewright.schedule.shapes import Shape, Tiling
from tilewright.schedule.steps.common import Bind, Specialise, Split
from tilewright.schedule.steps.lanes import SweepRows
from tilewright.schedule.steps.overlap import OverlapTiles
from tilewright.schedule.steps.programs import TuneLaunch, Wavefront
from tilewright.schedule.steps.rewrites import DeferUpdates, candidates_for
from tilewright.schedule.tiling import Knobs
from tilewright.schedule.versions import undone_version
from tilewright.transforms.errors import Illegal
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import widest
from tilewright.transforms.programs.common.view import View
from tilewright.transforms.programs.overlap import tiling
from tilewright.transforms.programs.overlap.group import Groups
from tilewright.transforms.programs.overlap.host import overlap_tiles
from tilewright.transforms.programs.sites import sites_of

MOST_REWRITES = 5
MOST_RUNS = 3
WINDOWS = {
    1: [((64,), 2), ((256,), 4)],
    2: [((8, 16), 2), ((16, 32), 4)],
    3: [((8, 8, 8), 2), ((16, 8, 16), 8)],
}


def planned(problem, target, rng):
    """One of the planner's own."""
    plan = rng.choice(target.scheduler.plans(problem)[:3])
    writer = VariantWriter(problem, target.scheduler.site_variants, "ilp")
    return writer.variant(plan, rng.randrange(2)).recipe


def rewritten(problem, rng):
    """The start of a recipe, and the program that it gives."""
    steps = [Specialise.leaving(widest(problem))]
    program = steps[0].apply(problem.kernel, problem)
    for _ in range(rng.choice([0, 1, 2, 3, MOST_REWRITES])):
        view = View(program, problem)
        candidates = [_within_few_steps(step) for step in candidates_for(view)]
        # The kinds take turns at random. Fusion is the most often legal, and would hide the others.
        turns = {step.name(): rng.random() for step in candidates}
        turns["FuseLaunches"] = rng.uniform(0.6, 1)
        for step in sorted(candidates, key=lambda step: (turns[step.name()], rng.random())):
            with suppress(Illegal):
                program = step.rewritten(view)
                steps.append(step)
                break
        else:
            break
    return steps, program


def _within_few_steps(step):
    return DeferUpdates(step.site, 2) if isinstance(step, DeferUpdates) else step


def on_cuda(problem, program, rng):
    """Overlapped tiles for a run of launches, with windows so small that there are several."""
    sites, blocks = sites_of(program, problem), defaultdict(list)
    for name, site in sites.items():
        blocks[tuple(map(id, site.around))].append(name)
    runs = [own[a:b] for own in blocks.values() for a, b in combinations(range(len(own) + 1), 2)]
    runs.sort(key=lambda run: -len(run) * rng.uniform(0.5, 1))
    groups = Groups(program, problem, sites)
    for run, depth in product(runs[:MOST_RUNS], (rng.randint(2, 4), 1)):
        with suppress(Illegal):
            fusion = tiling.fusion_of(groups.group(run, depth), depth)
            windows = WINDOWS[len(fusion.halo)]
            for window, points in windows[rng.random() < 0.3 :] * (len(run) * depth > 1):
                with suppress(Illegal):
                    reuses = rng.random() < 0.3
                    overlap_tiles(tiling.Tiling(fusion, window, points, reuses))
                    return [OverlapTiles(tuple(run), depth, window, points, reuses)]
    return []


def on_cpu(problem, program, target, rng):
    """Recipes for nearly all sites, and one or two wavefronts over any of them."""
    sites, steps = sites_of(program, problem), []
    for name, site in sites.items():
        with suppress(Illegal):
            if rng.random() < 0.95:
                steps.append(TuneLaunch(name, to_json(_site_recipe(site.problem, target, rng))))
    waves = [[], [], []]  # The last is none.
    weights = rng.choice([(1, 0, 0), (1, 0, 0), (1, 0, 0), (4, 4, 1), (5, 0, 1)])
    for name in sites:
        rng.choices(waves, weights)[0].append(name)
    for names in filter(None, waves[:2]):
        folded = tuple(name for name in allocations_in(program.body) if rng.random() < 0.9)
        launches = rng.choice([2, 7, 64, 64, 64, *(len(names) * depth for depth in (1, 2, 4))])
        steps.append(Wavefront(tuple(names), launches, rng.choice([1, 200, 1000, 5000]), folded))
    return steps


def _site_recipe(problem, target, rng):
    if rng.random() < 0.04 and (variants := target.scheduler.banded_recipes(problem)):
        return rng.choice(variants).recipe
    symbols = widest(problem)
    if not is_free(problem.kernel):
        symbols = undone_version(problem, symbols) or symbols
    survey = Survey(problem, specialise(problem, symbols))
    if not survey.axes or not survey.is_free:
        raise Illegal("it keeps its general mapping")
    schedule = rng.choice([_scalar] * 4 + [_swept] * 4 + [_tiled])
    lanes = target.vector_bytes // survey.lane_bytes
    recipe = (Specialise.leaving(symbols), *schedule(survey, symbols, lanes, rng))
    apply_recipe(problem, recipe)
    return recipe


def _scalar(survey, symbols, lanes, rng):
    """It compiles several times quicker than vectors do."""
    *outer, last = survey.axes
    if outer and rng.random() < 0.6:
        return [Bind(tuple(outer), "blocks")]
    axis, factor = (outer.pop(), 3) if outer and rng.random() < 0.7 else (last, 16)
    return [Split(axis, factor, "band"), Bind((*outer, "band"), "blocks")]


def _swept(survey, symbols, lanes, rng):
    *outer, last = survey.axes
    given = (access for access in survey.accesses if access.array in survey.problem.sizes)
    aligned = rng.choice([it.array for it in given if survey.stride(it, last) == 1] or [""])
    copies = rng.choice([1, 1, 2])
    strip = lanes * copies * rng.choice([0, 0, 1, 2] if outer else [1, 2, 3])
    return [SweepRows(lanes, copies, aligned, rng.choice([1, 1, 2, 3]) if outer else 1, strip)]


def _tiled(survey, symbols, lanes, rng):
    *outer, last = survey.axes
    shape = Shape.over(Tiling(last, lanes, rng.choice([1, 1, 2]), rng.choice([1, 3, 64])))
    if outer:
        shape = shape.with_axis(outer[-1], copies=rng.choice([1, 1, 2]), tiles=rng.randint(1, 2))
    if not needs_all_copies(survey, shape):
        shape = Shape.over(Tiling(last, lanes, tiles=2))
    plan = plan_with(survey, shape, [CACHE] * len(survey.candidates)).leaving_open(symbols)
    return CpuSchedule(survey, plan, Knobs()).steps()
