"""Parses a kernel into ir.parquet, and notes every file that it read or missed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from tilewright.diagnostics import KernelError
from tilewright.frontend.parse import Parsed, parse_kernel, parse_signature
from tilewright.frontend.programs.parse import parse_program
from tilewright.ir import Kernel
from tilewright.ir.serialise import NodeRow, kernel_to_rows
from tilewright.ir.walk import statements
from tilewright.pipeline.includes import reach_of
from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.provenance import IrProvenance, metadata
from tilewright.pipeline.receipts import ParseFacts, ParseNotes
from tilewright.preprocessor.sources import language_of
from tilewright.problem.binding import with_implied
from tilewright.problem.macros import check_files, read_source
from tilewright.problem.spec import KernelSpec, MechanismSpec
from tilewright.records.files import ABSENT, content_digest
from tilewright.records.layout import ir_path
from tilewright.records.places import located, relative
from tilewright.records.tables import write_table


def run(job: Job) -> ParseFacts:
    """With a target, for its architecture."""
    spec, results, scrub = job.spec, job.results, job.places.scrub
    parsed, notes = parse_spec(spec)
    if spec.macros:
        check_files(spec, list(parsed.dependencies))
    tried = *parsed.dependencies, *parsed.missed, *reach_of(spec).files
    files = {located(relative(path, results), results): content_digest(path) for path in tried}
    sources = {str(path): then for path, then in files.items() if then != ABSENT}
    own = IrProvenance(scrub(sources), scrub(parsed.entry), _excerpt(parsed.kernel))
    provenance = metadata(*job.provenance, own, scrub(notes))
    scrub_name = cache(scrub)
    rows = (replace(row, file=scrub_name(row.file)) for row in kernel_to_rows(parsed.kernel))
    write_table(ir_path(results, job.kernel, job.target), NodeRow, rows, provenance)
    alike = {}
    if job.target:
        name, _ = job.machine.source_architecture
        alike[name] = _alike(spec, parsed, name, job.machine.architectures())
    return ParseFacts(
        parsed.entry, parsed.kernel.language, files, parsed.adapter, scrub(notes), alike
    )


def parse_spec(spec: KernelSpec) -> tuple[Parsed, ParseNotes]:
    return _mechanism(spec.source, spec.mechanism) if spec.mechanism else _source(spec)


def _alike(spec: KernelSpec, parsed: Parsed, own: str, known: Mapping[str, int]) -> list[str]:
    """The architectures on which the text means the same kernel, so that its winner is right."""

    def is_alike(name: str) -> bool:
        with suppress(KernelError):
            other, _ = _source(replace(spec, architecture=known[name]))
            return bool(other.kernel.body) and other.kernel == parsed.kernel
        return False

    # Another setting of the macros may take another branch.
    others = () if spec.macros else (name for name in known if name != own)
    return [own, *filter(is_alike, others)]


def _mechanism(source: Path, spec: MechanismSpec) -> tuple[Parsed, ParseNotes]:
    from tilewright.chemistry.kernel import parse_mechanism

    found = parse_mechanism(source, spec)
    notes = ParseNotes({"species": len(found.species)}, found.species)
    return Parsed(found.kernel, found.kernel.name, found.dependencies, missed=found.missed), notes


def _source(spec: KernelSpec) -> tuple[Parsed, ParseNotes]:
    parsed, notes = _as_written(spec)
    return replace(parsed, kernel=with_implied(parsed.kernel, spec)), notes


def _as_written(spec: KernelSpec) -> tuple[Parsed, ParseNotes]:
    """A refused CUDA kernel with parameters goes on with its arguments alone."""
    asked = spec.source, spec.entry, spec.include, spec.define, spec.architecture
    if spec.is_program:
        return parse_program(*asked, spec.kernel_sources), ParseNotes()
    try:
        return parse_kernel(*asked), ParseNotes()
    except KernelError as refusal:
        if spec.macros and language_of(spec.source) == "cuda":
            from tilewright.verify.original.gpu_only import with_worst_case_body

            with suppress(KernelError):
                parsed = parse_signature(*asked)
                stand_in = replace(parsed, kernel=with_worst_case_body(parsed.kernel))
                return stand_in, ParseNotes(refusal=str(refusal))
        raise


def _excerpt(kernel: Kernel) -> str:
    """For the report: from the kernel's name to the first outermost brace after its statements."""
    if not (start := kernel.position):
        return ""
    places = (stmt.position for stmt in statements(kernel.body))
    last = max((at.line for at in places if at and at.file == start.file), default=start.line)
    lines = read_source(Path(start.file)).split("\n")
    closing = (n for n in range(max(last, start.line), len(lines)) if lines[n].startswith("}"))
    return "\n".join(lines[start.line - 1 : next(closing, len(lines)) + 1])
