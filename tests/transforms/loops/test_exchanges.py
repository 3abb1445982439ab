"""Warp operations, as real kernels use them, on targets that have no warps."""

import pytest
from agreement import assert_agrees
from tilewright.schedule.steps import common as steps

VECTORS = (
    *(steps.Specialise(), steps.SplitAtBarriers()),
    *(steps.Split("thread_x", 16, "run"), steps.Vectorise("thread_x", 16)),
)
SUM = "for (int h = 16; h > 0; h /= 2) v += __shfl_down_sync({}, v, h);"
BODIES = {
    "a block's sum": f"""
        __shared__ int sums[32];
        {SUM.format("~0u")}
        if (t % 32 == 0) sums[t / 32] = v;
        __syncthreads();
        if (t < 32) {{ v = t < (blockDim.x + 31) / 32 ? sums[t] : 0; {SUM.format("~0u")} }}
        if (t == 0) out[blockIdx.x] = v;""",
    "a scan of the lanes that are left, and a vote of the block": """
        unsigned mask = __ballot_sync(~0u, i < N);
        int many = __syncthreads_count(v > 50);
        if (i >= N) return;
        for (int h = 1; h < 32; h *= 2) {
            int below = __shfl_up_sync(mask, v, h);
            if (t % 32 >= h) v += below;
        }
        out[i] = v + 10000 * many;""",
    "lanes that agree on one atomic": """
        while (__any_sync(~0u, v > 20)) v /= 2;
        if (v % 3) {
            unsigned peers = __match_any_sync(__activemask(), v % 4);
            if (t % 32 == __ffs(peers) - 1) atomicAdd(&out[v % 4], __popc(peers));
        }""",
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_warp_operations_agree_with_the_original(body):
    text = f"""__global__ void k(const int* a, int* out, int N) {{
        int t = threadIdx.x, i = blockIdx.x * blockDim.x + t, v = i < N ? a[i] : 0; {body} }}"""
    config = {
        "scalars": {"N": 203},
        "launch": {"threads": ["N"], "block": [80]},
        "arrays": {"a": {"shape": ["N"], "range": [0, 100]}, "out": {"shape": ["N"], "fill": 0}},
    }
    assert_agrees(text, **config, recipe=VECTORS)
    assert_agrees(text, **config, target="dsp")
