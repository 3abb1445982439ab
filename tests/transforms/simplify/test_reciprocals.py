import numpy as np
import pytest
from own_data import assert_within_ulp, over_the_range, program_of, run_on

KERNEL = """__global__ void k(const float* divisors, const float* x, float* out) {{
    int i = threadIdx.x;
    float d = divisors[i];
    for (int j = 0; j < 64; j++) {{ float q = x[256 * j + i] / d; {use} }}
}}"""


def arrays():
    divisors, x = over_the_range(np.float32, 256), over_the_range(np.float32, (64, 256), seed=1)
    ends = np.float32([0, -0.0, np.inf, np.nan, 1e-45, 1e-39, 1e38, 3e38])
    divisors[:8], x[:8, :8] = ends, ends[:, None]
    return divisors, x, np.zeros_like(x)


def test_a_product_with_the_reciprocal_has_the_range_of_the_quotient():
    text, (divisors, x, _) = KERNEL.format(use="out[256 * j + i] = q;"), arrays()
    assert "times_reciprocal" in program_of(text, arrays(), "lanes")[1].source
    with np.errstate(all="ignore"):
        assert_within_ulp(run_on("lanes", text, *arrays()), x / divisors.astype(float), 2)


@pytest.mark.parametrize(
    "use",
    [
        "out[256 * j + i] = (int)q;",
        "out[256 * j + i] = floorf(q);",
        "if (q >= 2) out[256 * j + i] = 1;",
        "out[256 * j + i] = q; out[i] = out[256 * (j / 2) + i] == 1;",
        "out[256 * j + i] = q; d += 1;",
        "out[256 * j + i] = expf(q);",
        "float s = q; for (int n = 0; n < 64; n++) s += x[256 * n + i]; out[256 * j + i] = s;",
    ],
)
def test_a_division_stays_if_its_last_digit_may_matter_or_nothing_is_gained(use):
    assert "times_reciprocal" not in program_of(KERNEL.format(use=use), arrays(), "lanes")[1].source
