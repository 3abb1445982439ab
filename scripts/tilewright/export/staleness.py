"""Says whether a winner is out of date, and marks it so. It stays until a newer one replaces it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from tilewright.diagnostics import ConfigError
from tilewright.export.origin import ORIGIN, changes_since, read_origin, stored_origin
from tilewright.launcher.manifest import WINNER, Damaged, Winner, read_manifest, read_winner
from tilewright.records.layout import TargetFiles
from tilewright.records.ledger import Ledger

MARK = "OUT_OF_DATE.txt"  # in a device's folder; its first line is the cause

_REMEDY = "Run Tilewright again to replace it."
_ADVICE = f"This winner was tuned before that. {_REMEDY}"


def winners_in(best: Path) -> list[Winner]:
    """Also those that the manifest leaves out, as they were tuned for an earlier kernel."""
    winners = []
    for path in sorted(best.glob(f"*/{WINNER}")):
        with suppress(Damaged):  # It must not block a sound winner. A newer format does.
            winners.append(read_winner(path.parent))
    return winners


def lost_files(ledger: Ledger, winner: Winner) -> list[str]:
    """Those of its own that are gone or cut short."""
    own = (name for name in ledger.names if name.startswith(f"{winner.folder}/"))
    lost = (name for name in own if ledger.state(name) in ("absent", "damaged"))
    return [name for name in lost if not name.endswith(MARK)]


def change_in(files: TargetFiles) -> str:
    """What sets the manifest's winners apart from their sources. Empty if nothing is known to."""
    results = files.results.resolve()
    origin = read_origin(results, files.best)
    changes = changes_since(origin, results) if origin else None
    if changes is not None:
        return "; ".join(changes)
    marks = (files.best / winner.folder / MARK for winner in read_manifest(files.best).winners)
    causes = (mark.read_text("utf-8", "replace") for mark in marks if mark.exists())
    return next(causes, "").partition("\n")[0]


def refuse_outdated(files: TargetFiles) -> None:
    subject = f"the winner of `{files.kernel}` for `{files.target}`"
    read_manifest(files.best)  # A newer format is named before anything else.
    if change := change_in(files):
        raise ConfigError(f"{subject} is out of date: {change}", hint=_REMEDY)


def refuse_damaged(best: Path, winners: Iterable[Winner]) -> None:
    """For any folder that is laid out like `best/`."""
    ledger = Ledger(best)
    if ledger.is_torn:
        raise Damaged(f"{best} was not written to its end", hint=_REMEDY)
    if lost := [name for winner in winners for name in lost_files(ledger, winner)]:
        raise Damaged(f"{best / lost[0]} is missing or cut short", hint=_REMEDY)
    if (best / ORIGIN).exists() and not stored_origin(best):
        raise Damaged(f"{best / ORIGIN} can't be read", hint=_REMEDY)


def mark(best: Path, causes: Mapping[str, str]) -> None:
    """For those who take `best/` without `load`. `causes` has one for each outdated device."""
    ledger = Ledger(best)
    marks = {f"{winner.folder}/{MARK}": causes.get(winner.device) for winner in winners_in(best)}
    marks = {name: cause for name, cause in marks.items() if ledger.state(name) != "foreign"}
    if not ledger.is_torn:
        texts = {name: f"{cause}\n{_ADVICE}\n" for name, cause in marks.items() if cause}
        ledger.update(texts, drop=marks.keys() - texts.keys())
