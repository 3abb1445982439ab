"""Puts the user's headers into the text that includes them, and drops most other `#include`s.

In a CUDA text they stay, as `#include <name>`, for the macros of those headers to take their place.
"""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from tilewright.diagnostics import KernelError
from tilewright.emulator.usertext.lines import line_directive
from tilewright.emulator.usertext.tokens import DIRECTIVE, blanked, without_comments
from tilewright.emulator.usertext.wrapper import Edits
from tilewright.preprocessor.directives import OPENING, directives_in
from tilewright.preprocessor.headers import is_installed, search
from tilewright.preprocessor.predefined import Language
from tilewright.preprocessor.provided import OWN_HEADERS

MAX_CHARACTERS = 20_000_000
MAX_DEPTH = 100

_HEADER = r'"[^"\n]+"|<[^<>\n]+>'
_INCLUDE = re.compile(rf"\s*#\s*include(?:_next)?\b[\s\\]*({_HEADER})?")
_HAS_INCLUDE = re.compile(rf"\b__has_include(?:_next)?\s*\(\s*({_HEADER})\s*\)")
_QUALIFIER = re.compile(rb"(?:(?:\b(?!return\b|else\b)\w+[ \t]*)?::[ \t]*)+\Z")
_PRAGMA_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b", re.MULTILINE)


class Inliner:
    """`included_at` is asked only if a macro names a header."""

    def __init__(
        self,
        language: Language,
        folders: Sequence[Path],
        edits: Edits,
        included_at: Callable[[], Mapping[tuple[Path, int], Path]],
    ) -> None:
        self.language, self.folders, self.edits = language, folders, edits
        self.included_at = cache(included_at)
        self.open_files: list[Path] = []
        self.settled: set[Path] = set()  # guarded headers that were included under no condition
        self.characters = 0

    def text_of(self, source: Path) -> str:
        """Without comments. `#line` keeps the places of errors true."""
        return self._expand(source.resolve(), certain=True)

    def _expand(self, file: Path, certain: bool) -> str:
        if file in self.settled or file in self.open_files:
            return ""
        text = self._read(file)
        has_guard, has_pragma = _has_guard(text), bool(_PRAGMA_ONCE.search(text))
        if certain and (has_guard or has_pragma):
            self.settled.add(file)
        text = _PRAGMA_ONCE.sub("", text)
        conditions = -1 if has_guard else 0
        line, counted, has_grown = 1, 0, False

        def replace(found: re.Match[str]) -> str:
            nonlocal conditions, line, counted, has_grown
            line, counted = line + text.count("\n", counted, found.end()), found.end()
            directive = _HAS_INCLUDE.sub(lambda it: self._has(it[1], file), found[0])
            kind = directive.strip().removeprefix("#").lstrip()
            conditions += kind.startswith("if") - kind.startswith("endif")
            if include := _INCLUDE.match(directive):
                header, has_grown = self._find(include[1], file, line), True
                if isinstance(header, Path):
                    body = self._expand(header, certain and conditions <= 0)
                else:
                    body = f"#include <{header}>" if header and self.language == "cuda" else ""
                return f"{body}\n{line_directive(line, file.name)}"
            if has_grown and kind.startswith(("el", "endif")):  # a `#line` may have been skipped
                return f"{directive}\n{line_directive(line, file.name)}"
            # The front end has reported any #error. Others complain of NVRTC as a platform.
            return blanked(directive) if kind.startswith("error") else directive

        self.open_files.append(file)
        body = line_directive(1, file.name) + DIRECTIVE.sub(replace, text)
        self.open_files.pop()
        if not has_pragma:
            return body
        guard = f"TW_ONCE_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
        return f"#ifndef {guard}\n#define {guard}\n{body}\n#endif"

    def _read(self, file: Path) -> str:
        raw = _edited(file.read_bytes(), self.edits.get(file, {}))
        text = re.sub(r"\r\n?", "\n", raw.decode("utf-8-sig", errors="replace"))
        self.characters += len(text)
        if self.characters > MAX_CHARACTERS or len(self.open_files) > MAX_DEPTH:
            raise KernelError(
                f"{file}: the headers pass the limit of {MAX_CHARACTERS} characters "
                f"or of {MAX_DEPTH} levels"
            )
        return without_comments(text)

    def _find(self, header: str | None, includer: Path, line: int) -> Path | str:
        """The user's file, or else the header's name."""
        if header is not None:
            found = search(header, includer, self.folders)[0]
            if not found and not is_installed(header[1:-1]):  # as clang does, even for angles
                found = search(f'"{header[1:-1]}"', includer, ())[0]
            return found.resolve() if found else header[1:-1]
        if not (found := self.included_at().get((includer, line))):
            return ""
        return found.name if found.is_relative_to(OWN_HEADERS) else found.resolve()

    def _has(self, header: str, includer: Path) -> str:
        """The compiler of the finished text has other folders than the user's."""
        is_provided = self.language == "cuda" and is_installed(header[1:-1])
        return "1" if is_provided or search(header, includer, self.folders)[0] else "0"


def _has_guard(text: str) -> bool:
    """Whether one `#ifndef`, whose macro it then defines, holds all of the text."""
    directives = list(directives_in(text))
    if [it.kind for it in directives[:2]] != ["ifndef", "define"]:
        return False
    depth = 0
    for last in directives:
        depth += (last.kind in OPENING) - (last.kind == "endif")
        if depth == 0 or (depth == 1 and last.kind.startswith("el")):
            break
    outside = text[: directives[0].start] + text[last.end :]
    return directives[0].macro == directives[1].macro and not outside.strip("\\ \t\n")


def _edited(raw: bytes, edits: dict[int, tuple[str, str]]) -> bytes:
    for byte, (name, form) in sorted(edits.items(), reverse=True):
        qualifier = _QUALIFIER.search(raw, max(byte - 200, 0), byte)
        start, end = qualifier.start() if qualifier else byte, byte + len(name.encode())
        raw = raw[:start] + form.encode().replace(b"{}", raw[start:end]) + raw[end:]
    return raw
