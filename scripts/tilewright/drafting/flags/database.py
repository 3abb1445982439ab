"""Reads a compile_commands.json, in the format that Clang's tools define."""

import json
import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tilewright.diagnostics import ConfigError, KernelError, Position
from tilewright.drafting.flags.options import Flags, Macro, flags_in, words_of
from tilewright.drafting.flags.project import shown
from tilewright.preprocessor.directives import Directive, directives_in
from tilewright.preprocessor.sources import language_of, read_limited
from tilewright.preprocessor.translation import Request, translate

NAME = "compile_commands.json"

_Commands = dict[Path, tuple[Path, str | list[str]]]  # each file's directory and command


class Databases:
    def __init__(self, named: Path | None) -> None:
        """Raises ConfigError if the one that is named can't be read."""
        self._named = named / NAME if named and named.is_dir() else named
        self._read = {self._named: _commands_in(self._named)} if self._named else {}

    def look_for(self, sources: Iterable[Path]) -> None:
        """Reads those that may list the sources. One that is broken is reported and left out."""
        for folder in dict.fromkeys(source.parent for source in sources):
            for file in self._candidates(folder):
                try:
                    if file not in self._read:
                        self._read[file] = _commands_in(file) if os.path.isfile(file) else {}  # noqa: PTH113
                except ConfigError as error:
                    print(f"ignored: {error}", file=sys.stderr)
                    self._read[file] = {}

    def lists(self, source: Path) -> bool:
        return self._listing(source) is not None

    @property
    def has_any(self) -> bool:
        return any(self._read.values())

    def flags_of(self, source: Path) -> Flags:
        """From the first command for it in the nearest database. Raises KernelError."""
        if not (file := self._listing(source)):
            return Flags()
        directory, command = self._read[file][source.resolve()]
        words, origin = words_of(command) if isinstance(command, str) else command, shown(file)
        try:
            return flags_in(words, directory, lambda _: str(origin))
        except ConfigError as error:
            raise KernelError(f"{origin}: {error}", hint="Configure the build again.") from None

    def _listing(self, source: Path) -> Path | None:
        self.look_for([source])
        files, key = self._candidates(source.parent), source.resolve()
        return next((file for file in files if key in self._read[file]), None)

    def _candidates(self, folder: Path) -> list[Path]:
        if self._named:
            return [self._named]
        folder = folder.resolve()
        return [up / name for up in (folder, *folder.parents) for name in (NAME, f"build/{NAME}")]


def _commands_in(file: Path) -> _Commands:
    try:
        entries = json.loads(file.read_bytes())
    except OSError as error:
        raise ConfigError(f"{file} can't be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        place = Position(str(file), error.lineno, error.colno)
        raise ConfigError(f"this is not JSON: {error.msg}", place) from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{file} is not JSON: {error}") from None
    if not isinstance(entries, list):
        raise ConfigError(f"{file} must hold a list of commands")
    commands: _Commands = {}
    for number, entry in enumerate(entries, 1):
        match entry:
            case {"directory": str(directory), "file": str(name), "arguments": list(words)}:
                command: str | list[str] = list(map(str, words))
            case {"directory": str(directory), "file": str(name), "command": str(line)}:
                command = line
            case _:
                needs = "`directory`, `file`, and `arguments` or `command`"
                raise ConfigError(f"{file}: entry {number} needs {needs}")
        if "\0" not in directory + name:
            folder = file.parent / directory
            commands.setdefault(Path(os.path.realpath(folder / name)), (folder, command))
    return commands


def with_forced_macros(flags: Flags, source: Path) -> Flags:
    """A config can't force a header on a source, but it can give that header's macros."""
    for header in flags.forced:
        if os.path.isfile(header.path):  # noqa: PTH113, as a name may be too long
            asked = read_limited(header.path), language_of(source), flags.include, flags.define
            macros = _macros_of(Request(header.path, *asked))
            origin = str(shown(header.path))
            flags = flags.over(Flags(macros=tuple(replace(it, origin=origin) for it in macros)))
    return flags


def _macros_of(request: Request) -> Iterable[Macro]:
    """Without include guards, which would hide the header from a source that includes it too."""
    translation, macros = translate(request, record=True), dict[str, Macro]()
    for file, text in reversed(list(translation.texts.items())):
        skipped, directives = translation.skipped(file), list(directives_in(text))
        for directive in directives:
            if any(start <= directive.start < end for start, end in skipped):
                continue
            if directive.kind == "undef":
                macros.pop(directive.macro, None)
            elif directive.kind == "define" and not _is_guard(directive, directives):
                head = directive.macro
                if directive.text.startswith(f"{head}("):
                    head = f"{directive.text.partition(')')[0]})"
                macros[directive.macro] = Macro(head, directive.text.removeprefix(head).strip())
    return macros.values()


def _is_guard(definition: Directive, directives: list[Directive]) -> bool:
    opening = [it for it in directives[:3] if it.kind != "pragma"]
    is_bare = definition.text.removeprefix(definition.macro).strip() in ("", "1")
    return is_bare and opening[1:2] == [definition] and definition.macro in opening[0].words
