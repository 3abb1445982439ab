"""PYTHONPATH=benchmarks python -m planner cpu|cuda|planning OUTPUT.parquet [--only NAME]..."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from printing import print_table
from tilewright.diagnostics import ConfigError, UserError
from tilewright.records.tables import write_table
from tilewright.workers.cores import granted_cores

from planner.cases import CASES
from planner.contest import count_on_gpu, measure_on_cpu
from planner.planning import time_planning
from planner.rows import Outcome, Planning

BUDGET = 4

app = typer.Typer(pretty_exceptions_enable=False)
Only = Annotated[list[str] | None, typer.Option(help="A case to run, in place of all.")]
Budget = Annotated[int, typer.Option(min=1, help="Variants for each planner and case.")]


@app.command()
def cpu(output: Path, only: Only = None, budget: Budget = BUDGET) -> None:
    """Times each planner's best variant. It needs an idle machine."""
    with tempfile.TemporaryDirectory() as cache:
        rows = [
            row
            for case in _cases(only)
            for row in measure_on_cpu(case, budget, granted_cores(), Path(cache))
        ]
    write_table(output, Outcome, rows, {"budget": budget})
    ilp = {row.case: row.ms or 0 for row in rows if row.planner == "ilp"}
    cells = [
        [
            *(row.case, row.planner, f"{row.ms:.2f}", f"{row.low_ms:.2f} to {row.high_ms:.2f}"),
            *(f"{(row.ms or 0) / ilp[row.case]:.2f}", str(row.rejected), row.staged),
        ]
        for row in rows
    ]
    print_table(["Case", "Planner", "ms", "95% interval", "Over ilp", "Rejected", "Staged"], cells)


@app.command()
def cuda(output: Path, only: Only = None, budget: Budget = BUDGET) -> None:
    """Counts what each planner's first variant would do on a GPU."""
    with tempfile.TemporaryDirectory() as cache:
        rows = [row for case in _cases(only) for row in count_on_gpu(case, budget, Path(cache))]
    write_table(output, Outcome, rows, {"budget": budget})
    cells = [
        [
            *(row.case, row.planner),
            *(f"{count:.3g}" for count in (row.sectors, row.shared_wavefronts, row.barriers)),
            *(f"~{row.predicted_ms:.3g}", row.staged),
        ]
        for row in rows
    ]
    print_table(
        ["Case", "Planner", "Sectors", "Wavefronts", "Barriers", "Predicted ms", "Staged"], cells
    )


@app.command()
def planning(output: Path, only: Only = None) -> None:
    """Times the planner. `--only` takes a workload's name, or `nests`."""
    with tempfile.TemporaryDirectory() as scratch:
        rows = list(time_planning(only or (), granted_cores(), Path(scratch)))
    if not rows:
        raise ConfigError(f"there is no workload called {', '.join(only or ())}")
    write_table(output, Planning, rows, {})
    cells = [
        [
            *(row.kernel, row.target, f"{row.seconds:.2f}", row.status),
            *(f"{row.proven} of {row.plans}", f"~{row.greedy_over_ilp:.3f}"),
        ]
        for row in rows
    ]
    print_table(["Kernel", "Target", "Seconds", "First plan", "Optimal", "Greedy over ilp"], cells)


def _cases(only: list[str] | None) -> list[str]:
    if unknown := sorted(set(only or ()) - CASES.keys()):
        raise ConfigError(f"there is no case {unknown[0]}; the cases are {', '.join(CASES)}")
    return only or list(CASES)


if __name__ == "__main__":
    try:
        app()
    except UserError as error:
        sys.exit(f"error: {error}")
