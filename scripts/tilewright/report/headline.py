"""What a measured result leads with, the same on the page, in the terminal and in the figures."""

from dataclasses import dataclass

from tilewright.backends import target_class
from tilewright.records.measurements import ORIGINAL_VARIANT
from tilewright.records.results import SummaryRow

YOUR_FUNCTION = "your own function"


@dataclass(frozen=True)
class Comparison:
    """The winner beside other code that was timed in the same rounds."""

    name: str
    ms: float
    speedup: float
    low: float  # its 95% interval
    high: float


def baseline_won(row: SummaryRow) -> bool:
    return row.variant == target_class(row.target).baseline


def baseline_is_ours(row: SummaryRow) -> bool:
    return row.subject == "mechanism" or target_class(row.target).baseline != ORIGINAL_VARIANT


def baseline_name(row: SummaryRow) -> str:
    if row.subject == "mechanism":
        return "Tilewright's untuned kernel"
    if baseline_is_ours(row):
        return "Tilewright's untuned translation"
    return f"your {row.subject} as written"


def with_baseline(row: SummaryRow) -> Comparison | None:
    if not (row.status == "measured" and row.baseline_ms and row.speedup):
        return None
    interval = row.speedup_low or row.speedup, row.speedup_high or row.speedup
    return Comparison(baseline_name(row), row.baseline_ms, row.speedup, *interval)


def with_own_function(row: SummaryRow) -> Comparison | None:
    if not (row.against_ms and (speedup := row.against_speedup)):
        return None
    interval = row.against_speedup_low or speedup, row.against_speedup_high or speedup
    return Comparison(YOUR_FUNCTION, row.against_ms, speedup, *interval)


def leading(row: SummaryRow) -> Comparison | None:
    return with_own_function(row) or with_baseline(row)


def share_of_limit(row: SummaryRow) -> float | None:
    least_ms = row.roofline.least_ms if row.roofline else 0
    return least_ms / row.best_ms if least_ms and row.best_ms else None
