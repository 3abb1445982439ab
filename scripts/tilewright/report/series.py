"""The data behind each figure, as rows that are stored beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from tilewright.report.axes import LogAxis
from tilewright.report.findings import Finding


@dataclass(frozen=True)
class Speedup:
    kernel: str
    target: str
    device: str
    speedup: float
    speedup_low: float
    speedup_high: float


@dataclass(frozen=True)
class Try:
    """One step of a search. A variant that did not pass has no time."""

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


def speedups(findings: Sequence[Finding]) -> list[Speedup]:
    """Measured ones only."""
    found = []
    for row in (finding.row for finding in findings):
        if row.status == "measured" and row.speedup:
            interval = row.speedup_low or row.speedup, row.speedup_high or row.speedup
            found.append(Speedup(row.kernel, row.target, row.device, row.speedup, *interval))
    return found


def search(finding: Finding) -> list[Try]:
    """Empty if no variant has a time that a logarithmic axis can show."""
    row, tries, best = finding.row, [], None
    for number, trial in enumerate(finding.measurements, start=1):
        ms = finding.time_of(trial)
        if ms is None or not 0 < ms < inf:
            ms = None
        elif best is None or ms < best:
            best = ms
        tries.append(
            Try(
                kernel=row.kernel,
                target=row.target,
                device=row.device,
                number=number,
                variant=trial.variant,
                status=trial.status,
                predicted=not finding.is_timed,
                ms=ms,
                low_ms=ms and (trial.low_ms or ms),
                high_ms=ms and (trial.high_ms or ms),
                best_ms=best,
            )
        )
    return tries if best else []


def time_axis(tries: Sequence[Try]) -> LogAxis:
    times = [ms for step in tries for ms in (step.low_ms, step.ms, step.high_ms) if ms]
    return LogAxis.around(*times)
