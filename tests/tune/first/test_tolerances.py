import numpy as np
from originals import reference_for
from tilewright.tune.first.tolerances import needed_tolerances

CURVATURE = """__global__ void k(const float* u, float* out, int* sign, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 0.3f * u[i] + 0.3f * u[i + 2] - 0.6f * u[i + 1];
    sign[i] = u[i] * u[i + 1] > 2;
}"""


def needed(tmp_path, values):
    np.save(tmp_path / "u.npy", values.astype(np.float32))
    arrays = {"u": {"shape": ["n + 2"], "file": tmp_path / "u.npy"}}
    arrays |= {"out": {"shape": ["n"]}, "sign": {"shape": ["n"]}}
    launch = {"threads": ["n"], "block": [64]}
    return needed_tolerances(
        reference_for(CURVATURE, scalars={"n": 640}, launch=launch, arrays=arrays)
    )


def test_only_sums_that_cancel_get_more_room_and_only_integers_get_ties(tmp_path):
    rough = needed(tmp_path, np.random.default_rng(0).random(642))
    assert list(rough) == ["sign"] and rough["sign"].outliers == 1e-4
    smooth = needed(tmp_path, np.sin(0.03 * np.arange(642)))["out"]
    assert 1e-8 < smooth.absolute < 4e-6


def test_results_that_are_mere_rounding_can_only_be_checked_strictly(tmp_path):
    assert needed(tmp_path, 1 + 0.001 * np.arange(642)) is None
