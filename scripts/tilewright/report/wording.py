"""Numbers and outcomes in words, the same on the page and in the terminal."""

import json
import keyword
from math import isfinite

from tilewright.records.results import SummaryRow
from tilewright.report.headline import Comparison

MISSING = "\N{EN DASH}"
TIMES = "\N{MULTIPLICATION SIGN}"

CAUSES = {
    "compile_error": "did not compile",
    "wrong": "gave a wrong result",
    "crash": "crashed",
    "timeout": "ran out of time",
    "skipped": "skipped before running",
}


def number(value: float | None) -> str:
    """Three significant digits, or the whole part where that is longer."""
    if value is None or not isfinite(value):
        return MISSING
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:,.{max(0, 2 - exponent)}f}"


def milliseconds(value: float | None) -> str:
    return MISSING if number(value) == MISSING else f"{number(value)} ms"


def percent(fraction: float | None) -> str:
    if fraction is None or not isfinite(fraction):
        return MISSING
    return f"{100 * fraction:.3g}%" if fraction < 9 else f"{fraction:,.0%}"


def count(value: int) -> str:
    for word, size in (("trillion", 10**12), ("billion", 10**9), ("million", 10**6)):
        if value >= size:
            return f"{number(value / size)} {word}"
    return f"{value:,}"


def byte_count(value: int | None) -> str:
    if value is None:
        return MISSING
    for unit, size in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if value >= size:
            return f"{round(value / size, 1):g} {unit}"
    return f"{value} B"


def share(fraction: float) -> str:
    """Of a limit, which is not known to a finer degree."""
    return f"{fraction:.0%}" if fraction >= 0.01 else f"{100 * fraction:.1g}%"


def ratio(value: float) -> str:
    return number(value) + TIMES


def interval(comparison: Comparison) -> str:
    return f"{number(comparison.low)} to {number(comparison.high)}"


def python_call(results: str, row: SummaryRow) -> list[str]:
    """Two lines that load and call the winner. `results` is Python code."""
    kernel, target = (json.dumps(text, ensure_ascii=False) for text in (row.kernel, row.target))
    names = [f"{name}_" if keyword.iskeyword(name) else name for name in row.arguments]
    return [
        f"kernel = tilewright.load({results}, {kernel}, target={target})",
        f"kernel({', '.join(names)})",
    ]
