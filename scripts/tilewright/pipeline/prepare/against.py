"""Finds when the user's own function has changed, without compiling or importing it."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tilewright.pipeline.fingerprints import digest, file_digest
from tilewright.pipeline.prepare.run import Run
from tilewright.pipeline.requests import AgainstRequest
from tilewright.preprocessor.headers import with_all_headers
from tilewright.problem.spec import AgainstSpec


def against_request(run: Run, kernel: str) -> AgainstRequest:
    if not (spec := run.config.against.get(kernel)):
        return AgainstRequest()
    return AgainstRequest(spec, contents_digest(spec, run.config.spec(kernel).include))


def contents_digest(spec: AgainstSpec, include: tuple[Path, ...]) -> str:
    """Of its file, and of the user's headers or modules that the file names."""
    if spec.language == "python":
        return digest(*map(file_digest, _with_modules(spec.source)))
    named = [spec.folder / flag[2:] for flag in spec.flags if flag.startswith("-I")]
    with suppress(OSError):  # The job that compiles it says what can't be read.
        text = spec.source.read_text(encoding="latin-1")
        return digest(*with_all_headers(text, spec.source, (*include, *named)))
    return ""


def _with_modules(source: Path) -> list[Path]:
    files = [source]
    for file in files:  # which grows
        for name in _imported(file):
            beside = [
                source.with_name(f"{name}.py"),
                *sorted(source.parent.glob(f"{name}/**/*.py")),
            ]
            files += [module for module in beside if module.is_file() and module not in files]
    return files


def _imported(file: Path) -> Iterator[str]:
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module.partition(".")[0]
