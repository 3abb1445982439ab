import numpy as np
from own_data import over_the_range, program_of, run_on

KERNEL = """__global__ void k(const float* x, float* out) {{
    int i = threadIdx.x;
    float a = x[i], b = x[i + 1024];
    {}
}}"""
EXACT = """out[i] = a * 0.75; out[i + 1024] = (double)a / b; out[i + 2048] = sqrt(fabs((double)a));
    out[i + 3072] = a > 0.5;"""
INEXACT = """out[i] = a * 0.1; out[i + 1024] = a * 3.0 / 3.0; out[i + 2048] = a + 16777217.0;
    out[i + 3072] = a > 0.1;"""


def outputs(statements):
    x = over_the_range(np.float32, (2, 1024))
    x[0, :3] = 0.1, 3e38, 1
    arrays, text = (x, np.empty((4, 1024), np.float32)), KERNEL.format(statements)
    source = program_of(text, arrays, "lanes")[1].source
    return "vfloat64" in source, run_on("lanes", text, *arrays), *x.astype(float)


def test_one_operation_on_floats_needs_no_doubles():
    has_doubles, got, a, b = outputs(EXACT)
    assert not has_doubles
    with np.errstate(over="ignore"):
        assert (got == np.float32([a * 0.75, a / b, np.sqrt(abs(a)), a > 0.5])).all()


def test_doubles_stay_where_they_change_the_result():
    _, got, a, _ = outputs(INEXACT)
    assert (got == np.float32([a * 0.1, a * 3 / 3, a + 16777217, a > 0.1])).all()
