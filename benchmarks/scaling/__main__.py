"""Runs `tilewright run` as a user would, and accounts for its time."""

import shutil
import subprocess
import sys
import time
from math import ceil
from pathlib import Path

import pandas as pd
import typer
import yaml
from printing import print_table
from tilewright.records.files import write_text
from tilewright.records.layout import TargetFiles
from tilewright.records.measurements import Measurement
from tilewright.records.tables import read_table, write_table
from tilewright.workers.cores import granted_cores

from scaling.rows import DryRun, Part

app = typer.Typer(pretty_exceptions_enable=False)

_CONFIG = Path(__file__).with_name("config.yaml")
_SETTINGS_PER_STRIDE = 800
_SECONDS = ["emit_s", "compile_s", "check_s", "timing_s", "elapsed_s"]


@app.command()
def sweep(out: Path, kernel: str = "product", variants: int = 2000, space: int = 4000) -> None:
    """Tunes from an empty results folder, with the default strategy. Writes sweep.parquet."""
    results, cores = out / "sweep", granted_cores()
    wall, _ = _timed_run(results, space, variants, "--only", kernel)
    rows = read_table(TargetFiles(results, kernel, "cpu").measurements, Measurement)
    timed = sum(row.timing_s is not None for row in rows)
    parts = _account(rows, wall, cores)
    facts = {"kernel": kernel, "variants": len(rows), "timed": timed, "cores": cores}
    write_table(out / "sweep.parquet", Part, parts, facts)
    print(f"{len(rows)} variants, {timed} of them built and timed, {cores} cores, {wall:.1f} s")
    formats = {"Part": "{name}", "Seconds": "{seconds:.1f}", "Of the whole": "{fraction:.1%}"}
    print_table(pd.DataFrame(parts), formats)
    overhead = sum(part.fraction for part in parts if part.is_overhead)
    print(f"Everything but compiling, checking and running: {overhead:.1%}")
    if len(rows) != variants:
        sys.exit(f"error: {variants} variants were asked for")


@app.command()
def dry_run(out: Path, variants: int = 100_000) -> None:
    """On this machine, and through the Slurm profile. Writes dry-run.parquet."""
    rows = []
    for where, arguments in {
        "this machine": ["--"],
        "Slurm, 16 jobs at once": ["--profile", "slurm", "--"],
        "Slurm, 200 jobs at once": ["--profile", "slurm", "--", "--jobs", "200"],
    }.items():
        command = "--only", "smooth", *arguments, "--dry-run"
        seconds, log = _timed_run(out / "dry", variants, variants, *command)
        jobs = next(line for line in log.splitlines() if line.startswith("total")).split()[1]
        rows.append(DryRun(where, variants, int(jobs), seconds))
    write_table(out / "dry-run.parquet", DryRun, rows, {})
    formats = {"Where": "{where}", "Variants": "{variants}", "Jobs": "{jobs}"}
    print_table(pd.DataFrame(rows), formats | {"Seconds": "{seconds:.1f}"})


def _timed_run(results: Path, space: int, budget: int, *arguments: str) -> tuple[float, str]:
    shutil.rmtree(results, ignore_errors=True)
    config, path = yaml.safe_load(_CONFIG.read_text()), results.with_suffix(".yaml")
    for entry in config["kernels"].values():
        entry["source"] = str(_CONFIG.with_name(entry["source"]).absolute())
    config["kernels"]["smooth"]["scalars"]["STRIDES"] = ceil(space / _SETTINGS_PER_STRIDE)
    write_text(path, yaml.safe_dump(config | {"budget": budget}, sort_keys=False))
    command = [sys.executable, "-m", "tilewright", "run", str(path), "--results", str(results)]
    start = time.monotonic()
    done = subprocess.run([*command, *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.monotonic() - start, done.stdout + done.stderr


def _account(rows: list[Measurement], wall: float, cores: int) -> list[Part]:
    """A core that idles while another compiles is overhead. So are the original and the finals."""
    spent = pd.DataFrame(rows)[_SECONDS].astype(float).sum()
    work = {
        "compiling: parsing a setting, and emitting it": spent.emit_s / cores,
        "compiling: the C++ compiler": spent.compile_s / cores,
        "checking": spent.check_s,
        "running": spent.timing_s,
    }
    overhead = {
        "in timing jobs: starts, baselines, the journal, idle cores": spent.elapsed_s
        - sum(work.values()),
        "Snakemake, planning, the search, finals and report": wall - spent.elapsed_s,
    }
    return [
        Part(name, seconds, seconds / wall, name in overhead)
        for name, seconds in (work | overhead).items()
    ]


if __name__ == "__main__":
    app()
