"""Counts for kernels whose arithmetic and traffic can be worked out by hand."""

import pytest
from originals import reference_for
from tilewright.verify.demand import count_demand

N = 1024
TEXT = """__global__ void k(const float* x, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= N) return;
    %s
}"""
# For each element: operations on floats and on doubles, and bytes.
BODIES = {
    "y[i] = x[i];": (0, 0, 8),
    "y[i] += fmaf(x[i], 2, 1) * expf(x[i]);": (5, 0, 12),
    "y[i] = 0; for (int k = 0; k < 5; k++) y[i] += x[i] * 0.1;": (0, 10, 8),
    "y[i] = i % 4 == 0 ? x[i] * x[i] + 1 : (i % 4 == 1 && x[i] * 2 > 0);": (0.75, 0, 8),
    "float s = 0; while (s * 2 < 6) { s += 1; if (s == 2) continue; } y[i] = s;": (7, 0, 4),
    "if (i < N / 4) atomicAdd(&y[i], x[i]);": (0.25, 0, 3),
}


def demand_of(body, count):
    launch, arrays = {"threads": ["N"], "block": [32]}, {"shape": ["N"]}
    given = {"scalars": {"N": count}, "launch": launch, "arrays": {"x": arrays, "y": arrays}}
    return count_demand(reference_for(TEXT % body, **given))


@pytest.mark.parametrize(("body", "each"), BODIES.items())
def test_what_runs_is_counted(body, each):
    demand = demand_of(body, N)
    counted = demand.float32_operations, demand.float64_operations, demand.footprint.moved
    assert (counted, demand.counted) == (tuple(N * figure for figure in each), 1)


def test_a_sample_of_an_uneven_grid_is_close():
    count = 600_000
    demand = demand_of(
        "float s = x[i]; for (int k = i / 9000; k > 0; k--) s *= s; y[i] = s;", count
    )
    assert demand.counted < 0.25
    assert demand.float32_operations == pytest.approx(sum(i // 9000 for i in range(count)), 0.01)
