"""Writes measurements in T4, the results format that autotuners exchange."""

from pathlib import Path
from typing import Any

from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.tune.formats.recorded import only_device, read_results

_INVALIDITY = {
    "ok": "correct",
    "compile_error": "compile",
    "wrong": "correctness",
    "crash": "runtime",
    "timeout": "timeout",
    "skipped": "constraints",
}


def to_t4(measurements: Path, device: str | None = None) -> dict[str, Any]:
    """T4 has no place for a prediction, so a table with no measured time is refused."""
    runs = read_results(measurements)
    device = only_device(measurements, list(runs), device)
    return {
        "schema_version": "1.0.0",
        "metadata": {"timeunit": "milliseconds", "device": device},
        "results": [_result(*pair) for pair in runs[device]],
    }


def _result(variant: VariantRow, row: Measurement) -> dict[str, Any]:
    timed = [] if row.median_ms is None else [row.median_ms]
    compiled = {} if row.compile_s is None else {"compilation_time": 1000 * row.compile_s}
    return {
        "variant": variant.variant,
        "configuration": dict(variant.choices),
        "times": {"runtimes": timed, **compiled},
        "invalidity": _INVALIDITY[row.status],
        "correctness": int(row.status == "ok"),
        "measurements": [{"name": "time", "value": ms, "unit": "ms"} for ms in timed],
        "objectives": ["time"],
    }
