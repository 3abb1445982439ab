"""Measures the Python route."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from printing import print_table
from tilewright.records.tables import write_table
from tilewright.workers.cores import granted_cores
from tilewright.workers.worker import thread_settings

from dropin.launches import launches_in
from dropin.rows import Overhead, Picks

app = typer.Typer(pretty_exceptions_enable=False)

_WORKLOADS = Path(__file__).parents[1] / "workloads" / "config.yaml"
Only = Annotated[list[str] | None, typer.Option(metavar="KERNEL")]


@app.command()
def picks(
    config: Path,
    winners: Path,
    out: Path,
    only: Only = None,
    tune: Only = None,
    seconds: float = 20,
) -> None:
    """WINNERS is the workflow's results folder for CONFIG. Writes picks.parquet.

    The kernels that `--tune` names are also tuned, for that many seconds.
    """
    rows, file = [], out / "launch.pickle"
    out.mkdir(parents=True, exist_ok=True)
    for name, launch in launches_in(config, only or ()):
        shutil.rmtree(out / "cache", ignore_errors=True)
        launch.save(file)
        first = _timed(out, "call", file, "first")
        found = _timed(out, "call", file, "first")
        tuning = _timed(out, "tune", file, "tuned", seconds) if name in (tune or ()) else None
        copies = ["first", "tuned"] if tuning else ["first"]
        winner, *own = _timed(out, "race", file, winners.resolve(), *copies)
        speed, *tuned = (winner / ms for ms in own)
        rows.append(Picks(name, first, speed, found, tuning, *tuned))
        print(rows[-1], file=sys.stderr)
    write_table(out / "picks.parquet", Picks, rows, {"seconds": seconds})
    formats = {"Kernel": "{kernel}", "First call, s": "{first_call_s:.2f}"}
    formats |= {"First pick": "{first_pick_speed:.2f}", "Tuning, s": "{tune_s:.1f}"}
    formats |= {"Tuned": "{tuned_speed:.2f}", "Found, s": "{found_s:.2f}"}
    print_table(pd.DataFrame(rows), formats)


@app.command()
def overhead(out: Path) -> None:
    """Whole calls on tiny arrays. Writes overhead.parquet."""
    out.mkdir(parents=True, exist_ok=True)
    dict(launches_in(_WORKLOADS, ["matmul"]))["matmul"].save(file := out / "launch.pickle")
    rows = [Overhead(*pair) for pair in _timed(out, "tiny", file).items()]
    write_table(out / "overhead.parquet", Overhead, rows, {})
    print_table(pd.DataFrame(rows), {"Call": "{call}", "Microseconds": "{microseconds:.1f}"})


def _timed(out: Path, what: str, *arguments: object) -> Any:
    """Only a race pins its threads, as a user's process mostly does not."""
    environment = thread_settings(granted_cores()) if what == "race" else {}
    environment |= {"XDG_CACHE_HOME": str(out.resolve() / "cache")}
    command = [sys.executable, "-m", "dropin.process", what, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode or not done.stdout:
        sys.exit(f"error: `{what}` ended with status {done.returncode}\n{done.stdout}{done.stderr}")
    *printed, answer = done.stdout.splitlines()  # A library may print before it.
    sys.stderr.writelines(f"{line}\n" for line in printed)
    return json.loads(answer)


if __name__ == "__main__":
    app()
