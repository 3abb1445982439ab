"""Swept rows give what the original gives."""

from agreement import assert_agrees
from tilewright.schedule.steps.common import Specialise
from tilewright.schedule.steps.lanes import SweepRows

OWN_ARRAY = """
__global__ void k(const float* a, float* b, int n, int pick) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float own[40];
    for (int j = 0; j < 40; j++) own[j] = a[i + j];
    b[i] = own[(i + pick) % 40];
}
"""


def test_vectors_of_one_trip_keep_their_private_arrays_apart():
    assert_agrees(
        OWN_ARRAY,
        scalars={"n": 203, "pick": 3},
        launch={"threads": ["n"], "block": [32]},
        arrays={"a": {"shape": ["n + 39"]}, "b": {"shape": ["n"]}},
        recipe=(Specialise(), SweepRows(4, 2, "", 1, 64)),
    )
