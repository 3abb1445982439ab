"""Seeded random recipes: any shape and placement, not only those that a cost model would pick."""

from dataclasses import replace

from originals import at_sizes
from random_kernels import REACH, random_sizes
from tilewright.analysis.effects import read_arrays
from tilewright.analysis.survey import Survey
from tilewright.backends.cpu.schedule import CpuSchedule
from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.cuda.planning.costs import cuda_options
from tilewright.backends.cuda.planning.schedule import CudaSchedule
from tilewright.records.results import Placement
from tilewright.schedule.plans import CACHE, L2, SHARED, Plan
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.tiling import Knobs
from tilewright.transforms.normalise.specialise import specialise
from tilewright.transforms.normalise.symbols import FIXED

GPU_FEATURES = (
    lambda shape: shape.sliding,
    lambda shape: shape.spread,
    lambda shape: shape.first.warp_lanes,
    lambda shape: shape.axes[2:],
    lambda shape: shape.first.tiles > 1,
    lambda shape: shape.run > 1,
    lambda shape: any(schedule.copies > 1 for schedule in shape.loops),
    lambda _: True,
)
MOST_COPIES = 16  # more take long to compile, and show nothing else


def random_recipe(problem, target, rng, symbols=FIXED):
    survey = Survey(problem, specialise(problem, symbols))
    schedule = _on_cpu if isinstance(target, CpuTarget) else _on_gpu
    steps = schedule(survey, target, rng, symbols).steps() if survey.axes else ()
    return (Specialise.leaving(symbols), *steps)


def admitted_calls(emitted, tuned_for, rng, count):
    """References for a random kernel at random sizes that the code's guard admits."""
    calls = []
    for _ in range(100 * count):
        sizes = random_sizes(rng, emitted.tiles)
        if assumes := emitted.specialisation:
            sizes |= {name: n - n % 4 for name, n in sizes.items() if rng.random() < 0.2}
            sizes |= assumes.scalars
        if sizes["P"] >= sizes["W"] + REACH:
            call = at_sizes(tuned_for, sizes)
            calls += [call] * emitted.serves(call.problem, tuned_for.problem)
        if len(calls) == count:
            return calls
    raise AssertionError(f"the guard admits too few calls: {emitted.specialisation}")


def _is_rare(shape):
    return shape.sliding or shape.spread or shape.lockstep


def _on_cpu(survey, target, rng, symbols):
    options = list(target.scheduler.options(survey, lambda _: True))
    rare = [option for option in options if _is_rare(option.shape)]
    option = rng.choice(rare if rare and rng.random() < 0.5 else options)
    shape = option.shape
    if survey.main_loop and survey.is_free and not _is_rare(shape):
        shape = shape.with_loop(survey.main_loop, chunk=rng.choice([0, 0, 2, 4, 16]))
    levels = []
    for candidate in survey.candidates:
        offered = [allocation.level for allocation in option.allocations[candidate.name]]
        if candidate.sections and not (shape.first.aligned and candidate.is_written):
            offered = [CACHE, L2]
        levels.append(rng.choice(offered))
    streaming = rng.random() < 0.5 and shape.first.aligned not in read_arrays(survey.kernel.body)
    knobs = Knobs(unroll=rng.choice([1, 2]), streaming=streaming, prefetch=rng.choice([0, 4]))
    return CpuSchedule(survey, plan_with(survey, shape, levels).leaving_open(symbols), knobs)


def _on_gpu(survey, target, rng, symbols):
    shapes = []
    list(cuda_options(survey, target, shapes.append))  # which wants none, so none is priced
    shapes = [shape for shape in shapes if shape.copies <= MOST_COPIES]
    kinds = (list(filter(feature, shapes)) for feature in GPU_FEATURES)
    shape = rng.choice(rng.choice([kind for kind in kinds if kind]))
    option = next(cuda_options(survey, target, shape.__eq__))
    if survey.main_loop and survey.is_free and not _is_rare(shape) and shape.first.tiles == 1:
        rotating, asynchronous = rng.choice([(0, 0), (1, 0), (1, 1), (2, 1)])
        chunk = rng.choice([0, 2, 4, 4, 16])
        shape = replace(shape, rotating=rotating, asynchronous=asynchronous)
        shape = shape.with_loop(survey.main_loop, chunk=chunk)
    levels = []
    for candidate in survey.candidates:
        offered = [allocation.level for allocation in option.allocations[candidate.name]]
        levels.append(rng.choice(offered + [SHARED] * (SHARED in offered)))
    knobs = Knobs(unroll=rng.choice([1, 2]), straight=rng.random() < 0.3)
    return CudaSchedule(survey, plan_with(survey, shape, levels).leaving_open(symbols), knobs)


def plan_with(survey, shape, levels):
    placed = zip(survey.candidates, levels, strict=True)
    placements = tuple(Placement(c.name, c.array, level, 0, "") for c, level in placed)
    return Plan(0, shape.stated(), placements, 0, "", 0, 0)
