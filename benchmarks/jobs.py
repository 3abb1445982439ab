"""python -m jobs TABLES/jobs/NAME.parquet MODULE [ARGUMENT ...]

Runs `python -m MODULE`, which writes to TABLES/NAME, and adds a row to that table. The rows tell
docs/benchmarks.md where its figures were measured, and how long that took.
"""

import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tilewright.backends.cpu.target import probe_cpu
from tilewright.records.tables import read_table, write_table
from tilewright.workers.cores import granted_cores
from tilewright.workers.toolchain import cxx_name

_CODE = "scripts", "benchmarks", "workflow", "Snakefile"


@dataclass(frozen=True)
class Attempt:
    job: str
    start: float  # seconds since the epoch
    end: float
    status: int
    device: str
    cores: int
    vector_bytes: int
    compiler: str
    commit: str


def main(table: Path, command: list[str]) -> int:
    start, cpu, commit = time.time(), probe_cpu(granted_cores()), _commit()
    (table.parents[1] / table.stem).mkdir(parents=True, exist_ok=True)
    status = subprocess.run([sys.executable, "-P", "-m", *command]).returncode
    machine = cpu.device + _design(), cpu.cores, cpu.vector_bytes, cxx_name(), commit
    earlier = read_table(table, Attempt) if table.exists() else []
    attempt = Attempt(table.stem, start, time.time(), status, *machine)
    write_table(table, Attempt, [*earlier, attempt], {})
    return status


def _design() -> str:
    """A virtual machine may give only the processor's brand as its name."""
    found = re.search(r"cpu family\s*: (\d+)\nmodel\s*: (\d+)", Path("/proc/cpuinfo").read_text())
    return f", family {found[1]}, model {found[2]}" if found else ""


def _commit() -> str:
    def git(*arguments: str) -> str:
        root = Path(__file__).parents[1]
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
        return done.stdout.strip()

    is_changed = git("status", "--porcelain", "--", *_CODE)
    return (git("rev-parse", "--short", "HEAD") or "unknown") + " with changes" * bool(is_changed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
