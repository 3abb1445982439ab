"""Tries every kernel in a file's text, also those that clang never saw."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tilewright.diagnostics import KernelError, Position
from tilewright.frontend.clang_errors import BrokenSource
from tilewright.frontend.instances import Instances
from tilewright.frontend.parse import NoSuchInstance, Parsed, SourceFile
from tilewright.frontend.refusal import refusal
from tilewright.problem.macros import read_source

_COMMENT_OR_STRING = re.compile(r'//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?')
_DEFINITION = re.compile(
    r"\b(?:__global__|__kernel|kernel)\s[^;{}#]{0,300}?"
    r"\b(?!__launch_bounds__|__attribute__|reqd_|vec_type_hint|work_group_size)(\w+)\s*\("
)
_UP_TO_A_STOP = re.compile(r"([^;{}]*)([;{}]?)")


_INSTANCES_TRIED = 3
_SPLITS = 4  # which bounds how often a file is read


@dataclass(frozen=True)
class Finding:
    source: Path  # the file that was compiled, which may include the one that has the kernel
    name: str
    position: Position
    outcome: Parsed | KernelError
    include: tuple[Path, ...] = ()  # the folders that it was compiled with
    missing_headers: tuple[str, ...] = ()  # of any kind


def find_kernels(path: Path, include: Sequence[Path], define: Mapping[str, str]) -> list[Finding]:
    """Raises KernelError only if the file can't be read."""
    source = SourceFile(path, include, define)
    text = _COMMENT_OR_STRING.sub(_blanked, read_source(path))
    has_templates = any(function.kind == "FUNCTION_TEMPLATE" for _, function in source.kernels)
    headers = [read_source(file) for file in source.files[1:] if has_templates]
    instances = Instances(_COMMENT_OR_STRING.sub(" ", "\n".join([*headers, text])))
    context = tuple(include), source.errors.missing_headers
    candidates = {
        name: [name + arguments for arguments in instances.of(node.name)[:_INSTANCES_TRIED]]
        for name, node in source.kernels
        if node.kind == "FUNCTION_TEMPLATE"
    }
    outcomes = _instantiated(source, {name: it for name, it in candidates.items() if it})
    findings = [
        Finding(path, name, node.position, outcomes.get(name) or _outcome(source, name), *context)
        for name, node in source.kernels
    ]
    return findings + list(_unseen(source, text))


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r".", " ", found[0])


def _outcome(source: SourceFile, entry: str) -> Parsed | KernelError:
    try:
        return source.parse(entry)
    except KernelError as error:
        return error


def _instantiated(
    source: SourceFile, candidates: Mapping[str, list[str]]
) -> dict[str, Parsed | KernelError]:
    """Each template with the first of its entries that it takes. A round reads the file once."""
    outcomes: dict[str, Parsed | KernelError] = {}
    for turn in range(_INSTANCES_TRIED):
        entries = {name: given[turn] for name, given in candidates.items() if turn < len(given)}
        found = _outcomes(source, list(entries.values()), _SPLITS)
        for name, outcome in zip(entries, found, strict=True):
            if name not in outcomes or not isinstance(outcome, NoSuchInstance):
                outcomes[name] = outcome
        candidates = {
            n: it for n, it in candidates.items() if isinstance(outcomes[n], NoSuchInstance)
        }
    return outcomes


def _outcomes(source: SourceFile, entries: list[str], splits: int) -> list[Parsed | KernelError]:
    """One instance's error may spoil another, so those that don't compile are tried apart."""
    if not entries:
        return []
    try:
        together = source.with_instances(entries)
        found = {entry: _outcome(together, entry) for entry in entries}
    except KernelError as error:
        found = dict.fromkeys(entries, error)
        failed = entries
    else:
        failed = [it for it in entries if isinstance(found[it], BrokenSource | NoSuchInstance)]
    if splits and len(entries) > 1:
        for part in (failed[::2], failed[1::2]):
            found |= zip(part, _outcomes(source, part, splits - 1), strict=True)
    return list(found.values())


def _unseen(source: SourceFile, text: str) -> Iterator[Finding]:
    seen = {function.name for _, function in source.kernels}
    starts = [0, 0, *(end.end() for end in re.finditer("\n", text))]  # by the line's number
    for head in _UP_TO_A_STOP.finditer(text):
        opens_a_body = head[2] == "{" and head[1].rstrip().endswith(")")
        found = _DEFINITION.search(text, *head.span()) if opens_a_body else None
        if not found or (name := found[1]) in seen:
            continue
        at = found.start(1)
        line = bisect_right(starts, at) - 1
        is_continued = text[starts[line - 1] : starts[line]].rstrip().endswith("\\")
        if is_continued or text.find("#", starts[line], at) >= 0:  # in a macro
            continue
        seen.add(name)
        position = Position(str(source.path), line, at - starts[line] + 1)
        cause = f"`{name}` is left out by the preprocessor, or hidden by an earlier error"
        yield Finding(source.path, name, position, refusal(cause, position))
