"""PYTHONPATH=benchmarks python -m roofline OUT [--only KERNEL] [--budget N]"""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import typer
import yaml
from printing import print_table
from tilewright.backends.cpu.target import probe_cpu
from tilewright.records.files import write_text
from tilewright.records.layout import summary_path
from tilewright.records.results import SummaryRow
from tilewright.records.tables import read_table, write_table
from tilewright.workers.cores import granted_cores

from roofline.cases import STREAMING, cases_for
from roofline.rows import UnderRoof


def main(out: Path, only: list[str] | None = None, budget: int = 8) -> None:
    """Tunes each case, and writes roofline.parquet from what the report would say of it."""
    cases, results = cases_for(probe_cpu(granted_cores())), out / "tuned"
    config = {"targets": ["cpu"], "budget": budget, "kernels": cases}
    write_text(out / "config.yaml", yaml.safe_dump(config, sort_keys=False))
    command = [sys.executable, "-m", "tilewright", "run", out / "config.yaml", "--results", results]
    subprocess.run([*map(str, command), *(f"--only={name}" for name in only or ())], check=True)
    rows = [
        _under_roof(row, cases[row.kernel]["entry"] in STREAMING)
        for row in read_table(summary_path(results), SummaryRow)
    ]
    write_table(out / "roofline.parquet", UnderRoof, rows, {"budget": budget})
    formats = {"Kernel": "{kernel}", "Level": "{level}", "Bytes": "{working_set_bytes:,}"}
    formats |= {"Limit": "{limit}", "ms": "{ms:.3g}", "Least ms": "{least_ms:.3g}"}
    print_table(pd.DataFrame(rows), formats | {"Share": "{share:.0%}"})


def _under_roof(row: SummaryRow, is_streaming: bool) -> UnderRoof:
    if not ((roof := row.roofline) and row.best_ms):
        sys.exit(f"error: {row.kernel} has no roofline")
    figures = row.best_ms, roof.least_ms, roof.least_ms / row.best_ms
    return UnderRoof(
        row.kernel, roof.level, roof.working_set_bytes, roof.limit, *figures, is_streaming
    )


if __name__ == "__main__":
    typer.run(main)
