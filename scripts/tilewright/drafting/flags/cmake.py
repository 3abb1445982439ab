"""Reads the include folders and macros of a chain of CMakeLists.txt, with no options set."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tilewright.diagnostics import ConfigError
from tilewright.drafting.flags.options import UNKNOWN, Flags, Offer, flags_in, text_of, words_of
from tilewright.drafting.flags.project import shown

NAME = "CMakeLists.txt"

_TOKEN = re.compile(
    r'#\[(=*)\[.*?(?:\]\1\]|\Z)|#[^\n]*|[()]|(?:"(?:\\.|[^"\\])*"?|\\.|[^\s()#"\\])+', re.DOTALL
)
_VARIABLE = re.compile(r"\$(ENV)?\{([^${}]*)\}")
_FOR_A_LANGUAGE = re.compile(r"\$<(?:\$<COMPILE_LANGUAGE:[\w,]+>|BUILD_INTERFACE):(.*)>")
_FLAGS_VARIABLE = re.compile(r"(CMAKE_(CUDA|HIP|CXX)|CUDA_NVCC|HIP_HIPCC)_FLAGS(_RELEASE)?")
_KEYWORDS = {"PUBLIC", "PRIVATE", "INTERFACE", "SYSTEM", "BEFORE", "AFTER"}
_FALSE = {"", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"}
_LONGEST = 100_000  # characters of a value, which may double at each line


@dataclass(frozen=True)
class _Setting:
    flags: Flags
    target: str  # empty if it is for all
    is_certain: bool


class CMakeLists:
    def __init__(self, files: Sequence[Path]) -> None:
        """The outermost first, as each inherits the variables of those above it."""
        self._variables = {"CMAKE_SOURCE_DIR": str(files[0].parent)}
        self._variables["PROJECT_SOURCE_DIR"] = str(files[0].parent)
        self._settings: list[_Setting] = []
        self._sources: dict[str, set[str]] = {}  # the file names of each target
        for file in files:
            self._read(file)

    def offer(self, source: Path) -> Offer:
        usual, optional = [], []
        own = next((name for name, files in self._sources.items() if source.name in files), None)
        for setting in reversed(self._settings):  # the last definition holds
            is_anothers = own and setting.target in self._sources and setting.target != own
            if setting.is_certain and not is_anothers:
                usual.append(setting.flags)
            else:
                optional.append(setting.flags)
        return Offer(Flags().over(*usual), tuple(reversed(optional)))

    def _read(self, file: Path) -> None:
        folder, name = str(file.parent), shown(file)
        self._variables |= {"CMAKE_CURRENT_SOURCE_DIR": folder, "CMAKE_CURRENT_LIST_DIR": folder}
        # For each open block, whether this branch is taken and whether an earlier one was.
        blocks: list[tuple[bool | None, bool | None]] = []
        for line, command, written in _commands(text_of(file)):
            arguments = [part for it in written for part in self._arguments(it)]
            if command in ("if", "function", "macro", "foreach", "while"):
                holds = self._holds(arguments) if command == "if" else None
                blocks.append((holds, holds))
            elif command in ("elseif", "else") and blocks:
                earlier, holds = blocks.pop()[1], command == "else" or self._holds(arguments)
                taken = False if earlier or holds is False else holds if earlier is False else None
                blocks.append(
                    (taken, earlier or holds or (None if None in (earlier, holds) else False))
                )
            elif command.startswith("end"):
                del blocks[-1:]
            elif arguments and all(taken is not False for taken, _ in blocks):
                is_certain = all(taken for taken, _ in blocks)
                self._note_variables(command, arguments, is_certain)
                self._note_flags(command, arguments, file, f"{name}:{line}", is_certain)

    def _arguments(self, written: str) -> list[str]:
        is_quoted = written[0] == '"'
        text = written[1:].removesuffix('"') if is_quoted else written
        for _ in range(2):  # a variable may hold another's name
            text = _VARIABLE.sub(lambda it: self._variables.get(it[2], UNKNOWN), text)
            text = text if len(text) <= _LONGEST else UNKNOWN
        parts = (_FOR_A_LANGUAGE.sub(r"\1", it) for it in re.sub(r"\\(\W)", r"\1", text).split(";"))
        return [re.sub(r"\$<.*", UNKNOWN, part) for part in parts if part]

    def _holds(self, condition: list[str]) -> bool | None:
        """None if only CMake can tell."""
        known = self._variables
        match condition:
            case ["NOT", *rest] if not {"AND", "OR", "NOT"} & set(rest):
                return None if (holds := self._holds(rest)) is None else not holds
            case ["DEFINED", name]:
                return name in known
            case [name] if UNKNOWN not in known.get(name, UNKNOWN):
                return known[name].upper() not in _FALSE
            case [name, "STREQUAL" | "EQUAL", value] if UNKNOWN not in known.get(name, UNKNOWN):
                return known[name] == value
        return None

    def _note_variables(self, command: str, arguments: list[str], is_certain: bool) -> None:
        known = self._variables
        match command, arguments:
            case "set", [name, *values] if "CACHE" in values:
                known.setdefault(name, ";".join(values[: values.index("CACHE")]))
            case "set", [name, *values] if is_certain or name not in known:
                known[name] = ";".join(values)
            case "list" | "string", ["APPEND", name, *values] if is_certain:
                known[name] = ";".join([known.get(name, ""), *values])
            case "option", [name, *rest]:
                known.setdefault(name, rest[1] if len(rest) > 1 else "OFF")
            case "project", [name, *_]:
                folder = known["CMAKE_CURRENT_SOURCE_DIR"]
                known |= {"PROJECT_NAME": name, "PROJECT_SOURCE_DIR": folder}
                known[f"{name}_SOURCE_DIR"] = folder
            case _, [target, *files] if command.endswith(("add_executable", "add_library")):
                self._sources[target] = {Path(file).name for file in files}

    def _note_flags(
        self, command: str, arguments: list[str], file: Path, place: str, is_certain: bool
    ) -> None:
        target = arguments[0] if command.startswith("target_") else ""
        values = [it for it in arguments[bool(target) :] if it not in _KEYWORDS]
        if command.endswith("compile_definitions"):
            words = [f"-D{value.removeprefix('-D')}" for value in values]
        elif command.endswith("include_directories"):
            words = [f"-I{value}" for value in values]
        elif command not in ("set", "list", "string") or any(
            map(_FLAGS_VARIABLE.fullmatch, values)
        ):
            words = [word for it in values for word in (words_of(it) if " " in it else [it])]
        else:
            return
        with suppress(ConfigError):  # a file of options that the build would write
            if (flags := flags_in(words, file.parent, lambda _: place)) != Flags():
                self._settings.append(_Setting(flags, target, is_certain))


def _commands(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """The line, the name and the arguments of each."""
    name, arguments, depth, line, counted = "", list[str](), 0, 1, 0
    for token in _TOKEN.finditer(text):
        if token[0] in "()":
            depth = max(depth + (1 if token[0] == "(" else -1), 0)
            if not depth:
                yield line, name, arguments
        elif depth and token[0][0] != "#":
            arguments.append(token[0])
        elif token[0][0] != "#":
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            name, arguments = token[0].lower(), []
