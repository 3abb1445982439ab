"""Finds and describes the kernels under some paths, a file on each core."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property, partial
from multiprocessing import get_context
from pathlib import Path

from tilewright.config.spellings import MacroSpellings
from tilewright.diagnostics import ConfigError, KernelError
from tilewright.drafting.description import as_object, as_paragraph
from tilewright.frontend.clang_errors import BrokenSource
from tilewright.frontend.inventory import Finding, find_kernels
from tilewright.frontend.parse import Parsed
from tilewright.preprocessor.sources import LANGUAGES
from tilewright.workers.cores import granted_cores

_HEADER_ROUNDS = 2  # a header that is found may include others


class Headers:
    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = [root for root in roots if root.is_dir()]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for file in dict.fromkeys(file for root in self._roots for file in root.rglob("*.*")):
            found[file.name].append(file)
        return found

    def folders_for(self, missing: Iterable[str], source: Path) -> list[Path]:
        """For each header, the folder of the copy nearest to `source`, unless two are as near."""
        return list(dict.fromkeys(filter(None, (self._folder(name, source) for name in missing))))

    def _folder(self, header: str, source: Path) -> Path | None:
        parts = Path(header).parts
        by_nearness = defaultdict(list)
        for file in self._by_name.get(Path(header).name, ()):
            if file.parts[-len(parts) :] == parts:
                shared = os.path.commonpath([file.absolute(), source.absolute()])
                by_nearness[len(shared)].append(Path(*file.parts[: -len(parts)]))
        nearest = by_nearness[max(by_nearness, default=0)]
        return nearest[0] if len(nearest) == 1 else None


@dataclass(frozen=True)
class _Listed:
    kernel: tuple[Path, str]
    is_accepted: bool
    is_from_its_own_file: bool
    description: object

    @property
    def rank(self) -> tuple[bool, bool]:
        return self.is_accepted, self.is_from_its_own_file


def as_json(paths: Sequence[Path], include: Sequence[Path], define: Mapping[str, str]) -> str:
    found = _kernels_under(paths, include, define, as_object)
    return json.dumps([kernel.description for kernel in found], indent=2)


def as_text(paths: Sequence[Path], include: Sequence[Path], define: Mapping[str, str]) -> str:
    found = _kernels_under(paths, include, define, as_paragraph)
    accepted = sum(kernel.is_accepted for kernel in found)
    total = f"{accepted} of {len(found)} kernels accepted" if found else "No kernels found"
    return "\n\n".join([*(str(kernel.description) for kernel in found), total])


def _kernels_under(
    paths: Sequence[Path],
    include: Sequence[Path],
    define: Mapping[str, str],
    describe: Callable[[Finding], object],
) -> list[_Listed]:
    """A kernel that several files include is listed once, and accepted if it is in any."""
    files = list(dict.fromkeys(file for path in paths for file in _sources(path)))
    look = partial(_listed, include=include, define=define, describe=describe)
    workers = max(min(granted_cores(), len(files)), 1)
    kernels: dict[tuple[Path, str], _Listed] = {}
    pool = ProcessPoolExecutor(workers, get_context("fork"))
    try:
        for file, job in [(file, pool.submit(look, file, tuple(paths))) for file in files]:
            try:
                found = job.result()
            except KernelError as error:
                if file in paths:
                    raise
                print(f"skipped: {error}", file=sys.stderr)
                continue
            for new in found:
                if new.kernel not in kernels or new.rank > kernels[new.kernel].rank:
                    kernels[new.kernel] = new
    finally:
        pool.shutdown(cancel_futures=True)
    return list(kernels.values())


_headers_under = cache(Headers)  # so that each process walks the folders once


def _listed(
    file: Path,
    roots: tuple[Path, ...],
    include: Sequence[Path],
    define: Mapping[str, str],
    describe: Callable[[Finding], object],
) -> list[_Listed]:
    define = MacroSpellings(file, None, include).of_all(define)
    return [
        _Listed(
            (Path(finding.position.file).resolve(), finding.name),
            isinstance(finding.outcome, Parsed),
            str(finding.source) == finding.position.file,
            describe(finding),
        )
        for finding in _with_headers(file, include, define, _headers_under(roots))
    ]


def _with_headers(
    file: Path, include: Sequence[Path], define: Mapping[str, str], headers: Headers
) -> list[Finding]:
    """A kernel that doesn't compile is tried again with the headers that lie elsewhere."""
    found = find_kernels(file, include, define)
    for _ in range(_HEADER_ROUNDS):
        broken = [finding for finding in found if isinstance(finding.outcome, BrokenSource)]
        more = headers.folders_for(broken[0].missing_headers, file) if broken else []
        if not set(more) - set(include):
            break
        include = list(dict.fromkeys([*include, *more]))
        accepted = {f.position: f for f in found if isinstance(f.outcome, Parsed)}
        found = [accepted.get(f.position, f) for f in find_kernels(file, include, define)]
    return found


def _sources(path: Path) -> list[Path]:
    if not path.exists():
        raise ConfigError(f"{path} does not exist")
    if not path.is_dir():
        return [path]
    named = (file for file in path.rglob("*") if file.suffix.lower() in LANGUAGES)
    return sorted(file for file in named if file.is_file())
