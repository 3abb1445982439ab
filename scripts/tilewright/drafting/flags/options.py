"""A compiler's include folders and macros, each with the place that gave it."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tilewright.diagnostics import ConfigError

UNKNOWN = "\x01"  # stands in a command for text that only running something would tell

_KINDS = {
    "folder": ("-I", "--include-path", "--include-directory", "-iquote"),
    "late folder": ("-isystem", "--system-include", "-idirafter"),
    "define": ("-D", "--define-macro"),
    "undefine": ("-U", "--undefine-macro"),
    "forced": ("-include", "--include", "--pre-include", "-imacros"),
    "file": ("@", "--options-file", "-optf"),
    "passed on": ("-Xcompiler", "--compiler-options", "-Wp,"),
}
_KIND_OF = {spelling: kind for kind, spellings in _KINDS.items() for spelling in spellings}
_OPTION = re.compile(
    f"(?!-include-pch)({'|'.join(sorted(_KIND_OF, key=len, reverse=True))})=?(.*)", re.DOTALL
)
_HEAD = re.compile(r"[A-Za-z_]\w*(\([\w\s,.]*\))?", re.ASCII)
_LIST_ITEM = re.compile(r'(?:\\,|"[^"]*"|[^,])+')
_FILE_DEPTH = 8


@dataclass(frozen=True)
class Located:
    path: Path
    origin: str = ""  # empty for the command line


@dataclass(frozen=True)
class Macro:
    head: str  # the name, with any parameters
    value: str | None  # None where the program's text doesn't tell it
    origin: str = ""

    @property
    def name(self) -> str:
        return self.head.partition("(")[0]


@dataclass(frozen=True)
class Flags:
    folders: tuple[Located, ...] = ()
    macros: tuple[Macro, ...] = ()
    forced: tuple[Located, ...] = ()  # headers that are read before the source

    @staticmethod
    def given(include: Sequence[Path], define: Mapping[str, str]) -> "Flags":
        return Flags(tuple(map(Located, include)), tuple(Macro(*it) for it in define.items()))

    @property
    def include(self) -> tuple[Path, ...]:
        return tuple(folder.path for folder in self.folders)

    @property
    def define(self) -> dict[str, str]:
        return {macro.head: macro.value for macro in self.macros if macro.value is not None}

    def over(self, *others: "Flags") -> "Flags":
        """All of them. The earlier folder is searched first, and the earlier known value holds."""
        folders, macros = dict[Path, Located](), dict[str, Macro]()
        for flags in (self, *others):
            for folder in flags.folders:
                folders.setdefault(Path(os.path.realpath(folder.path)), folder)
            for macro in flags.macros:
                if macros.setdefault(macro.name, macro).value is None and macro.value is not None:
                    macros[macro.name] = macro
        forced = dict.fromkeys(header for flags in (self, *others) for header in flags.forced)
        return Flags(tuple(folders.values()), tuple(macros.values()), tuple(forced))

    def macros_among(self, names: Collection[str]) -> "Flags":
        return Flags(macros=tuple(macro for macro in self.macros if macro.name in names))

    def origins(self) -> list[str]:
        found = [(f"include: {folder.path}", folder.origin) for folder in self.folders]
        known = (macro for macro in self.macros if macro.value is not None)
        found += [(f"define: {macro.head}={macro.value}", macro.origin) for macro in known]
        return [f"{flag} (from {origin})" if origin else flag for flag, origin in found]


@dataclass(frozen=True)
class Offer:
    """What some build files or host code may pass to the compiler."""

    usual: Flags = Flags()
    optional: tuple[Flags, ...] = ()  # each is passed only sometimes, or perhaps to another file

    @staticmethod
    def joined(offers: Sequence["Offer"]) -> "Offer":
        usual = Flags().over(*(offer.usual for offer in offers))
        return Offer(usual, tuple(flags for offer in offers for flags in offer.optional))


def words_of(command: str) -> list[str]:
    """As a shell splits them. A quote that is left open is taken as text."""
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()


def flags_in(words: Sequence[str], directory: Path, origin_of: Callable[[str], str]) -> Flags:
    """`origin_of` is given a macro's name or a path as written. Raises ConfigError."""
    is_nvcc = any(Path(word).stem == "nvcc" for word in words[:3])
    located: dict[str, list[Located]] = {"folder": [], "late folder": [], "forced": []}
    macros: dict[str, Macro] = {}
    for kind, text in _options(words, directory, is_nvcc, _FILE_DEPTH):
        head, equals, value = text.partition("=")
        if kind in located and UNKNOWN not in text:
            located[kind].append(Located(directory / text, origin_of(text)))
        elif kind == "undefine":
            macros.pop(text, None)
        elif kind == "define" and _HEAD.fullmatch(head):
            macro = Macro(head, value.partition("\n")[0] if equals else "1")
            known = None if UNKNOWN in value else macro.value
            macros[macro.name] = Macro(head, known, origin_of(macro.name))
    folders = [it for it in located["folder"] + located["late folder"] if _is_users(it.path)]
    forced = [_searched(header, directory, folders) for header in located["forced"]]
    return Flags(tuple(folders), tuple(macros.values()), tuple(forced))


def _options(
    words: Iterable[str], directory: Path, is_nvcc: bool, depth: int
) -> Iterator[tuple[str, str]]:
    """The kind and the value of each. Those of nvcc are lists."""
    remaining = (word for word in words if word not in ("-Xclang", "-Xpreprocessor"))
    for word in remaining:
        if not (option := _OPTION.fullmatch(word)) or word == "@":
            continue
        kind, value = _KIND_OF[option[1]], option[2] or next(remaining, "")
        is_list = is_nvcc or kind == "passed on"
        items = [it.replace("\\,", ",") for it in _LIST_ITEM.findall(value)] if is_list else [value]
        if kind == "passed on":
            yield from _options(words_of(" ".join(items)), directory, False, depth)
        elif kind == "file":
            for file in items:
                yield from _options(
                    _words_in(directory / file, depth), directory, is_nvcc, depth - 1
                )
        else:
            yield from ((kind, item) for item in items)


def _words_in(file: Path, depth: int) -> list[str]:
    if not depth:
        raise ConfigError(f"{file}: files of options are nested more than {_FILE_DEPTH} deep")
    if not os.path.isfile(file):  # noqa: PTH113, as a name may be too long
        raise ConfigError(f"the file of options {file} does not exist")
    return words_of(text_of(file))


def text_of(file: Path) -> str:
    """Empty if it can't be read."""
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def _is_users(folder: Path) -> bool:
    """The front end brings the headers of the system and of the toolkit itself."""
    theirs = ("stdio.h", "cuda_runtime.h", "../cuda_runtime.h", "hip/hip_runtime.h")
    is_theirs = any(os.path.isfile(folder / name) for name in theirs)  # noqa: PTH113
    return os.path.isdir(folder) and not is_theirs  # noqa: PTH112, as a name may be too long


def _searched(header: Located, directory: Path, folders: Sequence[Located]) -> Located:
    if not header.path.is_relative_to(directory):
        return header
    name = header.path.relative_to(directory)
    places = [header.path, *(folder.path / name for folder in folders)]
    return replace(header, path=next(filter(os.path.isfile, places), header.path))
