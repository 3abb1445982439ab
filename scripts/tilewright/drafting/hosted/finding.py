"""Finds the launch in the host code that each kernel's draft is to follow."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from tilewright.diagnostics import KernelError
from tilewright.drafting.inspecting.attempts import Attempt, Compiler, by_kernel
from tilewright.drafting.inspecting.discovery import kernels_of
from tilewright.drafting.inspecting.source_files import SourceFiles, sources_beside
from tilewright.frontend.entries import split
from tilewright.frontend.host.launches import Allocation, HostLaunch, LaunchedKernel
from tilewright.frontend.host.statements import launches_in
from tilewright.frontend.host.terms import value_of
from tilewright.frontend.host.view import ask
from tilewright.frontend.parse import Parsed
from tilewright.preprocessor.directives import read_bytewise
from tilewright.preprocessor.sources import language_of

Launched = tuple[Attempt, HostLaunch | None]

_SIGNS = ("<<<", "LaunchKernel", "LaunchCooperativeKernel")
_INCLUDERS_TRIED = 2


def launched_kernels(
    file: Path, include: Sequence[Path], define: Mapping[str, str], database: Path | None
) -> list[Launched]:
    """A kernel that the file doesn't launch is taken through an includer that does."""
    attempts = by_kernel(kernels_of(file, include, define, database))
    found = dict(zip(attempts, _with_launches(list(attempts.values())), strict=True))
    includers = _includers(file, Compiler([], include, define, database))
    tried = {attempt.finding.source.resolve() for attempt in attempts.values()}
    while idle := [key for key, it in found.items() if _is_accepted(it[0]) and not it[1]]:
        if not (includer := next((it for it in includers if it.resolve() not in tried), None)):
            break
        with suppress(KernelError):
            others = by_kernel(kernels_of(includer, include, define, database))
            idle = [key for key in idle if key in others]
            launched = zip(idle, _with_launches([others[key] for key in idle]), strict=True)
            found |= {key: it for key, it in launched if it[1]}
    return list(found.values())


def _is_accepted(attempt: Attempt) -> bool:
    return isinstance(attempt.finding.outcome, Parsed)


def _includers(file: Path, compiler: Compiler) -> Iterator[Path]:
    if language_of(file) == "cuda":
        beside = SourceFiles([file, *sources_beside(file)], compiler.texts)
        yield from map(beside.as_given, beside.includers_of(file.resolve())[:_INCLUDERS_TRIED])


def _with_launches(attempts: Sequence[Attempt]) -> list[Launched]:
    """The host code is read once for all the kernels that were compiled alike."""
    alike = defaultdict[object, dict[int, LaunchedKernel]](dict)
    for number, attempt in enumerate(attempts):
        finding, flags = attempt.finding, attempt.flags
        if isinstance(parsed := finding.outcome, Parsed) and parsed.kernel.language == "cuda":
            definition = finding.name.rpartition("::")[2], finding.position
            way = finding.source, flags.include, tuple(flags.define.items())
            alike[way][number] = definition, split(parsed.entry).arguments
    best: dict[int, HostLaunch] = {}
    for wanted in alike.values():
        launches = _launches(attempts[next(iter(wanted))], list(wanted.values()))
        best |= {n: min(launches[it], key=_faults) for n, it in wanted.items() if it in launches}
    return [(attempt, best.get(number)) for number, attempt in enumerate(attempts)]


def _launches(
    attempt: Attempt, wanted: list[LaunchedKernel]
) -> dict[LaunchedKernel, list[HostLaunch]]:
    finding, flags = attempt.finding, attempt.flags
    assert isinstance(finding.outcome, Parsed)
    texts = map(read_bytewise, finding.outcome.dependencies)
    if not any(sign in text for text in texts for sign in _SIGNS):
        return {}
    question = partial(launches_in, wanted=wanted)
    return ask(question, finding.source, flags.include, flags.define) or {}


def _faults(launch: HostLaunch) -> tuple[int, int]:
    """The first launch that the defaults lead to is best, unless a later one is known better."""
    needed = (*launch.assumptions, *launch.grid, *launch.block)
    arrays = (it for it in launch.arguments.values() if isinstance(it, Allocation))
    unknown = sum(it.bytes is None for it in arrays) + [*launch.grid, *launch.block].count(None)
    return sum(value_of(it) == 0 for it in needed), unknown
