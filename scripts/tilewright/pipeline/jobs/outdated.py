"""Which results are out of date, and the summary's rows that say so."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tilewright.export.staleness import change_in
from tilewright.launcher.manifest import Damaged, read_manifest
from tilewright.pipeline.jobs.outcomes import DeviceOutcome
from tilewright.records.layout import TargetFiles
from tilewright.records.ledger import Ledger
from tilewright.records.results import SummaryRow

_NO_WINNER = "its winner in best/ is missing or damaged"
_LEFT_BEHIND = "the kernel or its config has changed, and only another device was tuned since"


def causes_of(
    files: TargetFiles, outcomes: Iterable[DeviceOutcome], other_change: str = ""
) -> dict[str, str]:
    """Why each device's result is out of date. Those that are not are left out."""
    devices = [outcome.row.device for outcome in outcomes if not outcome.has_failed]
    if not devices:
        return {}
    try:
        current = {winner.device for winner in read_manifest(files.best).winners}
        change = _NO_WINNER if Ledger(files.best).is_spoilt() else change_in(files) or other_change
    except Damaged:
        return dict.fromkeys(devices, _NO_WINNER)
    causes = {device: change if device in current else _LEFT_BEHIND for device in devices}
    return {device: cause for device, cause in causes.items() if cause}


def summary_rows(outcomes: Sequence[DeviceOutcome], causes: Mapping[str, str]) -> list[SummaryRow]:
    """One for each device. A failure's row tells of the earlier winner that it hides."""
    rows: dict[str, SummaryRow] = {}
    for row in (outcome.row for outcome in outcomes):
        cause = causes.get(row.device, "")
        if row.status != "failed":
            message = f"{_notice(cause)}{row.message}".strip()
            rows[row.device] = replace(row, message=message, outdated=cause)
        elif earlier := rows.get(row.device):
            message = f"{row.message}\n{_notice(cause)}{_kept(earlier)}"
            rows[row.device] = replace(row, message=message, outdated=cause)
        else:
            rows[row.device] = row
    return list(rows.values())


def unmarked(row: SummaryRow) -> SummaryRow:
    message = row.message.removeprefix(_notice(row.outdated).strip()).strip()
    return replace(row, message=message, outdated="")


def _notice(cause: str) -> str:
    return f"Out of date: {cause}. " if cause else ""


def _kept(row: SummaryRow) -> str:
    times = f", {row.best_ms:.4g} ms against {row.baseline_ms:.4g} ms" if row.best_ms else ""
    return f"The earlier winner ({row.variant}{times}) and its measurements are kept."
