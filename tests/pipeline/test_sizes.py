"""`sizes` and `fixed`, through the whole workflow."""

import json

import numpy as np
import tilewright
from project import PLANTED_TIMES, Project

FILTER = """
__global__ void filter(const float* x, const float* w, float* y, int N, int T, int first) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= N) return;
    float sum = 0;
    for (int t = first; t < T; t++) sum += w[t] * x[i + t];
    y[i] = sum;
}
"""
ENTRY = {
    "source": "filter.cu",
    "scalars": {"N": 20000, "T": 200, "first": 0},
    "sizes": [{"N": 300}],
    "fixed": ["first"],
    "launch": {"threads": ["N"], "block": [64]},
    "arrays": {"x": {"shape": ["N + T"]}, "w": {"shape": ["T"]}, "y": {"shape": ["N"]}},
}


def test_each_size_gives_a_version_and_only_what_is_fixed_must_stay(tmp_path):
    project = Project(tmp_path)
    project.write("filter.cu", FILTER)
    project.configure({"filter": ENTRY}, budget=2)
    run = project.run("config.yaml", PYTHONPATH=PLANTED_TIMES)
    assert run.status == 0, run.output
    (row,) = project.summary().values()
    assert [json.loads(one["tuned_at"]) for one in row["versions"]] == [{"N": 20000}, {"N": 300}]
    assert all("first = 0" in one["needs"] for one in row["versions"])
    assert "<code>N = 300</code>" in (project.results / "report.html").read_text()

    kernel, rng = tilewright.load(project.results, "filter", target="cpu"), np.random.default_rng(0)
    for n, taps, first in [(20000, 200, 0), (31, 3, 0), (1, 77, 0), (9001, 1, 0), (300, 9, 2)]:
        x, w, y = (rng.random(length, np.float32) for length in (n + taps, taps, n))
        kernel(x, w, y, n, taps, first)
        assert np.allclose(y, np.correlate(x[first:], w[first:])[:n], rtol=1e-4)
        assert kernel.last_path == ("general" if first else "tuned")
