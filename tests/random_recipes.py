"""Seeded random recipes: any shape and placement, not only those that a cost model would pick."""

from dataclasses import replace

from tilewright.analysis.effects import read_arrays
from tilewright.analysis.survey import Survey
from tilewright.plan.cpu_costs import cpu_options
from tilewright.plan.cuda_costs import cuda_options
from tilewright.recipes.cpu import CpuSchedule
from tilewright.recipes.cuda import CudaSchedule
from tilewright.recipes.plans import CACHE, L2, Placement, Plan
from tilewright.recipes.schedule import Knobs
from tilewright.recipes.steps import Specialise
from tilewright.targets import CpuTarget
from tilewright.transforms.specialise import specialise

RARE = {"slide", "summed", "lockstep"}


def random_recipe(problem, target, rng):
    survey = Survey(problem, specialise(problem))
    if not survey.axes:
        return (Specialise(),)
    on_cpu = isinstance(target, CpuTarget)
    options = list((cpu_options if on_cpu else cuda_options)(survey, target))
    rare = [option for option in options if option.shape.stated().keys() & RARE]
    option = rng.choice(rare if rare and rng.random() < 0.5 else options)
    shape = option.shape
    if survey.main_loop and survey.is_free and not shape.stated().keys() & RARE:
        shape = replace(shape, chunk=rng.choice([0, 0, 2, 4, 16]))
    placements = []
    for candidate in survey.candidates:
        levels = [home.level for home in option.homes[candidate.name]]
        if on_cpu and candidate.sections and not (shape.aligned and candidate.is_written):
            levels = [CACHE, L2]
        placements.append(Placement(candidate.name, candidate.array, rng.choice(levels), 0, ""))
    plan = Plan(0, shape.stated(), tuple(placements), 0, "", 0, 0)
    streaming = rng.random() < 0.5 and shape.aligned not in read_arrays(survey.kernel.body)
    knobs = Knobs(unroll=rng.choice([1, 2]), streaming=streaming, prefetch=rng.choice([0, 4]))
    return tuple((CpuSchedule if on_cpu else CudaSchedule)(survey, plan, knobs).steps())
