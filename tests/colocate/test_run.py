from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tilewright
from project import SCALE, Project, entry
from tilewright.workers.cores import allowed_cores

ADD = SCALE.replace("y[i] = FACTOR * x[i]", "y[i] += x[i]")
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
def test_a_pair_is_planned_measured_reported_and_launched(tmp_path):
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
    project.configure({"move": move, "add": entry("add.cu")}, budget=2, sharing=sharing)
    run = project.run("--cores", 2)
    assert run.status == 0, run.output
    plan = project.table("sharing/pair/plan.parquet")
    assert [(row["kernel"], row["status"]) for row in plan] == [
        ("move", "measured"),
        ("add", "measured"),
    ]
    tried = project.table("sharing/pair/cpu/arrangements.parquet")
    assert {row["arrangement"] for row in tried} >= {"in turn", "together", "plan 1"}
    assert all(row["throughput"] > 0 for row in tried)
    assert {row["share"] for row in project.table("add/cpu/shares.parquet")} == {1, 2}
    assert "measured total throughput" in (project.results / "report.html").read_text()

    device, x = tilewright.share(project.results, "pair"), np.arange(1000, dtype=np.float32)

    y, bodies = np.zeros_like(x), np.zeros(2, [("x", "f4"), ("moves", "i4")])

    def work(name, *arguments, **constants):
        with device.join(name) as kernel:
            for _ in range(20):
                kernel(*arguments, **constants)

    with ThreadPoolExecutor(2) as threads:
        moving = threads.submit(work, "move", {"dt": 2, "n": 2}, bodies, pull=3)
        threads.submit(work, "add", x, y, 1000).result()
        moving.result()
    assert np.array_equal(y, 20 * x)
    assert bodies.tolist() == [(120, 20)] * 2
