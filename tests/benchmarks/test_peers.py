"""The benchmark in benchmarks/: its judge, its arithmetic and its Snakefile."""

import numpy as np
import pytest
from peers.plain_c import load_c
from peers.rows import Timing
from peers.settings import read_settings
from peers.table import print_comparison
from project import ROOT, SCALE, Project, entry
from small_workloads import SIZES, small_workload
from tilewright.diagnostics import ConfigError

SCALE_C = "void scale(float* x, float* y, int N) { while (N--) y[N] = 2 * x[N]; }"
SCALE_OPENCL = """
__kernel void scale(__global const float* x, __global float* y, int N) {
    int i = get_global_id(0);
    if (i < N) y[i] = 2.0f * x[i];
}
"""


def timings(kernel, **times):
    return [Timing(kernel, "other", contender, "ok", "", ms) for contender, ms in times.items()]


def test_the_table_compares_with_the_fastest_peer_and_the_better_build_of_c(capsys):
    rows = timings("a", tuned=2, c=40, intel=16, pocl=90, library=1)
    rows += timings("b", tuned=4, c=60, intel=50, pocl=9) + timings("b", c=8)
    rows += timings("c", tuned=1, intel=99)
    rows += [Timing("c", "other", "pocl", "failed", "it crashed")]
    print_comparison(rows)
    text = capsys.readouterr().out
    assert "on 2 of 3 kernels: geometric mean 4.00x, median 5.00x, worst 2.00x (b)" in text
    assert "PoCL on c at the other sizes, failed: it crashed" in text


@pytest.mark.parametrize("error", [0.1, np.nan])
def test_one_wrong_element_is_found(error):
    workload = small_workload("matmul")
    expected = workload.expected()
    got = {"C": expected["C"].astype(np.float32)}
    assert workload.wrong_outputs(got, expected) == []
    got["C"][-1, -1] += error
    assert workload.wrong_outputs(got, expected) == ["C"]


@pytest.mark.parametrize("name", SIZES["workloads"])
def test_the_plain_c_agrees_with_numpy(name):
    workload = small_workload(name)
    got = workload.arguments()
    load_c(workload.file(".c"), ["-O0"])(*got.values())
    assert workload.wrong_outputs(got, workload.expected()) == []


@pytest.mark.parametrize("given", [{"only": "matmull"}, {"suit": "x"}, {"tuned": "/no/such"}])
def test_a_wrong_setting_is_refused(given):
    with pytest.raises(ConfigError):
        read_settings(given)


def test_the_snakefile_tunes_times_and_fails_on_a_wrong_winner(tmp_path):
    project = Project(tmp_path / "my suite")
    project.write("scale.cu", SCALE.replace("FACTOR", "2.0f"))
    project.write("scale.cl", SCALE_OPENCL)
    project.write("scale.c", SCALE_C)
    project.write("library.py", "def scale(x, y, **_): y[:] = 2 * x")
    project.configure({"scale": entry("scale.cu")})

    def benchmark(*settings):
        call = ["-s", ROOT / "benchmarks/Snakefile", "--cores", 1, "--config", "suite=."]
        run = project.run(*call, "out=results", *settings, module=["snakemake"])
        rows = project.table("times.parquet")
        return run, {(row["contender"], row["sizes"]): row["status"] for row in rows}

    project.write("other-sizes.yaml", "scale: {N: 77}")
    run, statuses = benchmark()
    assert run.status == 0, run.output
    found = [statuses[contender, "other"] for contender in ("tuned", "c", "library", "pocl")]
    assert found == ["ok", "ok", "ok", "missing"]
    assert "PoCL is missing" in run.output
    assert (project.results / "times.pdf").read_bytes().startswith(b"%PDF")

    project.write("reference.py", "def scale(x, **_): return {'y': 3 * x}")
    run, statuses = benchmark("tuned=results/tuned")
    assert (run.status, statuses["tuned", "tuned"]) == (1, "wrong")
    assert "no right winner for scale" in run.output
