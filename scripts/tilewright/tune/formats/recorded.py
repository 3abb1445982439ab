"""Reads a recorded search space: a Kernel Tuner cache, a T4 file, or our measurements.parquet."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from pathlib import Path
from statistics import fmean
from typing import Any

from tilewright.diagnostics import ConfigError
from tilewright.problem.expressions import nearest, number_in
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.tune.formats.truncated_json import read_json


@dataclass(frozen=True)
class Point:
    choices: Mapping[str, Any]
    ms: float | None  # None where it failed
    predicted_ms: float | None = None


def read_space(path: Path, device: str | None = None) -> list[Point]:
    runs = read_runs(path)
    return runs[only_device(path, list(runs), device)]


def read_runs(path: Path) -> dict[str, list[Point]]:
    """By device model, leaving out those with no measured time."""
    if path.suffix.lower() == ".parquet":
        runs = {
            device: [Point(row.choices, tried.median_ms, row.predicted_ms) for row, tried in pairs]
            for device, pairs in read_results(path).items()
        }
    else:
        runs = _from_json(path)
    return {device: run for device, run in runs.items() if any(point.ms for point in run)}


def read_results(path: Path) -> dict[str, list[tuple[VariantRow, Measurement]]]:
    """The variants that each device with times has tried, in the planner's order."""
    from tilewright.records.tables import read_table

    table = path.with_name("measurements.parquet") if path.name == "variants.parquet" else path
    try:
        timed = read_table(table, Measurement)
        variants = read_table(path.with_name("variants.parquet"), VariantRow)
    except TypeError:
        raise ConfigError(f"{path} is not a measurements.parquet: it lacks columns") from None
    rows = {(row.device, row.variant): row for row in timed}
    return {
        device: [
            (row, rows[device, row.variant]) for row in variants if (device, row.variant) in rows
        ]
        for device in sorted({row.device for row in timed if row.median_ms is not None})
    }


def only_device(path: Path, devices: list[str], wanted: str | None) -> str:
    """Times from different device models are never ranked together."""
    if not devices:
        raise ConfigError(f"{path} holds no measured time")
    if wanted is not None and wanted not in devices:
        raise ConfigError(f"{path} has no times from `{wanted}`", hint=nearest(wanted, devices))
    if wanted is None and len(devices) > 1:
        cause = f"{path} has times from several devices: {', '.join(devices)}"
        raise ConfigError(cause, hint="Pick one with --device.")
    return wanted or devices[0]


def _from_json(path: Path) -> dict[str, list[Point]]:
    content, is_whole = read_json(path)
    try:
        points = _from_cache(content) if "cache" in content else list(map(_t4, content["results"]))
        device = _device(content)
    except (KeyError, TypeError, AttributeError, OverflowError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else str(error)
        cause += "" if is_whole else ", and is cut short"
        raise ConfigError(f"{path} is not a Kernel Tuner cache or a T4 file: {cause}") from None
    if not is_whole:
        kept = f"only its first {len(points)} whole configuration(s) are read"
        print(f"warning: {path} is truncated or damaged: {kept}", file=sys.stderr)
    return {device: points}


def _device(content: Any) -> str:
    """T4 leaves open where it is named. These are the places of Tilewright and Kernel Tuner."""
    found = content.get("metadata")
    for key in ("environment", "device_query", "device", "name"):
        found = found.get(key, found) if isinstance(found, dict) else found
    return str(content.get("device_name", found if isinstance(found, str) else ""))


def _from_cache(content: Any) -> list[Point]:
    names = content["tune_params_keys"]
    return [
        _point({name: entry[name] for name in names}, entry.get("time"))
        for entry in content["cache"].values()
    ]


def _t4(result: Any) -> Point:
    time = None
    if result["invalidity"] == "correct":
        time = {item["name"]: item["value"] for item in result.get("measurements", [])}.get("time")
        runs = time if isinstance(time, list) else result.get("times", {}).get("runtimes")
        if runs and not isinstance(time, int | float):
            time = fmean(runs)
    return _point(result["configuration"], time)


def _point(choices: Mapping[str, Any], time: Any) -> Point:
    """A failure is recorded as text in place of its time."""
    time = number_in(time) if isinstance(time, str) else time
    plain = {key: v if isinstance(v, int | float | str) else str(v) for key, v in choices.items()}
    return Point(plain, float(time) if isinstance(time, int | float) and 0 < time < inf else None)
