from dataclasses import replace

import numpy as np
from originals import reference_for
from tilewright.tune.scaling.ladder import LARGER, SMALLER, Ladder

FILTER = """__global__ void k(const float* x, const float* w, float* y, int H, int W, int F) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y;
    if (i < W) for (int t = 0; t < F; t++) y[j * W + i] += w[t] * x[j * (W + F) + i + t];
}"""
GATHER = """__global__ void k(const float* x, const int* at, float* y, int N, int M) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) for (int j = 0; j < M; j++) y[i] += x[at[i]];
}"""


def filtering(threads=("W", "H"), **scalars):
    arrays = {"x": {"shape": ["H", "W + F"]}, "w": {"shape": ["F"]}, "y": {"shape": ["H", "W"]}}
    launch = {"threads": threads, "block": [32, 1]}
    scalars = {"H": 512, "W": 512, "F": 7} | scalars
    return reference_for(FILTER, scalars=scalars, launch=launch, arrays=arrays).inputs


def test_the_sizes_of_the_data_move_together_and_a_filters_width_stays():
    rungs = Ladder(filtering()).rungs(SMALLER + LARGER, may_be_ragged=True)
    assert [rung[0] for rung in rungs] == [{"H": n, "W": n} for n in (257, 128, 67, 32, 727, 1024)]
    assert rungs[0][1] == {"H": 256, "W": 256}


def test_what_is_fixed_or_assumed_or_brings_no_more_work_stays():
    inputs = filtering(F=65)
    assert Ladder(inputs, assumed=["F"]).tuned.keys() == {"H", "W"}
    fixed = replace(inputs, spec=replace(inputs.spec, fixed=("W", "F")))
    assert Ladder(fixed).tuned == {"H": 512}
    assert Ladder(filtering(threads=("W", 512))).tuned == {"W": 512}


def test_indices_from_a_file_keep_their_sizes_and_drawn_ones_follow(tmp_path):
    def tuned(**contents):
        arrays = {"x": {"shape": ["M"]}, "at": {"shape": ["N"], **contents}, "y": {"shape": ["N"]}}
        launch = {"threads": ["N"], "block": [32]}
        scalars = {"N": 100, "M": 200}
        return Ladder(reference_for(GATHER, scalars=scalars, launch=launch, arrays=arrays).inputs)

    np.save(tmp_path / "at.npy", np.arange(100, dtype=np.int32))
    assert tuned(range=[0, "M"]).tuned == {"M": 200, "N": 100}
    assert not tuned(file=tmp_path / "at.npy").tuned
