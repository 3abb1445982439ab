"""Reads back, as the compiler's own objects, what the stages before a job stored."""

from tilewright.emulator.usertext.original import Original
from tilewright.ir import Kernel
from tilewright.ir.serialise import NodeRow, kernel_from_rows
from tilewright.pipeline.jobs.job import Job
from tilewright.records.layout import ir_path
from tilewright.records.results import VariantRow
from tilewright.records.tables import read_rows_with, read_table
from tilewright.schedule.variants import Variant
from tilewright.verify.chemistry.reference import MechanismReference, OneThreadPerPoint
from tilewright.verify.original.gpu_only import GpuOnlyReference
from tilewright.verify.original.programs import ProgramReference
from tilewright.verify.original.reference import Reference


def kernel_of(job: Job) -> Kernel:
    return kernel_from_rows(read_table(ir_path(job.results, job.kernel, job.ir_target), NodeRow))


def original_of(job: Job) -> Original:
    spec, parsed = job.spec, job.parsed
    if spec.mechanism or parsed.language == "generated":
        return OneThreadPerPoint(spec.source, parsed.entry, "cuda", kernel=kernel_of(job))
    return Original(
        spec.source,
        parsed.entry,
        parsed.language,
        spec.include,
        spec.define,
        parsed.adapter,
        with_toolkit=bool(parsed.notes.refusal),
        architecture=spec.architecture,
        cache=job.workspace.cache,
        is_program=spec.is_program,
        kernel_sources=spec.kernel_sources,
    )


def variants_named(job: Job, names: set[str]) -> list[Variant]:
    """In the planner's order."""
    return [
        Variant.of(row) for row in read_rows_with(job.files.variants, VariantRow, "variant", names)
    ]


def reference_of(job: Job) -> Reference:
    kind: type[Reference] = MechanismReference if job.spec.mechanism else Reference
    if job.spec.is_program:
        kind = ProgramReference
    if job.parsed.notes.refusal:
        kind = GpuOnlyReference
    return kind(original_of(job), kernel_of(job), job.spec, job.inputs.seed, job.workspace.cache)
