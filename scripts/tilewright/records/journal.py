"""Rows appended one by one as JSON lines, so that a killed job keeps what it finished."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

from tilewright.records.rows import Row, from_plain, to_plain


@dataclass(frozen=True)
class Journal(Generic[Row]):
    """A folder with a file for each writer, as appends from several nodes may not interleave."""

    folder: Path
    row_type: type[Row]

    def append(self, writer: str, row: Row) -> None:
        self.extend(writer, [row])

    def extend(self, writer: str, rows: Iterable[Row]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / f"{writer}.jsonl").open("a", encoding="utf-8") as file:
            # The leading newline parts a row from one that a kill or a full disk tore.
            file.writelines(f"\n{json.dumps(to_plain(row))}" for row in rows)
            file.flush()
            os.fsync(file.fileno())

    def read(self, writers: str = "*") -> list[Row]:
        """Every whole row of the writers that match, by their name and then as written."""
        rows = []
        for path in sorted(self.folder.glob(f"{writers}.jsonl")):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):
                    rows.append(from_plain(self.row_type, json.loads(line)))
        return rows
