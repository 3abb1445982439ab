"""Measures the Python route, and the workflow's time against that of a released commit."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated, Any

import pandas as pd
import typer
from printing import print_table
from tilewright.records.layout import TargetFiles
from tilewright.records.tables import write_table
from tilewright.workers.cores import granted_cores
from tilewright.workers.worker import thread_settings

from dropin.launches import launches_in
from dropin.rows import Overhead, Picks, Sweep

app = typer.Typer(pretty_exceptions_enable=False)

_WORKLOADS = Path(__file__).parents[1] / "workloads" / "config.yaml"
Only = Annotated[list[str] | None, typer.Option(metavar="KERNEL")]


@app.command()
def picks(config: Path, winners: Path, out: Path, seconds: float = 20, only: Only = None) -> None:
    """WINNERS is the workflow's results folder for CONFIG. Writes picks.parquet."""
    rows, file = [], out / "launch.pickle"
    out.mkdir(parents=True, exist_ok=True)
    for name, launch in launches_in(config).items():
        if only and name not in only:
            continue
        shutil.rmtree(out / "cache", ignore_errors=True)
        launch.save(file)
        first = _timed(out, "call", file, "first")
        tuning = _timed(out, "tune", file, "tuned", seconds)
        found = _timed(out, "call", file, "tuned")
        winner, pick, tuned = _timed(out, "race", file, winners.resolve(), "first", "tuned")
        rows.append(Picks(name, first, winner / pick, tuning, winner / tuned, found))
        print(rows[-1], file=sys.stderr)
    write_table(out / "picks.parquet", Picks, rows, {"seconds": seconds})
    formats = {"Kernel": "{kernel}", "First call, s": "{first_call_s:.2f}"}
    formats |= {"First pick": "{first_pick_speed:.2f}", "Tuning, s": "{tune_s:.1f}"}
    formats |= {"Tuned": "{tuned_speed:.2f}", "Found, s": "{found_s:.2f}"}
    print_table(table := pd.DataFrame(rows), formats)
    for heading, column in (("First pick", "first_pick_speed"), ("Tuned", "tuned_speed")):
        mean, worst = geometric_mean(table[column]), table[column].min()
        print(f"{heading}: {mean:.2f} of the winner's speed, and {worst:.2f} at worst")


@app.command()
def overhead(out: Path) -> None:
    """Whole calls on tiny arrays. Writes overhead.parquet."""
    out.mkdir(parents=True, exist_ok=True)
    launches_in(_WORKLOADS)["matmul"].save(file := out / "launch.pickle")
    rows = [Overhead(*pair) for pair in _timed(out, "tiny", file).items()]
    write_table(out / "overhead.parquet", Overhead, rows, {})
    print_table(pd.DataFrame(rows), {"Call": "{call}", "Microseconds": "{microseconds:.1f}"})


@app.command()
def sweeps(released: Path, out: Path, config: Path = _WORKLOADS) -> None:
    """RELEASED is a checkout of an earlier commit. Writes sweeps.parquet, and `out/current`."""
    out.mkdir(parents=True, exist_ok=True)
    checkouts = {"released": released, "current": Path(__file__).parents[2]}
    seconds = {name: _tuning(path, config, out / name) for name, path in checkouts.items()}
    rows = []
    for name, launch in launches_in(config).items():
        launch.save(file := out / "launch.pickle")
        before, now = _timed(out, "race", file, *(out.resolve() / it for it in checkouts))
        tried = pd.read_parquet(TargetFiles(out / "current", name, "cpu").measurements)
        rows.append(Sweep(name, len(tried), before / now))
    write_table(out / "sweeps.parquet", Sweep, rows, seconds)
    formats = {"Kernel": "{kernel}", "Variants": "{variants}", "Winner's speed": "{speed:.2f}"}
    print_table(pd.DataFrame(rows), formats)
    print(f"Winners: {geometric_mean(row.speed for row in rows):.2f} of the released one's speed")
    print(f"Tuning: {seconds['current']:.0f} s, against {seconds['released']:.0f} s")


def _tuning(checkout: Path, config: Path, results: Path) -> float:
    """Its seconds. A run that has finished is kept: delete its folder to measure it again."""
    note = results / "seconds.txt"
    if not note.exists():
        shutil.rmtree(results, ignore_errors=True)
        command = ["-m", "tilewright", "run", config, "--target", "cpu", "--results", results]
        start = time.monotonic()
        _run(command, {"PYTHONPATH": str(checkout.resolve() / "scripts")})
        note.write_text(f"{time.monotonic() - start:.1f}")
    return float(note.read_text())


def _timed(out: Path, what: str, *arguments: object) -> Any:
    """Only a race pins its threads, as a user's process mostly does not."""
    environment = thread_settings(granted_cores()) if what == "race" else {}
    environment |= {"XDG_CACHE_HOME": str(out.resolve() / "cache")}
    return json.loads(_run(["-m", "dropin.process", what, *arguments], environment))


def _run(arguments: list[Any], environment: dict[str, str]) -> str:
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


if __name__ == "__main__":
    app()
