import pytest
import yaml
from tilewright.drafting.inspecting import discovery
from tilewright.drafting.tunables import proposed_lines, tunables_of

SOURCE = """
#include "fixed.h"  /* A comment




   keeps its lines. */
#define TILE 16
#define RADIUS 48
#define BINS 64
#define STEPS 4
__global__ void product(const float* a, const float* b, float* c, int n) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, bx = blockIdx.x;
    int column = bx * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int t = 0; t < n / TILE; t++) {
        left[y][x] = a[row * n + t * TILE + x];
        right[y][x] = b[(t * TILE + y) * n + column];
        __syncthreads();
        #pragma unroll STEPS
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}
__global__ void smooth(const float* a, float* out) {
    __shared__ float near[BLOCK + RADIUS];
    int i = blockIdx.x * BLOCK + threadIdx.x;
    near[threadIdx.x] = a[i];
    if (threadIdx.x < RADIUS) near[threadIdx.x + BLOCK] = a[i + BLOCK];
    __syncthreads();
    out[i * BINS] = near[threadIdx.x] + near[threadIdx.x + RADIUS];
}
__global__ void partial_sums(const float* a, float* out) {
    __shared__ float part[BLOCK];
    part[threadIdx.x] = a[blockIdx.x * BLOCK + threadIdx.x];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < BLOCK; k++) sum += part[k];
    out[blockIdx.x] = sum;
}
__global__ void scan(float* a) {
    __shared__ float part[BLOCK];
    part[threadIdx.x] = a[blockIdx.x * BLOCK + threadIdx.x];
    for (int k = 1; k < BLOCK; k++) {
        __syncthreads();
        if (threadIdx.x == k) part[k] += part[k - 1];
    }
    a[blockIdx.x * BLOCK + threadIdx.x] = part[threadIdx.x];
}
__global__ void spelt_out(float* a) { a[blockIdx.x * BLOCK + (threadIdx.x & 127)] = 0; }
__global__ void in_result(float* a) { a[blockIdx.x * BLOCK + threadIdx.x] = (float) BLOCK; }
__global__ void of_header(float* a) { a[blockIdx.x * CHUNK + threadIdx.x] = 0; }
"""


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tunables")
    (folder / "fixed.h").write_text("#define CHUNK 64")
    (folder / "k.cu").write_text(SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(discovery, "checked", dict)
        found = discovery.kernels_of(folder / "k.cu", [], {"BLOCK": "128"})
    return {attempt.finding.name: attempt for attempt in found}


def test_a_tile_is_proposed_within_the_limits_of_a_block(kernels):
    lines = proposed_lines(kernels["product"])
    assert "`block: [TILE, TILE]`" in lines[1]
    assert yaml.safe_load("\n".join(line.removeprefix("# ") for line in lines)) == {
        "parameters": {"STEPS": [1, 2, 4, 8], "TILE": [8, 16, 32]},
        "constraints": ["n % TILE == 0"],
    }


def test_a_macro_that_changes_the_result_or_can_not_be_set_is_not_proposed(kernels):
    proposed = {name: list(tunables_of(it).values) for name, it in kernels.items()}
    assert len(proposed) == 7 and tunables_of(kernels["smooth"]).values["BLOCK"][0] == 64
    assert {name: it for name, it in proposed.items() if it} == {
        "product": ["STEPS", "TILE"],
        "smooth": ["BLOCK"],
    }
