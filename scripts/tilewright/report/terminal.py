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
from tilewright.report import wording

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_STYLES = {"measured": "", "predicted": "yellow", "failed": "red"}


def print_summary(results: Path) -> None:
    rows = read_table(summary_path(results), SummaryRow)
    console = Console(highlight=False)
    console.print(_table(rows))
    for line in _notes(results, rows):
        console.print(_text(line), soft_wrap=True)


def _table(rows: list[SummaryRow]) -> Table:
    names = [Column(title, overflow="fold") for title in ("kernel", "target", "status")]
    titles = "baseline ms", "best ms", "speed-up", "95% interval"
    figures = [Column(title, justify="right", overflow="fold") for title in titles]
    table = Table(*names, *figures, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    for row in rows:
        several = sum((r.kernel, r.target) == (row.kernel, row.target) for r in rows) > 1
        target = f"{row.target} on {row.device}" if several else row.target
        status = "out of date" if row.outdated and row.status != "failed" else row.status
        cells = row.kernel, target, status, *_figures(row)
        table.add_row(*map(_text, cells), style=_STYLES[row.status])
    return table


def _figures(row: SummaryRow) -> list[str]:
    if row.status == "predicted":
        times = row.predicted_baseline_ms, row.predicted_ms
        return [*(f"~{wording.number(ms)}" if ms else "" for ms in times), "", "not measured"]
    if row.status == "failed":
        return []
    spread = "baseline kept" if wording.baseline_won(row) else wording.interval(row)
    speedup = f"{wording.number(row.speedup)}x"
    return [wording.number(row.baseline_ms), wording.number(row.best_ms), speedup, spread]


def _notes(results: Path, rows: list[SummaryRow]) -> list[str]:
    def devices(status: str) -> str:
        return ", ".join(dict.fromkeys(row.device for row in rows if row.status == status))

    notes = []
    if measured := devices("measured"):
        notes.append(f"Measured on {measured}.")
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
