"""The user's kernel and the winner's source, to show side by side."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tilewright.records.layout import TargetFiles
from tilewright.records.results import SummaryRow
from tilewright.records.tables import read_provenance

MAX_CHARACTERS = 20_000


@dataclass(frozen=True)
class Listing:
    title: str
    text: str
    is_cut: bool


def listings(results: Path, row: SummaryRow) -> list[Listing]:
    """Those that the folder has: it may have been copied without `best/`."""
    found, files = [], TargetFiles(results, row.kernel, row.target)
    if (
        not row.outdated
        and files.ir.exists()
        and (text := read_provenance(files.ir).get("excerpt"))
    ):
        found.append(_listing("Your kernel", text))
    for path in sorted(files.best.glob("*/winner.json")):
        with suppress(OSError, ValueError, KeyError):  # The next run of its target mends it.
            winner = json.loads(path.read_bytes())
            if winner["device"] == row.device:
                source = path.with_name((winner["tuned"] or winner["general"])["file"])
                text = source.read_text(encoding="utf-8", errors="replace")
                found.append(_listing(source.relative_to(results).as_posix(), text))
    return found


def _listing(title: str, text: str) -> Listing:
    return Listing(title, text[:MAX_CHARACTERS], len(text) > MAX_CHARACTERS)
