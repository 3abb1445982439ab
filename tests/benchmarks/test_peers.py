"""The benchmark in benchmarks/: its judge, its arithmetic and its Snakefile."""

import numpy as np
import pytest
from peers.rows import Roofline, Timing
from peers.settings import read_settings
from peers.table import print_comparison
from project import ROOT, SCALE, Project, entry
from small_workloads import small_workload
from tilewright.diagnostics import ConfigError

ROOFLINE = Roofline("Chip", 2, 100.0, 50.0, 20.0, 10.0)
SCALE_OPENCL = """
__kernel void scale(__global const float* x, __global float* y, int N) {
    int i = get_global_id(0);
    if (i < N) y[i] = 2.0f * x[i];
}
"""


def timings(kernel, bound, **times):
    return [Timing(kernel, contender, "ok", "", ms, **bound) for contender, ms in times.items()]


def test_the_table_compares_with_the_faster_peer_and_the_right_roof(capsys):
    rows = timings("a", {"flops": 10**8, "roof": "float32_gflops"}, tuned=2, intel=16, pocl=90)
    rows += timings("b", {"bytes": 3 * 10**7, "roof": "copy_gb_per_s"}, tuned=4, intel=50, pocl=8)
    rows += [*timings("c", {}, tuned=1, intel=99), Timing("c", "pocl", "failed", "it crashed")]
    print_comparison(rows, ROOFLINE)
    text = capsys.readouterr().out
    assert "on 2 of 3 kernels: geometric mean 4.00x, median 5.00x, worst 2.00x (b)" in text
    assert "50% peak" in text and "75% copy" in text
    assert "PoCL on c, failed: it crashed" in text


@pytest.mark.parametrize("error", [0.1, np.nan])
def test_one_wrong_element_is_found(error):
    workload = small_workload("matmul")
    expected = workload.expected()
    got = {"C": expected["C"].astype(np.float32)}
    assert workload.wrong_outputs(got, expected) == []
    got["C"][-1, -1] += error
    assert workload.wrong_outputs(got, expected) == ["C"]


@pytest.mark.parametrize(
    ("name", "roof"),
    [("matvec", "read_gb_per_s"), ("transpose", "copy_gb_per_s"), ("gemm_nt", "float64_gflops")],
)
def test_a_kernel_is_set_against_the_limit_that_bounds_it(name, roof):
    workload = small_workload(name)
    assert workload.bound(workload.expected())["roof"] == roof


@pytest.mark.parametrize("given", [{"only": "matmull"}, {"suit": "x"}, {"tuned": "/no/such"}])
def test_a_wrong_setting_is_refused(given):
    with pytest.raises(ConfigError):
        read_settings(given)


def test_the_snakefile_tunes_times_and_fails_on_a_wrong_winner(tmp_path):
    project = Project(tmp_path / "my suite")
    project.write("scale.cu", SCALE.replace("FACTOR", "2.0f"))
    project.write("scale.cl", SCALE_OPENCL)
    project.write("reference.py", "def scale(x, **_): return {'y': 2 * x.reshape(77)}")
    project.write("library.py", "def scale(x, y, **_): y[:] = 2 * x")
    project.configure({"scale": entry("scale.cu")})

    def benchmark(*settings):
        call = ["-s", ROOT / "benchmarks/Snakefile", "--cores", 1, "--config", "suite=."]
        run = project.run(
            *call, "out=results", *settings, module=["snakemake"], ROOF_SECONDS="0.05"
        )
        return run, {row["contender"]: row["status"] for row in project.table("times.parquet")}

    project.write("other.yaml", "scale: {N: 77}")
    run, statuses = benchmark("sizes=other.yaml")
    assert run.status == 0, run.output
    assert (statuses["tuned"], statuses["library"], statuses["pocl"]) == ("ok", "ok", "missing")
    assert "PoCL is missing" in run.output
    assert (project.results / "times.pdf").read_bytes().startswith(b"%PDF")

    project.write("reference.py", "def scale(x, **_): return {'y': 3 * x}")
    run, statuses = benchmark("tuned=results/tuned")
    assert (run.status, statuses["tuned"]) == (1, "wrong")
    assert "no right winner for scale" in run.output
