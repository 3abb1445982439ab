import pytest
from agreement import assert_agrees
from small_kernels import Small, all_of_kind
from tilewright.ir import Barrier
from tilewright.schedule.steps.common import SplitAtBarriers

BODIES = {
    "values cross a barrier": """
        bool large = a[i] > 50; char c = a[i]; int own[3] = {t, 1, 2};
        s[t] = a[i]; __syncthreads();
        own[pick[i] % 3] += s[15 - t]; __syncthreads();
        out[i] = own[0] + large + c;""",
    "work-items return early": """
        if (i >= N) return;
        s[t] = a[i]; __syncthreads();
        for (int k = 0; k < pick[blockIdx.x]; k++) {
            if (a[i + k] > 90) return;
            __syncthreads(); out[i] += s[t / 2];
        }""",
    "shared memory ends a loop": """
        if (t == 0) s[0] = a[i];
        __syncthreads();
        while (s[0] > 3) {
            out[i] += s[0]; __syncthreads(); if (!t) s[0] /= 2; __syncthreads();
        }""",
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_one_core_runs_a_block_that_has_barriers(body):
    launch = {"threads": ["N"], "block": [16], "shared_bytes": 64}
    text = f"extern __shared__ int s[]; int t = threadIdx.x; {body}"
    small = Small(text, guarded=False, launch=launch)
    assert not all_of_kind(Barrier, small.after(SplitAtBarriers()).body)
    small.assert_agrees(SplitAtBarriers())
    assert_agrees(small.text, **small.config())
