"""Parses a kernel into ir.parquet, and notes every file that it read."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tilewright.config.macros import check_files, read_source
from tilewright.config.spec import KernelSpec, MechanismSpec
from tilewright.diagnostics import KernelError
from tilewright.frontend.parse import Parsed, parse_kernel, parse_signature
from tilewright.ir import Kernel
from tilewright.ir.serialise import NodeRow, kernel_to_rows
from tilewright.ir.walk import statements
from tilewright.pipeline.fingerprints import file_digest
from tilewright.pipeline.job import Job
from tilewright.pipeline.workspace import RESULTS
from tilewright.records.layout import ir_path
from tilewright.records.tables import write_table

Facts = dict[str, Any]


def run(job: Job) -> Facts:
    spec = job.spec
    parsed, facts = _mechanism(spec.source, spec.mechanism) if spec.mechanism else _source(spec)
    if spec.macros:
        check_files(spec, list(parsed.dependencies))
    files = {str(path): file_digest(path) for path in parsed.dependencies}
    provenance = job.provenance | {"sources": files, "entry": parsed.entry}
    provenance |= facts | {"excerpt": _excerpt(parsed.kernel)}
    write_table(ir_path(RESULTS, job.kernel), NodeRow, kernel_to_rows(parsed.kernel), provenance)
    described = {"entry": parsed.entry, "language": parsed.kernel.language, "files": files}
    return facts | described | {"adapter": parsed.adapter}


def _mechanism(source: Path, spec: MechanismSpec) -> tuple[Parsed, Facts]:
    from tilewright.chemistry.kernel import parse_mechanism

    found = parse_mechanism(source, spec)
    facts = {"scalars": {"species": len(found.species)}, "species": list(found.species)}
    return Parsed(found.kernel, found.kernel.name, found.dependencies), facts


def _source(spec: KernelSpec) -> tuple[Parsed, Facts]:
    """A refused CUDA kernel with parameters goes on with its arguments alone."""
    asked = spec.source, spec.entry, spec.include, spec.define
    try:
        return parse_kernel(*asked), {}
    except KernelError as refusal:
        if spec.macros and spec.source.suffix.lower() != ".cl":
            from tilewright.verify.gpu_only import with_worst_case_body

            with suppress(KernelError):
                parsed = parse_signature(*asked)
                stand_in = replace(parsed, kernel=with_worst_case_body(parsed.kernel))
                return stand_in, {"refusal": str(refusal)}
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
