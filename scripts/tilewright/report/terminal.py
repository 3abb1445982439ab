"""The table that ends a run."""

import json
import re
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from tilewright.records.layout import summary_path
from tilewright.records.results import SummaryRow
from tilewright.records.tables import read_table
from tilewright.report import headline, wording

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_OURS = "ours"
_STYLES = {"measured": "", "predicted": "yellow", "failed": "red"}


def print_summary(results: Path) -> None:
    rows = read_table(summary_path(results), SummaryRow)
    console = Console(highlight=False)
    console.print(_table(rows))
    for line in _notes(results, rows):
        console.print(_text(line), soft_wrap=True)


def _table(rows: list[SummaryRow]) -> Table:
    names = [Column(title, overflow="fold") for title in ("kernel", "target", "status")]
    titles = "ms", "of limit", "speed-up", "95% interval"
    figures = [Column(title, justify="right", overflow="fold") for title in titles]
    over = Column("over", overflow="fold")
    table = Table(*names, *figures, over, box=box.SIMPLE_HEAD, padding=0)
    for row in rows:
        several = sum((r.kernel, r.target) == (row.kernel, row.target) for r in rows) > 1
        target = f"{row.target} on {row.device}" if several else row.target
        status = "out of date" if row.outdated and row.status != "failed" else row.status
        cells = row.kernel, target, status, *_figures(row)
        table.add_row(*map(_text, cells), style=_STYLES[row.status])
    return table


def _figures(row: SummaryRow) -> list[str]:
    if row.status == "predicted":
        ms = f"~{wording.number(row.predicted_ms)}" if row.predicted_ms else ""
        return [ms, "", "", "not measured"]
    if not (other := headline.leading(row)):
        return []
    share = headline.share_of_limit(row)
    own = [
        wording.number(row.best_ms) + "*" * bool(row.noise),
        wording.share(share) if share else "",
    ]
    is_kept = headline.baseline_won(row) and not row.against_ms
    spread = "baseline kept" if is_kept else wording.interval(other)
    return [*own, f"{wording.number(other.speedup)}x", spread, _over(row)]


def _over(row: SummaryRow) -> str:
    if row.against_ms:
        return "against"
    return _OURS if headline.baseline_is_ours(row) else "yours"


def _notes(results: Path, rows: list[SummaryRow]) -> list[str]:
    def devices(status: str) -> str:
        return ", ".join(dict.fromkeys(row.device for row in rows if row.status == status))

    notes = []
    if measured := devices("measured"):
        notes.append(f"Measured on {measured}.")
    if any(row.status == "measured" and _over(row) == _OURS for row in rows):
        notes.append(
            "A speed-up over `ours` is over Tilewright's own untuned code. To compare with what "
            "you would otherwise run, give that as `against`."
        )
    notes += dict.fromkeys(
        f"{row.kernel} is set against {row.against}, which takes {wording.milliseconds(ms)}."
        for row in rows
        if (ms := row.against_ms)
    )
    noisy = ((row.kernel, row.noise) for row in rows if row.noise and row.status == "measured")
    notes += dict.fromkeys(f"* {kernel} is noisy: {why}" for kernel, why in noisy)
    if predicted := devices("predicted"):
        notes.append(f"~ marks a prediction for {predicted}, checked on the host but never timed.")
    failed: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        if row.status == "failed":
            failed.setdefault((row.kernel, row.message), []).append(row.target)
    notes += [f"{name} failed on {', '.join(on)}: {why}" for (name, why), on in failed.items()]
    notes += dict.fromkeys(
        f"{row.kernel} on {row.target} is out of date: {row.outdated}"
        for row in rows
        if row.outdated and row.status != "failed"
    )
    notes.append(f"Report: {results / 'report.html'}")
    if finished := [row for row in rows if row.status != "failed" and not row.outdated]:
        example = min(finished, key=lambda row: row.status != "measured")
        notes.append(f"Use:    {wording.python_call(json.dumps(str(results)), example)[0]}")
    return notes


def _text(text: str) -> Text:
    """Neither rich's markup nor a terminal's escape codes take effect in a user's text."""
    return Text(_CONTROLS.sub("?", text))
