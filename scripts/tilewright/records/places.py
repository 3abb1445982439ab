"""Names for the user's files that tell nothing of the machine, as results are passed on.

A file near `base` is named by its relative path. The way to a distant one would spell out its
absolute path, so it is `.../HASH/NAME`, and only the private `.work/places/HASH` knows its folder.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from tilewright.records.files import replacing

_DISTANT = "..."
_MOST_LEVELS_UP = 3
_START = r"(?:(?<![\w./)\]*~-])|(?<=\s-[IL])|(?<=^-[IL]))"  # of a path in a message or a flag
_ABSOLUTE_FOLDER = re.compile(rf"{_START}(/[\w.+@-]+)(?:/[^\s/:'\"`]+)*/")

Value = TypeVar("Value")


def relative(path: Path, start: Path) -> str:
    """`start` has no links. Those in `path` stay where they can, as they may be re-pointed."""
    parts = path.absolute().parts
    if ".." in parts:
        last = len(parts) - parts[::-1].index("..")
        path = Path(*parts[:last]).resolve().joinpath(*parts[last:])
    return os.path.relpath(path, start)


def located(name: str | Path, start: Path) -> Path:
    return Path(os.path.normpath(start / name))


@dataclass(frozen=True)
class Places:
    results: Path  # both are absolute, and have no links
    base: Path
    others: tuple[Path, ...] = ()  # folders that messages may name

    def name(self, path: Path) -> str:
        way = relative(path, self.base)
        if self._is_near(way):
            return way
        return f"{_DISTANT}/{_digest(located(way, self.base).parent)}/{path.name}"

    def remember(self, path: Path) -> str:
        """Its name, by which `find` will know it."""
        name = self.name(path)
        if note := self._note(name):
            folder = os.fsencode(relative(path.parent, self.results))
            if not (note.exists() and note.read_bytes() == folder):
                with replacing(note) as scratch:
                    scratch.write_bytes(folder)
        return name

    def find(self, name: str) -> Path | None:
        """None for a distant file, where the results came without `.work/`."""
        if (note := self._note(name)) is None:
            return located(name, self.base)
        try:
            return located(os.fsdecode(note.read_bytes()), self.results) / Path(name).name
        except OSError:
            return None

    def scrub(self, value: Value) -> Value:
        """A copy of a text, a row or anything that JSON holds, with no absolute path in it."""
        scrubbed: Any = value
        if isinstance(value, str):
            scrubbed = self._scrub_text(value) if "/" in value else value
        elif isinstance(value, Mapping):
            scrubbed = {self.scrub(key): self.scrub(item) for key, item in value.items()}
        elif isinstance(value, tuple | list):
            scrubbed = type(value)(map(self.scrub, value))
        elif is_dataclass(value) and not isinstance(value, type):
            parts = {field.name: self.scrub(getattr(value, field.name)) for field in fields(value)}
            scrubbed = replace(value, **parts)
        result: Value = scrubbed
        return result

    def scrub_file(self, log: Path) -> None:
        """Logs are passed on with the results. In place, as the file may still be open."""
        with suppress(OSError):
            text = log.read_text(encoding="utf-8", errors="replace")
            if (scrubbed := self.scrub(text)) != text:
                log.write_text(scrubbed, encoding="utf-8")

    def _scrub_text(self, text: str) -> str:
        def known(found: re.Match[str]) -> str:
            way = self._ways[found[1]]
            return "" if way == "." and found[2] else way + found[2]

        def unknown(found: re.Match[str]) -> str:
            return f"{_DISTANT}/" if os.path.isdir(found[1]) else found[0]  # noqa: PTH112

        return _ABSOLUTE_FOLDER.sub(unknown, self._known_folders.sub(known, text))

    @cached_property
    def _ways(self) -> dict[str, str]:
        """What stands for each known folder. Its name may hold any character."""
        ways = {str(folder): relative(folder, self.base) for folder in (*self.others, self.base)}
        near = {folder: way if self._is_near(way) else _DISTANT for folder, way in ways.items()}
        return near | {str(self.results): "."}

    @cached_property
    def _known_folders(self) -> re.Pattern[str]:
        return re.compile(rf"{_START}({_any_of(self._ways)})(/|(?![\w-]|\.\w))")

    def _is_near(self, way: str) -> bool:
        """A way that starts as high up as `/home` would name the user."""
        parts = Path(way).parts
        up = parts.count("..")
        is_shallow = len(self.base.parts) - up <= 2 and len(parts) - up > 1
        return up == 0 or (up <= _MOST_LEVELS_UP and not is_shallow)

    def _note(self, name: str) -> Path | None:
        found = re.match(rf"{re.escape(_DISTANT)}/([0-9a-f]+)/", name)
        return self.results / ".work" / "places" / found[1] if found else None


def _any_of(folders: Iterable[str]) -> str:
    longest_first = sorted((folder for folder in folders if folder != "/"), key=len, reverse=True)
    return "|".join(map(re.escape, longest_first)) or "(?!)"


def _digest(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]
