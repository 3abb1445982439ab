"""Writes a first config, with an entry for each kernel and each program of a file."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from textwrap import indent

from tilewright.diagnostics import KernelError
from tilewright.drafting.entry_text import EntryText, listed, word
from tilewright.drafting.hosted.finding import launched_kernels
from tilewright.drafting.inspecting.attempts import Attempt
from tilewright.drafting.programs.entry_text import ProgramText
from tilewright.drafting.programs.finding import programs_around
from tilewright.drafting.tunables import proposed_lines
from tilewright.frontend.parse import Parsed
from tilewright.frontend.programs.inventory import Program
from tilewright.preprocessor.headers import is_installed
from tilewright.problem.expressions import BLANK
from tilewright.records.layout import RESERVED_NAMES


def draft_config(
    file: Path, include: Sequence[Path], define: Mapping[str, str], database: Path | None = None
) -> str:
    """Raises KernelError if no kernel of the file is accepted."""
    kernels = launched_kernels(file, include, define, database)
    outcomes = [attempt.finding.outcome for attempt, _ in kernels]
    if not any(isinstance(outcome, Parsed) for outcome in outcomes):
        raise KernelError("\n".join(map(str, outcomes)) or f"{file} defines no kernel")
    lines = []
    taken = set(RESERVED_NAMES)
    for attempt, launch in kernels:
        outcome = attempt.finding.outcome
        if isinstance(outcome, KernelError):
            lines += _comments([f"{attempt.finding.name} is refused:", indent(str(outcome), "  ")])
            continue
        name = _free_name(outcome, taken)
        entry = [*_where(attempt, outcome), *EntryText(outcome, launch).lines()]
        lines += [f"{word(name)}:", indent("\n".join([*entry, *proposed_lines(attempt)]), "  ")]
    for program, attempt in programs_around(attempt for attempt, _ in kernels):
        lines += _program(program, attempt, taken)
    return "kernels:\n" + indent("\n".join(lines), "  ") + "\n"


def _free_name(parsed: Parsed, taken: set[str]) -> str:
    name = parsed.kernel.name
    while name.casefold() in taken:
        name += "_"
    taken.add(name.casefold())
    return name


def _program(program: Program, beside: Attempt, taken: set[str]) -> list[str]:
    """One with blanks is a comment, so that it doesn't keep the kernels from being tuned."""
    outcome = program.outcome
    if isinstance(outcome, KernelError):
        return _comments([f"The program {program.entry} is refused:", indent(str(outcome), "  ")])
    entry = [*_where(beside, outcome), *ProgramText(outcome).lines()]
    lines = [f"{word(_free_name(outcome, taken))}:", indent("\n".join(entry), "  ")]
    remark = (
        f"A program, which tunes {', '.join(program.kernels)} together and needs no entry for them."
    )
    if any(BLANK in line for line in entry):
        return _comments(
            [remark, "To use it, fill in its blanks and remove each first `#`.", *lines]
        )
    return [*_comments([remark]), *lines]


def _where(attempt: Attempt, parsed: Parsed) -> list[str]:
    flags = attempt.flags
    lines = [f"source: {word(str(attempt.finding.source))}", f"entry: {word(parsed.entry)}"]
    if flags.include:
        lines.append(f"include: {listed([word(str(folder)) for folder in flags.include])}")
    if flags.define:
        lines.append(f"define: {json.dumps(dict(flags.define), ensure_ascii=False)}")
    found = [origin for origin in flags.origins() if origin.endswith(")") and "(from " in origin]
    missing = [f"{it} was not found." for it in parsed.missing_headers if not is_installed(it)]
    return lines + _comments([*found, *attempt.notes, *missing])


def _comments(texts: Iterable[str]) -> list[str]:
    return [f"# {line}" for text in texts for line in text.splitlines()]
