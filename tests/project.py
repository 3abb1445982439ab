"""A user's folder with small kernels and a config, for tests that run the real commands."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import yaml

ROOT = Path(__file__).parents[1]
SCALE = """
__global__ void scale(const float* x, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) y[i] = FACTOR * x[i];
}
"""


def entry(source, **changes):
    """The config entry of a kernel with the arguments of SCALE."""
    return {
        "source": source,
        "scalars": {"N": 1000},
        "launch": {"threads": ["N"], "block": [64]},
        "arrays": {"x": {"shape": ["N"]}, "y": {"shape": ["N"]}},
    } | changes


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

    def start(self, *arguments, module=("tilewright", "run"), **environment):
        return subprocess.Popen(
            [sys.executable, "-m", *module, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def run(self, *arguments, **options):
        before = self._receipts()
        process = self.start(*arguments, **options)
        output, _ = process.communicate()
        assert "Traceback" not in output, output
        jobs = {job for job, time in self._receipts().items() if before.get(job) != time}
        return Run(process.returncode, output, jobs)

    def table(self, path):
        return pq.read_table(self.results / path).to_pylist()

    def summary(self):
        return {(row["kernel"], row["target"]): row for row in self.table("summary.parquet")}

    def _receipts(self):
        work = self.results / ".work"
        return {
            "/".join([*path.relative_to(work).parent.parts[1:], path.stem]): path.stat().st_mtime_ns
            for path in work.rglob("*.done")
        }
