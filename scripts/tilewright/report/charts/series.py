"""The data behind each figure, as rows that are stored beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf, nan

import pandas as pd

from tilewright.report.charts.axes import LogAxis
from tilewright.report.findings import Finding
from tilewright.report.headline import leading, share_of_limit

_TIMES = ["ms", "low_ms", "high_ms"]


@dataclass(frozen=True)
class Speedup:
    kernel: str
    target: str
    device: str
    speedup: float
    speedup_low: float
    speedup_high: float
    over: str  # what the speed-up is over
    ms: float
    share: float | None  # of the limit
    noisy: bool


@dataclass(frozen=True)
class SearchStep:
    """A variant that did not pass has no time."""

    kernel: str
    target: str
    device: str
    number: int  # from 1
    variant: str
    status: str
    predicted: bool  # whether the times are the model's
    ms: float | None
    low_ms: float | None  # the quartiles, where measured
    high_ms: float | None
    best_ms: float | None  # so far


def speedups(findings: Sequence[Finding]) -> Iterator[Speedup]:
    """Measured ones only."""
    for row in (finding.row for finding in findings):
        if (other := leading(row)) and row.best_ms:
            gain = other.speedup, other.low, other.high, other.name
            own = row.best_ms, share_of_limit(row), bool(row.noise)
            yield Speedup(row.kernel, row.target, row.device, *gain, *own)


def search(finding: Finding) -> pd.DataFrame:
    """Columns of `SearchStep`. Empty if no variant has a time that a logarithmic axis can show."""
    trials = finding.measurements
    rows = ((t.variant, t.status, finding.time_of(t), t.low_ms, t.high_ms) for t in trials)
    steps = pd.DataFrame(rows, columns=["variant", "status", *_TIMES], dtype=object)
    times = steps[_TIMES].astype(float).replace(0, nan)
    times = times[times.ms.between(0, inf, inclusive="neither")]
    steps[_TIMES] = times.fillna({"low_ms": times.ms, "high_ms": times.ms})
    steps = steps.assign(number=steps.index + 1, best_ms=steps.ms.cummin().ffill())
    return steps[:0] if times.empty else steps


def search_steps(findings: Sequence[Finding], predicted: bool) -> Iterator[SearchStep]:
    for finding in (finding for finding in findings if finding.is_timed != predicted):
        row, steps = finding.row, search(finding).replace(nan, None)
        for variant, status, ms, low, high, number, best in steps.itertuples(index=False):
            step = number, variant, status, predicted, ms, low, high, best
            yield SearchStep(row.kernel, row.target, row.device, *step)


def time_axis(steps: pd.DataFrame) -> LogAxis:
    return LogAxis.around(steps[_TIMES].min().min(), steps[_TIMES].max().max())
