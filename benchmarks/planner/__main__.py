"""PYTHONPATH=benchmarks python -m planner cpu|cuda|programs|planning OUT.parquet [--only NAME]"""

import sys
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from printing import print_table
from tilewright.diagnostics import ConfigError, UserError
from tilewright.records.tables import write_table
from tilewright.workers.cores import granted_cores

from planner.cases import CASES, program_cases
from planner.comparison import count_on_gpu, measure_on_cpu
from planner.planning import time_planning
from planner.programs import compare_on_programs
from planner.rows import Outcome, Planning, ProgramOutcome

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
    table = pd.DataFrame(rows)
    ilp = table[table.planner == "ilp"].groupby("case").ms.first()
    formats = {
        "Case": "{case}",
        "Planner": "{planner}",
        "ms": "{ms:.2f}",
        "95% interval": "{low_ms:.2f} to {high_ms:.2f}",
        "Over ilp": "{over_ilp:.2f}",
        "Rejected": "{rejected}",
        "Staged": "{staged}",
    }
    print_table(table.assign(over_ilp=table.ms / table.case.map(ilp)), formats)


@app.command()
def cuda(output: Path, only: Only = None, budget: Budget = BUDGET) -> None:
    """Counts what each planner's first variant would do on a GPU."""
    with tempfile.TemporaryDirectory() as cache:
        rows = [row for case in _cases(only) for row in count_on_gpu(case, budget, Path(cache))]
    write_table(output, Outcome, rows, {"budget": budget})
    formats = {
        "Case": "{case}",
        "Planner": "{planner}",
        "Sectors": "{sectors:.3g}",
        "Wavefronts": "{shared_wavefronts:.3g}",
        "Barriers": "{barriers:.3g}",
        "Predicted ms": "~{predicted_ms:.3g}",
        "Staged": "{staged}",
    }
    print_table(pd.DataFrame(rows), formats)


@app.command()
def programs(
    output: Path,
    only: Only = None,
    target: Annotated[str, typer.Option(help="`cpu`, or a GPU such as `cuda:sm_90`.")] = "cpu",
    measure: Annotated[bool, typer.Option(help="Also time the plans, on `cpu`.")] = True,
) -> None:
    """Compares each planner's first plan for programs. To measure, it needs an idle machine."""
    with tempfile.TemporaryDirectory() as scratch:
        specs = program_cases(Path(scratch))
        specs = {case: specs[case] for case in _cases(only, specs)}
        is_timed = measure and target == "cpu"
        rows = list(compare_on_programs(specs, target, is_timed, granted_cores(), Path(scratch)))
    write_table(output, ProgramOutcome, rows, {})
    table = pd.DataFrame(rows)
    ilp = table[table.planner == "ilp"].set_index("case")
    table["predicted_over"] = table.predicted_ms / table.case.map(ilp.predicted_ms)
    formats = {
        "Case": "{case}",
        "Planner": "{planner}",
        "Predicted ms": "~{predicted_ms:.3g}",
        "Predicted over ilp": "~{predicted_over:.2f}",
    }
    if is_timed:
        table["over_ilp"] = table.ms / table.case.map(ilp.ms)
        formats["Measured ms"] = "{ms:.1f} ({low_ms:.1f} to {high_ms:.1f})"
        formats["Measured over ilp"] = "{over_ilp:.2f}"
    print_table(table, formats | {"Groups": "{groups}"})


@app.command()
def planning(output: Path, only: Only = None) -> None:
    """Times the planner. `--only` takes a workload, a sample program, `nests` or `chain30`."""
    with tempfile.TemporaryDirectory() as scratch:
        rows = list(time_planning(only or (), granted_cores(), Path(scratch)))
    if not rows:
        raise ConfigError(f"there is no workload called {', '.join(only or ())}")
    write_table(output, Planning, rows, {})
    formats = {
        "Kernel": "{kernel}",
        "Target": "{target}",
        "Seconds": "{seconds:.2f}",
        "First plan": "{status}",
        "Optimal": "{proven} of {plans}",
        "Greedy over ilp": "~{greedy_over_ilp:.3f}",
    }
    print_table(pd.DataFrame(rows), formats)


def _cases(only: list[str] | None, known: Collection[str] = CASES) -> list[str]:
    if unknown := sorted(set(only or ()) - set(known)):
        raise ConfigError(f"there is no case {unknown[0]}; the cases are {', '.join(known)}")
    return only or list(known)


if __name__ == "__main__":
    try:
        app()
    except UserError as error:
        sys.exit(f"error: {error}")
