"""Tries every kernel in a file's text, also those that clang never saw."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tilewright.config.macros import read_source
from tilewright.diagnostics import KernelError, Position
from tilewright.frontend.instances import Instances
from tilewright.frontend.parse import NoSuchInstance, Parsed, SourceFile
from tilewright.frontend.refusal import refusal
from tilewright.frontend.tree import Node

_COMMENT_OR_STRING = re.compile(r'//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"')
_DEFINITION = re.compile(
    r"\b(?:__global__|__kernel|kernel)\s[^;{}#]{0,300}?"
    r"\b(?!__launch_bounds__|__attribute__|reqd_|vec_type_hint|work_group_size)(\w+)\s*"
    r"\([^;{}]{0,5000}\)\s*\{"
)


_INSTANCES_TRIED = 3


@dataclass(frozen=True)
class Finding:
    source: Path  # the file that was compiled, which may include the one that has the kernel
    name: str
    position: Position
    outcome: Parsed | KernelError
    include: tuple[Path, ...] = ()  # the folders that it was compiled with
    missing_headers: tuple[str, ...] = ()  # of any kind


def survey(path: Path, include: Sequence[Path], define: Mapping[str, str]) -> list[Finding]:
    """Raises KernelError only if the file can't be read."""
    source = SourceFile(path, include, define)
    text = _COMMENT_OR_STRING.sub(_blanked, read_source(path))
    has_templates = any(function.kind == "FUNCTION_TEMPLATE" for _, function in source.kernels)
    headers = [read_source(file) for file in source.files[1:] if has_templates]
    instances = Instances(_COMMENT_OR_STRING.sub(" ", "\n".join([*headers, text])))
    context = tuple(include), tuple(source.faults.missing_headers)
    findings = [
        Finding(path, name, node.position, _outcome(source, instances, name, node), *context)
        for name, node in source.kernels
    ]
    return findings + list(_unseen(source, text))


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r".", " ", found[0])


def _outcome(
    source: SourceFile, instances: Instances, name: str, function: Node
) -> Parsed | KernelError:
    """A template is tried with the arguments that the file itself gives it."""
    given = instances.of(function.name) if function.kind == "FUNCTION_TEMPLATE" else []
    errors: list[KernelError] = []
    for arguments in given[:_INSTANCES_TRIED] or [""]:
        try:
            return source.parse(name + arguments)
        except NoSuchInstance as error:
            errors.append(error)
        except KernelError as error:
            return error
    return errors[0]


def _unseen(source: SourceFile, text: str) -> Iterator[Finding]:
    seen = {function.name for _, function in source.kernels}
    for found in _DEFINITION.finditer(text):
        name, before = found[1], text[: found.start(1)]
        line_start = before.rfind("\n") + 1
        is_in_macro = "#" in before[line_start:] or before[:line_start].rstrip().endswith("\\")
        if name in seen or is_in_macro:
            continue
        seen.add(name)
        position = Position(str(source.path), before.count("\n") + 1, len(before) - line_start + 1)
        cause = f"`{name}` is left out by the preprocessor, or hidden by an earlier error"
        yield Finding(source.path, name, position, refusal(cause, position))
