"""`tilewright run --target dsp`, from a description file to a winner that C and Python can call."""

import subprocess

import numpy as np
import pytest
import tilewright
from project import SCALE, Project, entry

USE = """
#include "scale_dsp.h"
static float x[1001], y[1001];
int main(void) {
  for (int i = 0; i < 1001; i++) x[i] = i;
  if (scale_dsp(x, y, 1000) != TILEWRIGHT_TUNED || y[999] != 2997 || y[1000] != 0) return 1;
  if (scale_dsp(x, y, 1001) != TILEWRIGHT_TUNED || y[1000] != 3000) return 2;
  if (scale_dsp(x, x + 1, 1000) != TILEWRIGHT_GENERAL) return 3;
  if (scale_dsp(x, y, 0) != TILEWRIGHT_GENERAL) return 4;
  return scale_dsp(x, y, -1) == TILEWRIGHT_BAD_SIZE ? 0 : 5;
}
"""


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("dsp"))
    project.write("scale.cu", SCALE.replace("FACTOR", "3.0f"))
    project.write("tiny.toml", "vector_scratchpad_bytes = 2048\n")
    project.configure({"scale": entry("scale.cu")}, budget=3, dsp={"description": "tiny.toml"})
    run = project.run("--target", "dsp")
    assert run.status == 0, run.output
    return project, run


def test_times_are_predictions_everywhere(tuned):
    project, run = tuned
    row = project.summary()["scale", "dsp"]
    assert (row["status"], row["device"]) == ("predicted", "tiny")
    assert row["best_ms"] is row["baseline_ms"] is row["speedup"] is None
    assert row["predicted_ms"] < row["predicted_baseline_ms"]
    tries = project.table("scale/dsp/measurements.parquet")
    assert {(each["status"], each["median_ms"]) for each in tries} == {("ok", None)}
    assert "prediction for tiny" in run.output
    assert "Not measured: tiny" in (project.results / "report.html").read_text()


def test_the_winner_builds_with_a_c_compiler_alone(tuned):
    project, _ = tuned
    best = project.results / "scale/dsp/best"
    assert "tw_open(2048," in (best / "tiny/tuned.c").read_text()
    subprocess.run(["make", "-C", best, "CXX=false", "CFLAGS=-pedantic-errors"], check=True)
    project.write("use.c", USE)
    command = ["cc", "use.c", f"-I{best}", best / "libscale_dsp.a", "-lm", "-o", "use"]
    subprocess.run(command, cwd=project.folder, check=True)
    subprocess.run([project.folder / "use"], check=True)


def test_the_winner_loads_in_python(tuned, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    kernel = tilewright.load(tuned[0].results, "scale", target="dsp")
    assert "predicted for tiny" in repr(kernel)
    for size in (1000, 77):
        x, y = np.arange(size, dtype="f4"), np.zeros(size, "f4")
        kernel(x, y, size)
        assert kernel.last_path == "tuned"
        assert (y == 3 * x).all()
