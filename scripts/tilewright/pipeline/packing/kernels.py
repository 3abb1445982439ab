"""One kernel of a results folder, cut down to what a GPU machine needs of it."""

from dataclasses import replace
from pathlib import Path

from tilewright.backends.interface.runner import updated_in_place
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.stored import reference_of
from tilewright.pipeline.packing.variants import packed_variants
from tilewright.records.files import content_digest
from tilewright.tune.gpu_benchmark.pack import PackedKernel
from tilewright.verify.demand import count_demand
from tilewright.verify.original.outline import Outline
from tilewright.workers.pool import WorkerPool


def packed_kernel(
    job: Job, budget: int | None, pool: WorkerPool
) -> tuple[PackedKernel, dict[str, Path]]:
    """With its data files, by their names in the pack."""
    reference = reference_of(job)
    variants = packed_variants(job, reference, budget or job.search.budget.variants, pool)
    small = reference.small_case()
    outlines = [reference.outline(scalars) for scalars in [{}, *([small.scalars] if small else [])]]
    files = (array.file for array in job.spec.arrays.values() if array.file)
    names = {file: f"data/{content_digest(file)}.npy" for file in files}
    kernel = PackedKernel(
        job.kernel,
        tuple(_portable(outline, names) for outline in outlines),
        frozenset(updated_in_place(reference.problem)),
        variants,
    )
    if demand := count_demand(reference):
        single, double = demand.float32_operations, demand.float64_operations
        operations = single + double if single >= double else 0
        kernel = replace(kernel, float32_operations=operations, bytes=demand.footprint.moved)
    return kernel, {name: file for file, name in names.items()}


def _portable(outline: Outline, names: dict[Path, str]) -> Outline:
    """Without the kernel's body, and with no path of this machine's in its config."""
    inputs, spec = outline.inputs, outline.inputs.spec
    arrays = {
        name: replace(array, file=array.file and Path(names[array.file]))
        for name, array in spec.arrays.items()
    }
    spec = replace(spec, source=Path(spec.source.name), source_text=None, include=())
    spec = replace(spec, arrays=arrays, mechanism=None)
    kernel = replace(inputs.kernel, body=(), buffers=(), on_gpu=None, position=None)
    return replace(outline, inputs=replace(inputs, kernel=kernel, spec=spec))
