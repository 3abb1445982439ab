"""Parses a kernel into ir.parquet, and notes every file that it read."""

from pathlib import Path
from typing import Any

from tilewright.frontend.parse import parse_kernel
from tilewright.ir.serialise import NodeRow, kernel_to_rows
from tilewright.pipeline.fingerprints import file_digest
from tilewright.pipeline.job import Job
from tilewright.pipeline.workspace import RESULTS
from tilewright.records.layout import ir_path
from tilewright.records.tables import write_table


def run(job: Job) -> dict[str, Any]:
    asked = job.request("source")
    include = [Path(folder) for folder in asked["include"]]
    parsed = parse_kernel(Path(asked["source"]), asked["entry"], include, asked["define"])
    files = {str(path): file_digest(path) for path in parsed.dependencies}
    provenance = job.provenance | {"sources": files, "entry": parsed.entry}
    write_table(ir_path(RESULTS, job.kernel), NodeRow, kernel_to_rows(parsed.kernel), provenance)
    return {"entry": parsed.entry, "language": parsed.kernel.language, "files": files}
