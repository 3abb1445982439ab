"""Looks for a missing header elsewhere in the folders that are being inspected."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path


class Headers:
    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = [root for root in roots if root.is_dir()]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for file in dict.fromkeys(file for root in self._roots for file in root.rglob("*.*")):
            found[file.name].append(file)
        return found

    def folders_for(self, missing: Iterable[str], source: Path) -> list[Path]:
        """For each header, the folder of the copy nearest to `source`, unless two are as near."""
        return list(dict.fromkeys(filter(None, (self._folder(name, source) for name in missing))))

    def _folder(self, header: str, source: Path) -> Path | None:
        parts = Path(header).parts
        by_nearness = defaultdict(list)
        for file in self._by_name.get(Path(header).name, ()):
            if file.parts[-len(parts) :] == parts:
                shared = os.path.commonpath([file.absolute(), source.absolute()])
                by_nearness[len(shared)].append(Path(*file.parts[: -len(parts)]))
        nearest = by_nearness[max(by_nearness, default=0)]
        return nearest[0] if len(nearest) == 1 else None
