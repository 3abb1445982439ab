"""What the page says about a suite of kernels or programs."""

from dataclasses import dataclass
from statistics import geometric_mean

import pandas as pd
from peers.comparison import compare
from peers.rows import PEERS, TITLES, Timing
from peers.table import notes_on
from tilewright.records.tables import read_table

from page.tables import Tables


@dataclass(frozen=True)
class Speedups:
    """Of a suite's winners at one set of sizes."""

    count: int  # that could be compared
    over_peer: float  # geometric means
    over_c: float
    losses: dict[str, float]  # against the fastest peer, the worst first


@dataclass(frozen=True)
class Suite:
    times: pd.DataFrame  # with the winner's `share` of its `limit` at the tuned sizes
    count: int
    peers: list[str]
    speedups: dict[str, Speedups]  # by sizes
    notes: list[str]  # on whatever was missing or wrong


def suite_of(run: Tables, name: str) -> Suite | None:
    if not (path := run.folder / name / "times.parquet").exists():
        return None
    rows = read_table(path, Timing)
    times = compare(pd.DataFrame(rows))
    compared = times.dropna(subset="over_peer").groupby("sizes", sort=False)
    present = {row.contender for row in rows if row.status != "missing"}
    return Suite(
        times.merge(_shares(run, name), "left", on=["kernel", "sizes"]),
        times.kernel.nunique(),
        [TITLES[peer] for peer in PEERS if peer in present],
        {str(sizes): _speedups(own) for sizes, own in compared},
        [note.splitlines()[0] for note in notes_on([r for r in rows if r.status != "ok"])],
    )


def _speedups(times: pd.DataFrame) -> Speedups:
    lost = times[times.over_peer.round(2) < 1].sort_values("over_peer")
    means = geometric_mean(times.over_peer), geometric_mean(times.over_c)
    return Speedups(len(times), *means, dict(zip(lost.kernel, lost.over_peer, strict=True)))


def _shares(run: Tables, name: str) -> pd.DataFrame:
    rows = [
        (row["kernel"], "tuned", roof["least_ms"] / row["best_ms"], roof["limit"])
        for row in run.read(f"tuned-{name}/summary.parquet").to_dict("records")
        if isinstance(roof := row["roofline"], dict) and roof.get("least_ms") and row["best_ms"]
    ]
    return pd.DataFrame(rows, columns=["kernel", "sizes", "share", "limit"])
