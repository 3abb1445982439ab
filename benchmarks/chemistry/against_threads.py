"""Compares the best warp-specialised variant with the best that gives each point one thread."""

import json
from dataclasses import dataclass
from pathlib import Path

from tilewright.records.layout import TargetFiles
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.records.tables import read_table
from tilewright.schedule.steps.points import ThreadPoints


@dataclass(frozen=True)
class WarpTimes:
    """The times are None where no GPU measured them."""

    quantity: str
    device: str
    per_point: str
    specialised: str | None
    per_point_ms: float | None
    specialised_ms: float | None
    speedup: float | None


def best_of_each_kind(results: Path, quantity: str, target: str) -> WarpTimes:
    files = TargetFiles(results, quantity, target)
    specialised = {
        row.variant
        for row in read_table(files.variants, VariantRow)
        if any(step["step"] != ThreadPoints.name() for step in json.loads(row.recipe)[1:2])
    }
    rows = [row for row in read_table(files.measurements, Measurement) if row.status == "ok"]
    rows.sort(key=lambda row: (row.median_ms is None, row.median_ms or row.predicted_ms))
    plain = next(row for row in rows if row.variant not in specialised)
    best = next((row for row in rows if row.variant in specialised), None)
    name, ms = (best.variant, best.median_ms) if best else (None, None)
    speedup = plain.median_ms / ms if plain.median_ms and ms else None
    return WarpTimes(quantity, plain.device, plain.variant, name, plain.median_ms, ms, speedup)
