"""What `inspect` prints."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from tilewright.drafting.inspecting.attempts import Stage
from tilewright.drafting.inspecting.description import as_object, as_paragraph
from tilewright.drafting.inspecting.discovery import Search
from tilewright.drafting.programs import description as programs


def as_json(
    paths: Sequence[Path],
    include: Sequence[Path],
    define: Mapping[str, str],
    database: Path | None = None,
) -> str:
    found = Search(paths, include, define, database, as_object, programs.as_object).kernels()
    return json.dumps([it.description | {"programs": it.programs} for it in found], indent=2)


def as_text(
    paths: Sequence[Path],
    include: Sequence[Path],
    define: Mapping[str, str],
    database: Path | None = None,
) -> str:
    found = Search(paths, include, define, database, as_paragraph, programs.as_paragraph).kernels()
    accepted = sum(kernel.stage is Stage.ACCEPTED for kernel in found)
    total = f"{accepted} of {len(found)} kernels accepted" if found else "No kernels found"
    launching = dict.fromkeys(program for kernel in found for program in kernel.programs)
    return "\n\n".join([*(kernel.description for kernel in found), *launching, total])
