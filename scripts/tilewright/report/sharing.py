"""The report's part on kernels that share a device, and its figure."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle, groupby
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from tilewright.backends import divisible_class
from tilewright.records.layout import TargetFiles
from tilewright.records.sharing import (
    OUT_OF_DATE,
    MemberRow,
    ShareRow,
    arrangements_path,
    ladder_path,
    outdated_kernels,
)
from tilewright.records.tables import read_table, table_state
from tilewright.report.charts.paper import COLUMN_INCHES, SERIES, data_url, figure_files, shorten


@dataclass(frozen=True)
class Throughput:
    """A kernel's best on a share, relative to its solo winner on the whole device."""

    kernel: str
    target: str
    share: int
    best: float
    solo_winner: float
    predicted: bool


@dataclass(frozen=True)
class SharedGroup:
    name: str
    target: str
    arrangements: list[list[MemberRow]]
    figure: str | None  # a data URL
    figure_files: Mapping[str, bytes]

    @property
    def chosen(self) -> MemberRow:
        return next(one[0] for one in self.arrangements if one[0].chosen)


def shared_groups(results: Path) -> list[SharedGroup]:
    """A plan whose kernels have changed since is left out."""
    groups: list[SharedGroup] = []
    for plan in sorted(results.glob("sharing/*/plan.parquet")):
        if table_state(plan) == "foreign":
            continue
        name = plan.parent.name
        current = [r for r in read_table(plan, MemberRow) if not r.message.startswith(OUT_OF_DATE)]
        for target in dict.fromkeys(row.target for row in current):
            path = arrangements_path(results, name, target)
            if not path.exists() or outdated_kernels(results, name, target):
                continue
            rows = read_table(path, MemberRow)
            arrangements = [list(own) for _, own in groupby(rows, lambda row: row.arrangement)]
            kernels = dict.fromkeys(row.kernel for row in rows if row.status != "failed")
            points = [p for k in kernels for p in _throughputs(TargetFiles(results, k, target))]
            stem = f"sharing_{len(groups) + 1}"
            files = figure_files(stem, draw_throughputs, Throughput, points)
            groups.append(SharedGroup(name, target, arrangements, data_url(files, stem), files))
    return groups


def _throughputs(files: TargetFiles) -> list[Throughput]:
    if not ladder_path(files).exists():
        return []
    rows = [row for row in read_table(ladder_path(files), ShareRow) if row.tuned_share]
    solo = {row.share: row.ms for row in rows if row.is_solo_winner and row.ms}
    alone, predicted = solo[max(solo)], rows[0].median_ms is None
    best = {share: min(row.ms for row in rows if row.share == share and row.ms) for share in solo}
    return [
        Throughput(files.kernel, files.target, share, alone / best[share], alone / ms, predicted)
        for share, ms in solo.items()
    ]


def draw_throughputs(rows: pd.DataFrame) -> Figure:
    figure = Figure((COLUMN_INCHES, 2.6), layout="constrained")
    axes, first = figure.subplots(), rows.iloc[0]
    lines = []
    for (_, own), (colour, marker) in zip(rows.groupby("kernel", sort=False), cycle(SERIES)):
        style, fill = ("--", "none") if first.predicted else ("-", colour)
        axes.plot(own.share, own.solo_winner, ":", color=colour, lw=0.8)
        lines += axes.plot(own.share, own.best, marker + style, color=colour, mfc=fill, ms=3)
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.locator_params(axis="x", integer=True)
    axes.set_xlabel(f"Share ({divisible_class(first.target).unit_name}s)")
    axes.set_ylabel(f"{'Predicted' if first.predicted else 'Measured'} throughput")
    labels = [shorten(kernel, 20) for kernel in rows.kernel.unique()]
    figure.legend(lines, labels, loc="outside upper left", ncols=3)
    return figure
