from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tilewright
from project import SCALE, Project, entry
from tilewright.targets.cpu import allowed_cores

ADD = SCALE.replace("y[i] = FACTOR * x[i]", "y[i] += x[i]")


def two_kernels(tmp_path, target, budget, **group):
    project = Project(tmp_path / "project")
    project.write("scale.cu", SCALE)
    project.write("add.cu", ADD)
    kernels = {"scale": entry("scale.cu", define={"FACTOR": 3}), "add": entry("add.cu")}
    sharing = {"pair": {"kernels": ["scale", "add"], **group}}
    project.configure(kernels, targets=[target], budget=budget, sharing=sharing)
    return project


@pytest.mark.skipif(len(allowed_cores()) < 2, reason="needs two cores")
def test_a_pair_is_planned_measured_reported_and_launched(tmp_path):
    project = two_kernels(tmp_path, "cpu", 2)
    run = project.run("--cores", 2)
    assert run.status == 0, run.output
    plan = project.table("sharing/pair/plan.parquet")
    assert [(row["kernel"], row["status"]) for row in plan] == [
        ("scale", "measured"),
        ("add", "measured"),
    ]
    tried = project.table("sharing/pair/cpu/arrangements.parquet")
    assert {row["arrangement"] for row in tried} >= {"in turn", "together", "plan 1"}
    assert all(row["throughput"] > 0 for row in tried)
    assert {row["share"] for row in project.table("add/cpu/shares.parquet")} == {1, 2}
    assert "measured total throughput" in (project.results / "report.html").read_text()

    device, x = tilewright.share(project.results, "pair"), np.arange(1000, dtype=np.float32)

    def work(name):
        y = np.zeros_like(x)
        with device.join(name) as kernel:
            for _ in range(20):
                kernel(x, y, 1000)
        return y

    with ThreadPoolExecutor(2) as threads:
        assert np.array_equal(list(threads.map(work, ["scale", "add"])), [3 * x, 20 * x])


PULL = """
struct Step { float dt; int n; };
struct Body { float x; int moves; };
__constant__ float pull;
__global__ void move(Step step, Body* bodies) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < step.n) { bodies[i].x += step.dt * pull; bodies[i].moves += 1; }
}
"""


@pytest.mark.skipif(len(allowed_cores()) < 2, reason="needs two cores")
def test_a_kernel_with_structs_and_globals_shares_a_device(tmp_path):
    project = Project(tmp_path)
    project.write("add.cu", ADD)
    project.write("move.cu", PULL)
    move = entry(
        "move.cu",
        scalars={"step_dt": 0.5, "step_n": 1000, "pull": 2.0},
        launch={"threads": ["step_n"], "block": [64]},
        arrays={"bodies": {"shape": ["step_n"], "range": [0, 9]}},
    )
    sharing = {"pair": {"kernels": ["move", "add"]}}
    project.configure({"move": move, "add": entry("add.cu")}, sharing=sharing)
    run = project.run("--cores", 2)
    assert run.status == 0, run.output
    bodies = np.zeros(2, [("x", "f4"), ("moves", "i4")])
    with tilewright.share(project.results, "pair").join("move") as kernel:
        kernel({"dt": 2, "n": 2}, bodies, pull=3)
    assert bodies.tolist() == [(6, 1)] * 2
