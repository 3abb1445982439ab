"""Calls that are computed together, hoisted or paired still see the values that they would have."""

import numpy as np
from own_data import program_of, run_on

KERNEL = """__global__ void k(const float* x, float* out) {
    int i = threadIdx.x;
    float v = x[i], total = 0;
    out[i] = expf(v) + expf(-v) + expf(v / 2);
    v = v / 3;
    out[i + 64] = expf(v);
    out[i + 128] = expf(sinf(out[i + 64])) + cosf(v) * sinf(v);
    for (int j = 0; j < 20; j++) {
        total += logf(2 + v * v) * cosf(total / 50 + j) + logf(1 + fabsf(total));
    }
    out[i + 192] = total;
}"""


def test_each_call_gets_its_own_argument():
    x = np.random.default_rng(0).uniform(-3, 3, 64).astype(np.float32)
    x[[5, 30]] = -100, np.nan
    arrays = x, np.zeros((4, 64), np.float32)
    before, loop = program_of(KERNEL, arrays, "lanes")[1].source.split("for (int j")[:2]
    assert "exp_together(exp_value, exp_value2, exp_value3)" in before
    assert "sincos_together" in before
    assert ("log_together" in before, loop.count("log_together")) == (True, 1)

    x, total = x.astype(float), np.zeros(64)
    v = x / 3
    for j in range(20):
        total += np.log(2 + v * v) * np.cos(total / 50 + j) + np.log(1 + abs(total))
    first, third = np.exp(x) + np.exp(-x) + np.exp(x / 2), np.exp(np.sin(np.exp(v)))
    first[5] = np.inf
    want = first, np.exp(v), third + np.cos(v) * np.sin(v), total
    np.testing.assert_allclose(run_on("lanes", KERNEL, *arrays), want, 2e-4)
