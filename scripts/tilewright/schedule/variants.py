"""Turns plans into the variants that may be measured."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial

from tilewright.analysis.effects import read_arrays
from tilewright.analysis.survey import Survey
from tilewright.backends import CpuTarget, CudaTarget, DspTarget, Target
from tilewright.backends.cpu.schedule import CpuSchedule
from tilewright.backends.cuda.planning.schedule import CudaSchedule, cuda_knobs
from tilewright.backends.dsp.schedule import DspSchedule
from tilewright.ir import Problem
from tilewright.schedule.plans import CACHE, INFEASIBLE, Plan
from tilewright.schedule.recipe import GENERAL, Recipe, to_json
from tilewright.schedule.steps.nests import RewriteLoops
from tilewright.schedule.tiling import Knobs
from tilewright.transforms.normalise.specialise import specialise

# A plan's later variants rank just behind its first, and the search decides among them.
_KNOB_HANDICAP = 1.05
_SCHEDULES: dict[type, type[CpuSchedule | CudaSchedule]] = {
    CpuTarget: CpuSchedule,
    CudaTarget: CudaSchedule,
    DspTarget: DspSchedule,
}
KnobValues = dict[str, int]


@dataclass(frozen=True)
class Variant:
    name: str
    plan: int | None  # its plan's rank
    recipe: Recipe
    choices: Mapping[str, int | str]  # its coordinates, for the search
    predicted_ms: float


def variants_of(problem: Problem, plans: Sequence[Plan], target: Target) -> list[Variant]:
    surveyed = cache(partial(survey_after, problem))

    def recipes(plan: Plan) -> Iterator[tuple[Recipe, KnobValues]]:
        if plan.solver_status == INFEASIBLE:
            return
        rewrites = rewrites_of(plan)
        survey = surveyed(rewrites)
        for knobs in _knobs(survey, plan, target):
            schedule = _SCHEDULES[type(target)](survey, plan, knobs)
            specialising, *tiling = schedule.steps()
            values = {name: int(value) for name, value in asdict(knobs).items()}
            values |= {"rewritten": len(rewrites)} if rewrites else {}
            yield (specialising, *rewrites, *tiling, *schedule.last_steps()), values

    return ranked_variants(plans, recipes)


def ranked_variants(
    plans: Sequence[Plan], recipes: Callable[[Plan], Iterable[tuple[Recipe, KnobValues]]]
) -> list[Variant]:
    """The general mapping, then every plan's first variant, then their others."""
    found: dict[str, tuple[int, Variant]] = {}
    for plan in plans:
        for place, (recipe, values) in enumerate(recipes(plan)):
            choices = asdict(plan.tiling()) | values
            choices |= {f"place {p.section}": p.level for p in plan.placements}
            variant = plan_variant(plan, place, recipe, choices)
            found.setdefault(variant.name, (place, variant))
    general = Variant("general", None, GENERAL, {}, plans[0].general_ms if plans else 0.0)
    return [general, *(variant for _, variant in sorted(found.values(), key=lambda row: row[0]))]


def plan_variant(
    plan: Plan, place: int, recipe: Recipe, choices: Mapping[str, int | str]
) -> Variant:
    """`place` is its number among the plan's variants. Equal recipes get the same name."""
    name = hashlib.sha256(to_json(recipe).encode()).hexdigest()[:10]
    predicted = plan.predicted_ms * (_KNOB_HANDICAP if place else 1)
    return Variant(name, plan.rank, recipe, choices, predicted)


def rewrites_of(plan: Plan) -> tuple[RewriteLoops, ...]:
    return tuple(RewriteLoops(s.kind, s.loops, s.at) for s in plan.suggestions if s.applied)


def survey_after(problem: Problem, rewrites: Sequence[RewriteLoops]) -> Survey:
    """The kernel that a plan with these rewrites was made for."""
    kernel = specialise(problem)
    for rewrite in rewrites:
        kernel = rewrite.apply(kernel, problem)
    return Survey(problem, kernel)


def _knobs(survey: Survey, plan: Plan, target: Target) -> Iterator[Knobs]:
    if isinstance(target, DspTarget):
        yield Knobs()  # Nothing is timed there, so nothing could choose among others.
        return
    if not isinstance(target, CpuTarget):
        yield from cuda_knobs(survey, plan)
        return
    staged = {placement.array for placement in plan.placements if placement.level != CACHE}
    writes_back = any(
        c.array in staged and c.is_written and not c.is_total for c in survey.candidates
    )
    aligned = plan.tiling().aligned
    writes_back |= bool(aligned) and aligned not in read_arrays(survey.kernel.body)
    streaming = writes_back and _outgrows_caches(survey, target)
    yield Knobs(streaming=streaming)
    yield Knobs(streaming=streaming, unroll=4)
    if sum(survey.problem.sizes.values()) * 4 > target.l2_bytes:
        yield Knobs(streaming=streaming, prefetch=4)
    if writes_back:
        yield Knobs(streaming=not streaming)
        yield Knobs(streaming=not streaming, prefetch=4)


def _outgrows_caches(survey: Survey, target: CpuTarget) -> bool:
    sizes = survey.problem.sizes
    total = sum(sizes[p.name] * p.type.size for p in survey.kernel.parameters if p.is_array)
    return total > max(target.l3_bytes, target.l2_bytes * target.cores)
