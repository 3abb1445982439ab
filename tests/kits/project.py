"""A user's folder with small kernels and a config, for tests that run the real commands."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pyarrow.parquet as pq
import yaml
from tilewright.records.journal import Journal
from tilewright.records.measurements import Measurement

ROOT = Path(__file__).parents[2]
SCALE = """
__global__ void scale(const float* x, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) y[i] = FACTOR * x[i];
}
"""
# With SETTINGS, 32 variants that compile quickly.
STRIDED = """
__global__ void strided(const float* x, float* y, int N) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
    for (int i = first; i < first + ITEMS; ++i)
        if (i < N) y[i] = 2 * x[i];
}
"""
SETTINGS = {"parameters": {"ITEMS": list(range(1, 33))}, "transforms": False}
NO_REPORT = ("--", "--until", "summarise")  # which saves a run some seconds
PLANTED_TIMES = ROOT / "tests/kits/planted_times"
# Stops the first job that comes to store its third row, and leaves its number in a file.
PAUSE = """
import os, sys, time
if {"tilewright.pipeline", "benchmark"} <= set(sys.orig_argv):
    from tilewright.records.journal import Journal
    def append(*arguments, real=Journal.append, stored=[]):
        if len(stored) == 2:
            try:
                os.symlink(os.environ.get("SLURM_JOB_ID", str(os.getpid())), "../paused")
                time.sleep(600)
            except FileExistsError:
                pass
        stored.append(real(*arguments))
    Journal.append = append
"""
# Snakemake's scheduler polls by timers, which take time from the kernels.
TELLING_OF_TIMERS = """
import sys, threading
if "--mode" not in sys.orig_argv:  # not one that it started for a job
    start = threading.Timer.start
    threading.Timer.start = lambda timer: print("a timer", flush=True) or start(timer)
"""


def entry(source, **changes):
    """The config entry of a kernel with the arguments of SCALE."""
    return {
        "source": source,
        "scalars": {"N": 1000},
        "launch": {"threads": ["N"], "block": [64]},
        "arrays": {"x": {"shape": ["N"]}, "y": {"shape": ["N"]}},
    } | changes


@cache
def _own_folder():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@dataclass
class Run:
    status: int
    output: str
    jobs: set[str]  # such as "scale/cpu/plan", "cpu/probe" and "report"

    def jobs_of(self, kernel):
        return {job.removeprefix(f"{kernel}/") for job in self.jobs if job.startswith(f"{kernel}/")}


@dataclass
class Project:
    folder: Path

    @property
    def results(self):
        return self.folder / "results"

    def write(self, name, text):
        self.folder.mkdir(exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def configure(self, kernels, **settings):
        config = {"targets": ["cpu"], "budget": 1, "kernels": kernels} | settings
        self.write("config.yaml", yaml.safe_dump({k: v for k, v in config.items() if v}))

    def start(self, *arguments, module=("tilewright", "run"), command=None, **environment):
        """Its device locks are its own, so that tests don't wait for each other's timings."""
        own = {"TMPDIR": _own_folder(), "OMP_WAIT_POLICY": "passive"}
        own |= {"TILEWRIGHT_TEST_NO_REPORT": "1"} if NO_REPORT[1] in arguments else {}
        if first := environment.get("PYTHONPATH"):  # This clone must go before an installed one.
            environment["PYTHONPATH"] = os.pathsep.join([str(first), str(ROOT / "scripts")])
        return subprocess.Popen(
            [*(command or [sys.executable, "-m", *module]), *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | own | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def run(self, *arguments, **options):
        before = self.receipts()
        process = self.start(*arguments, **options)
        output, _ = process.communicate()
        assert "Traceback" not in output, output
        jobs = {job for job, time in self.receipts().items() if before.get(job) != time}
        return Run(process.returncode, output, jobs)

    def table(self, path):
        return pq.read_table(self.results / path).to_pylist()

    def journalled(self):
        folders = self.results.glob(".work/kernels/*/*/journal/*")
        return [row for folder in folders for row in Journal(folder, Measurement).read()]

    def paused(self):
        """The number that PAUSE left, if any."""
        note = self.folder / "paused"
        return str(note.readlink()) if note.is_symlink() else None

    def summary(self):
        return {(row["kernel"], row["target"]): row for row in self.table("summary.parquet")}

    def contents(self):
        """Every file and folder, with its time."""
        return {path: path.lstat().st_mtime_ns for path in self.folder.rglob("*")}

    def receipts(self):
        work = self.results / ".work"
        return {
            "/".join([*path.relative_to(work).parent.parts[1:], path.stem]): path.stat().st_mtime_ns
            for path in work.rglob("*.done")
        }
