"""Emits the variants of a kernel that a GPU is to try, in the order to try them in."""

from collections.abc import Iterator
from dataclasses import replace

from tilewright.analysis.effects import synchronises
from tilewright.diagnostics import KernelError
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Launch, Problem, Space, Triple
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import variants_named
from tilewright.records.measurements import GENERAL_VARIANT
from tilewright.schedule.recipe import to_json
from tilewright.schedule.steps.warps import SpecialiseWarps
from tilewright.schedule.variants import Variant
from tilewright.tune.evaluate.attempts import Attempt, Builder
from tilewright.tune.evaluate.candidates import Candidate, candidates_of, original_candidate
from tilewright.tune.gpu_benchmark.pack import Kind, PackedVariant
from tilewright.tune.search.proposals import next_variants
from tilewright.verify.original.reference import Reference
from tilewright.workers.pool import WorkerPool

_LEADING = 2  # The planner's first variants give a kernel's first figure.
# By the number of axes in use.
_BLOCKS: dict[int, tuple[Triple, ...]] = {
    1: ((64, 1, 1), (128, 1, 1), (256, 1, 1), (1024, 1, 1)),
    2: ((32, 8, 1), (32, 32, 1), (128, 2, 1), (8, 32, 1)),
    3: ((32, 4, 2), (128, 2, 1), (32, 4, 8)),
}


def packed_variants(
    job: Job, reference: Reference, budget: int, pool: WorkerPool
) -> tuple[PackedVariant, ...]:
    """`budget` counts the general mapping, as in a run. Equal code is packed once."""
    problem, target = reference.problem, job.machine
    names = next_variants(job.files, {}, budget - 1, job.inputs.seed, "exhaustive", ())
    names.insert(0, GENERAL_VARIANT)
    variants = {variant.name: variant for variant in variants_named(job, set(names))}
    first, general, *tuned = candidates_of(map(variants.__getitem__, names), reference, target)
    is_known = reference.runs_on_host  # Otherwise it may have barriers that the IR doesn't show.
    blocks = other_block_sizes(reference.original, problem) if is_known else ()
    candidates = [first, *tuned[:_LEADING], general, *blocks, *tuned[_LEADING:]]
    print(f"{job.kernel}: emitting {len(names)} variant(s)", flush=True)
    builder = Builder(problem, reference.key, target, reference.cache)
    original, *others = pool.map(builder.emit, candidates)
    if not original.ok:
        raise KernelError(f"the original can't be packed: {original.row.message}")
    packed = {original.row.key: _packed(job, original, "original", None)}
    for attempt in others:
        variant = variants.get(attempt.candidate.name)
        packed.setdefault(attempt.row.key, _packed(job, attempt, _kind_of(variant), variant))
    return tuple(packed.values())


def _kind_of(variant: Variant | None) -> Kind:
    if variant is None:
        return "block"
    return "warps" if any(isinstance(s, SpecialiseWarps) for s in variant.recipe) else "plain"


def _packed(job: Job, attempt: Attempt, kind: Kind, variant: Variant | None) -> PackedVariant:
    row = job.places.scrub(replace(attempt.row, predicted_ms=attempt.candidate.predicted_ms))
    emitted = attempt.emitted if attempt.ok else None
    packed = PackedVariant(row, kind, emitted and replace(emitted, flat=None))
    if variant:
        return replace(packed, recipe=to_json(variant.recipe), choices=variant.choices)
    return packed


def other_block_sizes(original: Original, problem: Problem) -> Iterator[Candidate]:
    """What the user could gain with no compiler. If the block size matters, the check fails."""
    kernel, launch = problem.kernel, problem.launch
    if synchronises(kernel.body) or any(b.space is Space.SHARED for b in kernel.buffers):
        return
    x, y, z = (count * size for count, size in zip(launch.grid, launch.block, strict=True))
    for block in _BLOCKS[3 if z > 1 else 2 if y > 1 else 1]:
        if block != launch.block and x % block[0] == y % block[1] == z % block[2] == 0:
            grid = x // block[0], y // block[1], z // block[2]
            name = f"original-{'x'.join(map(str, block))}"
            yield original_candidate(original, name, Launch(grid, block))
