"""Tells a program's entry from a kernel's, and refuses the keys that belong to the other kind.

An entry without `launch` is a program. Only parsing can prove that, so the text is merely searched
here, for the plain case of a kernel whose `launch` was forgotten.
"""

import re
from pathlib import Path

from tilewright.config.entries import Entry, existing
from tilewright.config.model import KernelSection
from tilewright.diagnostics import ConfigError, KernelError
from tilewright.preprocessor.directives import blank_comments
from tilewright.preprocessor.sources import language_of
from tilewright.problem.macros import read_source

_LONGEST_HEAD = 500  # characters before a function's name
_OR_A_PROGRAM = "Only a program has none. Its `entry` is a host function that launches kernels."
_NOT_FOR_PROGRAMS = ("parameters", "constraints", "transforms")


def source_files(entry: Entry, section: KernelSection) -> list[Path]:
    """The one that defines `entry` comes first."""
    files: list[Path] = []
    for number, text in enumerate(section.source or ()):
        with entry.at("source", *[number] * (len(section.source or ()) > 1)):
            file = existing(entry.document, text)
            if file in files:
                raise ConfigError(f"`{text}` is given twice")
            try:
                language_of(file)
            except KernelError as error:
                raise ConfigError(error.cause, hint=error.hint) from None
        files.append(file)
    if len(files) > 1:
        files.sort(key=lambda it: (language_of(it) != "cuda", not _definitions(section, _text(it))))
    return files


def check_kind(entry: Entry, section: KernelSection, source: Path) -> None:
    if section.launch is not None:
        _check_kernel(entry, section)
        return
    text = blank_comments(section.source_text) if section.source_text else _text(source)
    heads = _definitions(section, text) if section.entry else []
    is_kernel = bool(heads) and all("__global__" in head for head in heads)
    with entry.at("launch"):
        if is_kernel or not section.entry or language_of(source) != "cuda":
            raise ConfigError("this key is missing", hint=_OR_A_PROGRAM)
    for key in (key for key in _NOT_FOR_PROGRAMS if key in section.model_fields_set):
        with entry.at(key):
            hint = "Set each macro under `define`, or tune the kernel on its own with a `launch`."
            raise ConfigError("a program's macros can't be tuned", hint=hint)


def _check_kernel(entry: Entry, section: KernelSection) -> None:
    hint = "If `entry` is a host function that launches kernels, remove `launch`."
    with entry.at("source"):
        if len(section.source or ()) > 1:
            raise ConfigError("only a program may have several sources", hint=hint)
    for name in (name for name, array in section.arrays.items() if array.scratch):
        with entry.at("arrays", name, "scratch"):
            raise ConfigError("only a program has scratch arrays", hint=hint)


def _definitions(section: KernelSection, text: str) -> list[str]:
    """What stands before the name, for each function that is named like `entry`."""
    name = re.escape(re.split("[<(]", section.entry or "")[0].rpartition(":")[2].strip())
    found = re.finditer(rf"\b{name}\s*\([^;{{}}]*\)[\w\s]*\{{", text)
    before = (text[max(it.start() - _LONGEST_HEAD, 0) : it.start()] for it in found)
    return [re.split("[;{}]", head)[-1] for head in before]


def _text(file: Path) -> str:
    return blank_comments(read_source(file))
