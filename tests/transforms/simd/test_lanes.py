import numpy as np
import pytest
from own_data import assert_within_ulp, over_the_range, program_of, run_on

KERNEL = """__global__ void k(const float* m, const float* x, float* out) {
    int i = threadIdx.x;
    float inv = rsqrtf(x[i]);
    out[i] = m[i] / sqrtf(x[i]);
    out[i + 1024] = m[i] * inv * inv * inv;
    out[i + 2048] = (m[i] * inv) * (inv * inv * m[i]);
}"""


def test_reciprocal_roots_overflow_and_vanish_only_where_the_source_does():
    m, x = over_the_range(np.float32, (2, 1024))
    x = abs(x)
    ends = np.float32([0, -0.0, np.inf, np.nan, -1, 1e-44, 3e38])
    m[:49], x[:49] = np.repeat(ends, 7), np.tile(ends, 7)
    arrays = m, x, np.empty((3, 1024), np.float32)
    assert "refined_rsqrt" in program_of(KERNEL, arrays, "lanes")[1].source
    quotient, *products = run_on("lanes", KERNEL, *arrays)
    with np.errstate(all="ignore"):
        assert_within_ulp(quotient, m / np.sqrt(x.astype(float)), 4)
        inv = 1 / np.sqrt(x)
        as_written = m * inv * inv * inv, (m * inv) * (inv * inv * m)
    assert np.array(products) == pytest.approx(np.array(as_written), 1e-3, 1e-40, nan_ok=True)
