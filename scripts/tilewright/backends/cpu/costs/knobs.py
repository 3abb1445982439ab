"""The settings of the knobs that are worth measuring for a plan, the likeliest first."""

from collections.abc import Iterator

from tilewright.analysis.effects import read_arrays
from tilewright.analysis.survey import Survey
from tilewright.backends.cpu.costs.sharing import float_operations
from tilewright.backends.cpu.rows import fetching_loops, streaming_loops
from tilewright.backends.cpu.target import CpuTarget
from tilewright.schedule.plans import CACHE, Plan
from tilewright.schedule.shapes import Shape
from tilewright.schedule.tiling import Knobs

AHEAD = 4  # trips
OUR_L3 = 0.5  # The rest of the last cache is taken to hold the data of others.
LEAP = 1024  # bytes from trip to trip, which a processor's own prefetcher does not follow well
LIGHT = 16  # operations for each large array, too few to cover the wait for its next line


def cpu_knobs(survey: Survey, plan: Plan, cpu: CpuTarget) -> Iterator[Knobs]:
    shape, sizes = plan.tiling(), survey.problem.sizes
    given = {p.name: sizes[p.name] * p.type.size for p in survey.kernel.parameters if p.is_array}
    total = sum(given.values())
    large = {name for name, size in given.items() if size > cpu.l2_bytes}
    outputs, is_far = _streamable(survey, plan), total > cpu.l2_bytes
    streaming = any(given.get(name, 0) > cpu.l2_bytes * cpu.cores for name in outputs)
    streaming &= total > cpu.l3_bytes * OUR_L3
    waits = is_far and (bool(fetching_loops(survey, shape)) or _waits(survey, shape, large))
    likely, other = (AHEAD, 0) if waits else (0, AHEAD * is_far)
    found = [Knobs(streaming=streaming, prefetch=ahead) for ahead in (likely, other)]
    found.append(Knobs(streaming=streaming, prefetch=likely, unroll=4))
    if outputs:
        found.insert(1 + waits, Knobs(streaming=not streaming, prefetch=likely))
        found.append(Knobs(streaming=not streaming, prefetch=other))
    return iter(dict.fromkeys(found))


def _streamable(survey: Survey, plan: Plan) -> set[str]:
    """The arrays of which whole lines are written, and not read again."""
    shape = plan.tiling()
    staged = {placement.array for placement in plan.placements if placement.level != CACHE}
    written = {it.array for it in survey.candidates if it.is_written and not it.is_total}
    aligned = {shape.first.aligned} - {"", *read_arrays(survey.kernel.body)}
    return staged & written | aligned | {*streaming_loops(survey, shape).values()}


def _waits(survey: Survey, shape: Shape, large: set[str]) -> bool:
    """Whether vectors come from far away, and sooner than the processor would ask for them."""
    axis = shape.first.axis
    loads = [a for a in survey.accesses if a.kind == "load" and a.array in large]
    vectors = [access for access in loads if survey.stride(access, axis) == 1]
    if shape.spread or not vectors:
        return False
    if not survey.nests:
        return float_operations(survey) <= LIGHT * len({access.array for access in vectors})
    return any(
        abs(survey.stride(access, loop.counter.name) or 0) * access.type.size >= LEAP
        for access in vectors
        if not shape.second.axis or survey.stride(access, shape.second.axis) != 0
        for loop in access.loops[-1:]
        if not loop.binding.is_parallel
    )
