"""Lays out what a GPU benchmark measured as a results folder has it, kernel by kernel."""

from collections.abc import Sequence
from pathlib import Path

from tilewright.diagnostics import ConfigError
from tilewright.records.gpu_benchmark import BenchmarkFiles, PackedMeasurement
from tilewright.records.layout import TargetFiles
from tilewright.records.measurements import Measurement
from tilewright.records.results import VariantRow
from tilewright.records.rows import columns_of
from tilewright.records.tables import read_provenance, read_table, write_table
from tilewright.schedule.recipe import describe, from_json

_MARK = "unpacked"


def unpack(output: BenchmarkFiles, results: Path) -> list[Path]:
    """Gives each kernel's `measurements.parquet`. The tables of a run are never replaced."""
    if not output.table.is_file():
        raise ConfigError(f"{output.folder} is not the output of a GPU benchmark")
    try:
        rows = read_table(output.table, PackedMeasurement)
    except TypeError:
        raise ConfigError(f"{output.table} is not a GPU benchmark's: it lacks columns") from None
    provenance = read_provenance(output.table)
    provenance[_MARK] = True
    target = f"cuda:{provenance['machine']['architecture']}"
    kernels = [TargetFiles(results, name, target) for name in dict.fromkeys(r.kernel for r in rows)]
    for path in (path for files in kernels for path in (files.measurements, files.variants)):
        if path.exists() and _MARK not in read_provenance(path):
            raise ConfigError(f"{path} is from a run", hint="Give --results another folder.")
    for files in kernels:
        own = [row for row in rows if row.kernel == files.kernel]
        write_table(files.variants, VariantRow, _variants(own), provenance)
        write_table(files.measurements, Measurement, map(_measurement, own), provenance)
    return [files.measurements for files in kernels]


def _measurement(row: PackedMeasurement) -> Measurement:
    return Measurement(**{column: getattr(row, column) for column in columns_of(Measurement)})


def _variants(rows: Sequence[PackedMeasurement]) -> list[VariantRow]:
    return [
        VariantRow(
            variant=row.variant,
            plan=None,
            recipe=row.recipe,
            steps=tuple(describe(from_json(row.recipe))),
            choices=row.choices,
            predicted_ms=row.predicted_ms or 0.0,
        )
        for row in {row.variant: row for row in rows if row.recipe}.values()
    ]
