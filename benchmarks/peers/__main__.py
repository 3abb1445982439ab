"""PYTHONPATH=benchmarks python -m peers SUITE RESULTS OUT [OPTIONS]"""

import os
import sys
import time
from pathlib import Path
from typing import Annotated

import typer
from figures.saving import write_figure
from tilewright.config.load import load_config
from tilewright.diagnostics import UserError
from tilewright.records.tables import read_table, write_table
from tilewright.workers.cores import allowed_cores, granted_cores

from peers.figure import draw_times
from peers.rows import TUNED, Timing
from peers.table import print_comparison
from peers.timing import time_contenders
from peers.workload import Workload


def main(
    suite: Path,
    results: Path,
    out: Path,
    only: Annotated[list[str] | None, typer.Option(help="A kernel, in place of all.")] = None,
    pocl: Annotated[Path | None, typer.Option(help="Its prefix.")] = None,
    cores: int | None = None,
    resume: Annotated[bool, typer.Option(help="Keep the kernels that were timed.")] = False,
) -> None:
    """Times the winners in RESULTS beside their peers. Writes times.parquet and its figure."""
    # These make OpenBLAS run the kernels and block sizes of another processor.
    for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(setting, None)
    cores, timings = _confine(cores or granted_cores()), []
    for name in only or load_config(suite / "config.yaml").kernels:
        part, start = out / "kernels" / f"{name}.parquet", time.monotonic()
        rows = read_table(part, Timing) if resume and part.exists() else []
        if not rows or _without_winner(rows) or any(row.status == "failed" for row in rows):
            rows = list(time_contenders(Workload.of(suite, name), results, pocl, cores))
            write_table(part, Timing, rows, {})
            print(f"Timed {name} in {time.monotonic() - start:.1f} s.", flush=True)
        timings += rows
    write_figure(out / "times", draw_times, timings, {"cores": cores})
    print_comparison(timings)
    print(f"The table and the figure are in {out}.")
    if failed := _without_winner(timings):
        sys.exit(f"error: no right winner for {', '.join(failed)}")


def _without_winner(timings: list[Timing]) -> list[str]:
    return sorted({row.kernel for row in timings if row.contender == TUNED and not row.ms})


def _confine(cores: int) -> int:
    """Every contender inherits the same cores, whatever it makes of a count of threads."""
    chosen = allowed_cores()[: min(cores, granted_cores())]
    os.sched_setaffinity(0, chosen)
    return len(chosen)


if __name__ == "__main__":
    try:
        typer.run(main)
    except UserError as error:
        sys.exit(f"error: {error}")
