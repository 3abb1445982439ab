"""The folders around a source that belong to its project, and the headers in them."""

import os
import re
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from tilewright.preprocessor.headers import is_installed

_LEVELS, _LEVELS_IN_A_REPOSITORY = 4, 10
_MOST_ENTRIES = 5000  # in a folder that the user did not name
# A header in any other folder nearby is likely another program's, with other contents.
_SHARED = re.compile(
    r".*(inc(ludes?)?|commons?|utils?|utilities|libs?|shared|headers?|support|helpers?)|src",
    re.IGNORECASE,
)


def shown(path: Path) -> Path:
    """From the current folder, if that is shorter."""
    whole = os.path.realpath(path)
    return Path(min(whole, os.path.relpath(whole), key=len))


def upwards(folder: Path) -> list[Path]:
    """It and its parents: to the root of its repository, or else a few levels."""
    folder = folder.resolve()
    outside = {Path.home(), Path(tempfile.gettempdir()).resolve()}
    outside |= {parent for it in outside for parent in it.parents}
    chain = [folder, *(parent for parent in folder.parents if parent not in outside)]
    for level, parent in enumerate(chain[: _LEVELS_IN_A_REPOSITORY + 1]):
        if os.path.exists(parent / ".git"):  # noqa: PTH110
            return chain[: level + 1]
    return chain[: _LEVELS + 1]


def entries_of(folder: Path) -> list[os.DirEntry[str]]:
    """Less the hidden ones."""
    try:
        with os.scandir(folder) as entries:
            return sorted((it for it in entries if it.name[0] != "."), key=lambda it: it.name)
    except OSError:
        return []


def files_under(folder: Path, most: int | None = _MOST_ENTRIES) -> list[Path]:
    """The shallowest first."""

    def entries() -> Iterator[os.DirEntry[str]]:
        pending = deque([folder])
        while pending:
            for entry in entries_of(pending.popleft()):
                if entry.is_dir(follow_symlinks=False):
                    pending.append(Path(entry.path))
                yield entry

    return [Path(entry.path) for entry in islice(entries(), most) if os.path.isfile(entry)]  # noqa: PTH113


class Headers:
    def __init__(self, named: Sequence[Path]) -> None:
        """`named` are the folders that the user asked about."""
        self._named = [folder.resolve() for folder in named]
        self._index = cache(self._by_name)
        self._shared_in = cache(_shared_folders)
        self._found = cache(self._search)

    def folder_for(self, header: str, includer: Path) -> Path | None:
        """The `-I` that gives the nearest copy, unless two are as near."""
        return None if is_installed(header) else self._found(header, includer.parent.resolve())

    def _search(self, header: str, start: Path) -> Path | None:
        if copies := [it for tree in self._named for it in self._copies(header, tree)]:
            return _nearest(copies, start)
        for parent in upwards(start):
            if os.path.isfile(parent / header):  # noqa: PTH113, as a name may be too long
                return parent
            trees = self._shared_in(parent)
            # Below `src`, each program may have its own folder.
            copies = [it for it in trees if os.path.isfile(it / header)] or [  # noqa: PTH113
                it for tree in trees if tree.name != "src" for it in self._copies(header, tree)
            ]
            if copies:
                return _nearest(copies, start)
        return None

    def _copies(self, header: str, tree: Path) -> Iterator[Path]:
        parts = Path(header).parts
        for file in self._index(tree).get(Path(header).name, ()):
            if file.parts[-len(parts) :] == parts:
                yield Path(*file.parts[: -len(parts)])

    def _by_name(self, tree: Path) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for file in files_under(tree, None) if tree in self._named else files_under(tree):
            found[file.name].append(file)
        return found


def _shared_folders(parent: Path) -> list[Path]:
    named = (entry for entry in entries_of(parent) if _SHARED.fullmatch(entry.name))
    return [Path(entry.path) for entry in named if os.path.isdir(entry)]  # noqa: PTH112


def _nearest(folders: Sequence[Path], start: Path) -> Path | None:
    by_nearness = defaultdict(list)
    for folder in dict.fromkeys(folders):
        by_nearness[len(Path(os.path.commonpath([folder, start])).parts)].append(folder)
    nearest = by_nearness[max(by_nearness)]
    return nearest[0] if len(nearest) == 1 else None
