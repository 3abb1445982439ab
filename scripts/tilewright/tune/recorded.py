"""Reads a recorded search space: a Kernel Tuner cache, a T4 file, or our measurements.parquet."""

import gzip
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

from tilewright.diagnostics import ConfigError

MAX_BYTES = 1 << 30  # of JSON, unpacked


@dataclass(frozen=True)
class Point:
    choices: Mapping[str, Any]
    ms: float | None  # None where it failed
    predicted_ms: float | None = None


def read_space(path: Path) -> list[Point]:
    points = _from_results(path) if path.suffix == ".parquet" else _from_json(path)
    if all(point.ms is None for point in points):
        raise ConfigError(f"{path} holds no measured time")
    return points


def _from_results(path: Path) -> list[Point]:
    from tilewright.records.measurements import Measurement
    from tilewright.records.results import VariantRow
    from tilewright.records.tables import read_table

    beside = path.with_name
    timed = read_table(beside("measurements.parquet"), Measurement)
    devices = {row.device for row in timed if row.median_ms is not None}
    if len(devices) > 1:
        raise ConfigError(f"{path} has times from several devices: {', '.join(sorted(devices))}")
    times = {row.variant: row.median_ms for row in timed if row.device in devices}
    variants = read_table(beside("variants.parquet"), VariantRow)
    return [
        Point(row.choices, times[row.variant], row.predicted_ms)
        for row in variants
        if row.variant in times
    ]


def _from_json(path: Path) -> list[Point]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ConfigError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB")
        content = json.loads(data)
    except (OSError, EOFError, ValueError, RecursionError, zlib.error) as error:
        raise ConfigError(f"{path} can't be read as JSON: {error}") from None
    try:
        return _from_cache(content) if "cache" in content else list(map(_t4, content["results"]))
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else str(error)
        raise ConfigError(f"{path} is not a Kernel Tuner cache or a T4 file: {cause}") from None


def _from_cache(content: Any) -> list[Point]:
    names = content["tune_params_keys"]
    return [
        _point({name: entry[name] for name in names}, entry.get("time"))
        for entry in content["cache"].values()
    ]


def _t4(result: Any) -> Point:
    measured = {item["name"]: item["value"] for item in result.get("measurements", [])}
    valid = result["invalidity"] == "correct"
    return _point(result["configuration"], measured.get("time") if valid else None)


def _point(choices: Mapping[str, Any], time: Any) -> Point:
    """A failure is recorded as text in place of its time."""
    plain = {key: v if isinstance(v, int | float | str) else str(v) for key, v in choices.items()}
    return Point(plain, time if isinstance(time, int | float) and 0 < time < inf else None)
