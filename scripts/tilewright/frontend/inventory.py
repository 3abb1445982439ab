"""Tries every kernel in a file's text, also those that clang never saw."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tilewright.diagnostics import KernelError, Position, internal_error
from tilewright.frontend.clang_errors import BrokenSource
from tilewright.frontend.host.instances import Instance, definition_of, instance_of, instances_in
from tilewright.frontend.host.view import ask
from tilewright.frontend.parse import NoSuchInstance, Parsed, SourceFile
from tilewright.frontend.refusal import refusal
from tilewright.frontend.syntax.tree import Node
from tilewright.frontend.unseen import unseen_kernels

Outcome = Parsed | KernelError

_INSTANCES_TRIED = 3
_SPLITS = 4  # which bounds how often a file is read


@dataclass(frozen=True)
class Finding:
    source: Path  # the file that was compiled, which may include the one that has the kernel
    name: str
    position: Position
    outcome: Outcome
    missing_headers: tuple[str, ...] = ()  # of any kind


def find_kernels(
    path: Path, include: Sequence[Path], define: Mapping[str, str], skip: Collection[Path] = ()
) -> list[Finding]:
    """But for those of the resolved files in `skip`. Raises KernelError if it can't be read."""
    source = SourceFile(path, include, define)
    files = [file for file in source.files if file.resolve() not in skip]
    listed = set(map(str, files))
    kernels = [(name, node) for name, node in source.kernels if node.position.file in listed]
    templates = [definition_of(node) for _, node in kernels if _is_template(node)]
    question = partial(instances_in, templates=templates)
    instances = (ask(question, path, include, define) if templates else None) or {}
    namesakes = Counter(name for name, _ in source.kernels)
    candidates = {
        node: list(_entries(name, node, instances.get(definition_of(node)), namesakes[name] > 1))
        for name, node in kernels
        if _is_template(node) or namesakes[name] > 1
    }
    outcomes = _first_accepted(source, candidates)
    missing = source.errors.missing_headers
    findings = []
    for name, node in kernels:
        if node not in candidates:
            outcome = _outcome(source, name, node)
        elif node not in outcomes or (
            isinstance(outcomes[node], NoSuchInstance) and candidates[node] == [f"{name}<>"]
        ):
            outcome = _without_arguments(source, name, node, instances.get(definition_of(node), []))
        else:
            outcome = outcomes[node]
        findings.append(Finding(path, name, node.position, outcome, missing))
    unseen = unseen_kernels(source, files, include, define)
    return findings + [Finding(path, *it, missing) for it in unseen]


def _is_template(kernel: Node) -> bool:
    return kernel.kind == "FUNCTION_TEMPLATE"


def _entries(
    name: str, kernel: Node, instances: list[Instance] | None, is_overloaded: bool
) -> Iterator[str]:
    """A few of its instances, as unlike as may be: a dispatch mostly goes type by type."""
    if not _is_template(kernel):
        instances = [instance_of(kernel)]
    elif not instances and not is_overloaded and _may_have_defaults(kernel):
        yield f"{name}<>"
    usable = [it for it in instances or () if not it.obstacle]
    turns = range(_INSTANCES_TRIED if usable else 0)
    for place in sorted({(len(usable) - 1) * turn // (_INSTANCES_TRIED - 1) for turn in turns}):
        yield name + usable[place].arguments + usable[place].parameters * is_overloaded


def _may_have_defaults(template: Node) -> bool:
    return "=" in template.children[0].printed


def _without_arguments(
    source: SourceFile, name: str, template: Node, unusable: Sequence[Instance]
) -> KernelError:
    try:
        source.errors.check_text(template)
    except KernelError as error:
        return error
    parameters = (it.name or "..." for it in template.children if it.kind.endswith("_PARAMETER"))
    entry = f"{name}<{', '.join(parameters)}>"
    if unusable:
        cause = f"`{name}` is launched with {unusable[0].obstacle} as a template argument"
        hint = f"Declare a type for it outside any function, and name it in `entry: {entry}`."
        return refusal(cause, template.position, hint, NoSuchInstance)
    cause = f"`{name}` is a template, and no launch in {source.path.name} gives its arguments"
    hint = f"Inspect the file that launches it, or fill them in under `entry: {entry}` in a config."
    if missing := source.errors.missing_own_headers:
        hint += f" A launch may also need a header that was not found: {', '.join(missing)}."
    return refusal(cause, template.position, hint, NoSuchInstance)


def _outcome(source: SourceFile, entry: str, kernel: Node) -> Outcome:
    try:
        return source.parse(entry)
    except KernelError as error:
        return error
    except Exception as error:
        return internal_error(error, kernel.position)


def _first_accepted(
    source: SourceFile, candidates: Mapping[Node, list[str]]
) -> dict[Node, Outcome]:
    """Or else the first that compiles. A round reads the file once."""
    outcomes: dict[Node, Outcome] = {}
    for turn in range(_INSTANCES_TRIED):
        entries = [
            (kernel, given[turn])
            for kernel, given in candidates.items()
            if turn < len(given) and not isinstance(outcomes.get(kernel), Parsed)
        ]
        for kernel, outcome in _outcomes(source, entries, _SPLITS).items():
            if kernel not in outcomes or _merit(outcome) > _merit(outcomes[kernel]):
                outcomes[kernel] = outcome
    return outcomes


def _merit(outcome: Outcome) -> tuple[bool, bool]:
    return isinstance(outcome, Parsed), not isinstance(outcome, NoSuchInstance)


def _outcomes(
    source: SourceFile, entries: list[tuple[Node, str]], splits: int
) -> dict[Node, Outcome]:
    """One instance's error may spoil another, so those that don't compile are tried apart."""
    if not entries:
        return {}
    try:
        together = source.with_instances([entry for _, entry in entries])
        found = {kernel: _outcome(together, entry, kernel) for kernel, entry in entries}
    except KernelError as error:
        found = {kernel: error for kernel, _ in entries}
        failed = entries
    else:
        failed = [it for it in entries if isinstance(found[it[0]], BrokenSource | NoSuchInstance)]
    if splits and len(entries) > 1:
        for part in (failed[::2], failed[1::2]):
            found |= _outcomes(source, part, splits - 1)
    return found
