"""Puts the user's headers into the text that includes them, and drops most other `#include`s."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from tilewright.diagnostics import KernelError
from tilewright.runtime.usertext.tokens import DIRECTIVE, blanked, without_comments
from tilewright.runtime.usertext.wrapper import Edits

MAX_CHARACTERS = 20_000_000
MAX_DEPTH = 100

_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"(?P<near>[^"]+)"|<(?P<far>[^>]+)>)?')
_QUALIFIER = re.compile(rb"(?:(?:\b(?!return\b|else\b)\w+[ \t]*)?::[ \t]*)+\Z")
_PRAGMA_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b", re.MULTILINE)
_GUARDED = re.compile(r"[\s\\]*#\s*ifndef\s+(\w+)[\s\\]*#\s*define\s+\1\b.*#\s*endif[\s\\]*", re.S)


def with_headers(source: Path, folders: Sequence[Path], edits: Edits) -> tuple[str, list[str]]:
    """The text of `source` without comments, and the headers that were not found.

    `#line` keeps the places of errors true.
    """
    inliner = _Inliner(folders, edits)
    return inliner.expand(source.resolve(), certain=True), list(dict.fromkeys(inliner.dropped))


def line_directive(line: int, file: str) -> str:
    quoted = re.sub(r'["\\\n]', "_", file)
    return f'#line {line} "{quoted}"\n'


class _Inliner:
    def __init__(self, folders: Sequence[Path], edits: Edits) -> None:
        self.folders, self.edits = folders, edits
        self.dropped: list[str] = []
        self.open_files: list[Path] = []
        self.settled: set[Path] = set()  # guarded headers that were included under no condition
        self.characters = 0

    def expand(self, file: Path, certain: bool) -> str:
        if file in self.settled or file in self.open_files:
            return ""
        text = self._read(file)
        has_guard, has_pragma = bool(_GUARDED.fullmatch(text)), bool(_PRAGMA_ONCE.search(text))
        if certain and (has_guard or has_pragma):
            self.settled.add(file)
        text = _PRAGMA_ONCE.sub("", text)
        conditions = -1 if has_guard else 0

        def replace(directive: re.Match[str]) -> str:
            nonlocal conditions
            conditions += bool(re.match(r"\s*#\s*if", directive[0]))
            conditions -= bool(re.match(r"\s*#\s*endif", directive[0]))
            include = _INCLUDE.match(directive[0])
            if not include:
                # The front end has reported any #error. Others complain of NVRTC as a platform.
                is_error = re.match(r"\s*#\s*error", directive[0])
                return blanked(directive[0]) if is_error else directive[0]
            if (header := self._find(include, file)) is None:
                self.dropped.append(include["near"] or include["far"] or "")
            body = self.expand(header, certain and conditions <= 0) if header else ""
            line = text.count("\n", 0, directive.end()) + 1
            return f"{body}\n{line_directive(line, file.name)}"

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

    def _find(self, include: re.Match[str], includer: Path) -> Path | None:
        name = include["near"] or include["far"] or ""
        folders = [includer.parent, *self.folders] if include["near"] else self.folders
        return next(((f / name).resolve() for f in folders if (f / name).is_file()), None)


def _edited(raw: bytes, edits: dict[int, tuple[str, str]]) -> bytes:
    for byte, (name, form) in sorted(edits.items(), reverse=True):
        qualifier = _QUALIFIER.search(raw, max(byte - 200, 0), byte)
        start, end = qualifier.start() if qualifier else byte, byte + len(name.encode())
        raw = raw[:start] + form.encode().replace(b"{}", raw[start:end]) + raw[end:]
    return raw
